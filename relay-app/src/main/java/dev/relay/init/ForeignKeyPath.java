package dev.relay.init;

import dev.relay.postgres.RecordMapper;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jdbi.v3.core.Handle;

/**
 * A way from a log's row to the rows of another table, by foreign keys.
 *
 * @param from the log's columns
 * @param to the other table's columns that equal them
 * @param required whether every row of the log has a value in {@code from}
 * @param readable the other table's columns that this role may read
 * @param primaryKey the other table's
 * @param rows how many the other table has, by the server's statistics
 * @param sharedParents how many of the tables that the log refers to the other table refers to as well
 */
record ForeignKeyPath(
        List<String> from,
        TableName table,
        List<String> to,
        boolean many,
        boolean required,
        List<String> readable,
        List<String> primaryKey,
        long rows,
        long sharedParents) {
    /** The tables that the log refers to, then those that refer to the log or to the same rows as it does. */
    static List<ForeignKeyPath> allFrom(Handle primary, long log) {
        return primary.createQuery("""
                with fk as (select * from pg_constraint where contype = 'f' and conparentid = 0),
                link (own, other, theirs, many) as (
                    select conkey, confrelid, confkey, false from fk where conrelid = :log::oid
                    union
                    select confkey, conrelid, conkey, true from fk where confrelid = :log::oid and conrelid <> confrelid
                    union
                    select mine.conkey, sibling.conrelid, sibling.conkey, true
                    from fk mine join fk sibling using (confrelid, confkey)
                    where mine.conrelid = :log::oid and sibling.conrelid <> mine.conrelid and mine.confrelid <> mine.conrelid)
                select %s, n.nspname, c.relname, %s, many,
                       (select bool_and(attnotnull) from pg_attribute where attrelid = :log::oid and attnum = any (own)),
                       array(select attname::text from pg_attribute
                             where attrelid = other and attnum > 0 and not attisdropped
                               and has_schema_privilege(n.oid, 'usage') and has_column_privilege(other, attnum, 'select')
                             order by attnum),
                       %s,
                       (select sum(greatest(reltuples::int8, pg_stat_get_live_tuples(oid)))::int8 from pg_class
                        where oid = any (other || array(select relid::oid from pg_partition_tree(other))) and relkind <> 'p'),
                       (select count(distinct confrelid) from fk mine join fk its using (confrelid)
                        where mine.conrelid = :log::oid and its.conrelid = other and confrelid <> other)
                from link join pg_class c on c.oid = other join pg_namespace n on n.oid = c.relnamespace
                order by many, own, c.relname, n.nspname, theirs
                """.formatted(
                        names(":log::oid", "own"),
                        names("other", "theirs"),
                        names("other", "(select conkey from pg_constraint where conrelid = other and contype = 'p')")))
                .bind("log", log)
                .map(new RecordMapper<>(ForeignKeyPath.class))
                .list();
    }

    /** As the file writes it. */
    String match() {
        return IntStream.range(0, from.size())
                .mapToObj(index -> YamlText.key(from.get(index)) + ": " + YamlText.word(to.get(index)))
                .collect(Collectors.joining(", ", "{", "}"));
    }

    /** {@code ad} for {@code ad_id}, or else the table's name. */
    String memberName() {
        String column = from.get(0);
        String stem = column.replaceFirst("(?<=.)(_id|_ID|Id|ID)$", "");
        return many || from.size() > 1 || stem.equals(column) ? table.name() : stem;
    }

    private static String names(String table, String numbers) {
        return """
                array(select attname::text from unnest(%s) with ordinality k (number, place)
                      join pg_attribute on attrelid = %s and attnum = number order by place)
                """.formatted(numbers, table);
    }
}
