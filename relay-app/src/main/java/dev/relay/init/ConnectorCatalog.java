package dev.relay.init;

import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import java.sql.Array;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What decides a connector's records, and is on the primary and not in its settings. Each call connects. */
record ConnectorCatalog(Supplier<PostgresUrl> primary, String publication) {
    private static final String COLUMNS = """
            select n.nspname, c.relname, attname, root_schema.nspname, root.relname,
                   (select typcategory in ('S', 'E') from pg_type where oid = atttypid)
            from pg_attribute join pg_class c on c.oid = attrelid join pg_namespace n on n.oid = c.relnamespace
            join pg_class root on root.oid = coalesce(pg_partition_root(c.oid), c.oid)
            join pg_namespace root_schema on root_schema.oid = root.relnamespace
            where c.relkind in ('r', 'p') and attnum > 0 and not attisdropped and n.nspname !~ '^pg_|^information_schema$'
              and not (c.relispartition and exists (select from pg_publication where pubname = ? and pubviaroot))
            order by root_schema.nspname, root.relname, c.relispartition, attnum
            """;

    private static final String TABLES = """
            with publication as (select * from pg_publication where pubname = ?),
            member as (
                select coalesce(pg_partition_root(c.oid), c.oid) as root
                from pg_publication_tables join publication using (pubname) join pg_namespace n on nspname = schemaname
                join pg_class c on (relnamespace, relname) = (n.oid, tablename)),
            entry as (
                select coalesce(pg_partition_root(prrelid), prrelid) as root, r.*
                from pg_publication_rel r join publication p on p.oid = prpubid)
            select nspname, relname, c.oid in (select root from member),
                   (select array_agg(distinct attname::text) from entry
                    join pg_attribute on attrelid = prrelid and attnum = any (prattrs) where root = c.oid),
                   (select string_agg(distinct pg_get_expr(prqual, prrelid), ' and ') from entry where root = c.oid),
                   relkind = 'p' and not exists (select from publication where pubviaroot),
                   exists (select from pg_index where indrelid = c.oid and case relreplident
                       when 'i' then indisprimary and not indisreplident
                       when 'f' then indisunique and indexprs is null and not exists (
                           select from pg_index where indrelid = c.oid and indisprimary and indimmediate) end)
            from pg_class c join pg_namespace n on n.oid = relnamespace
            where relkind in ('r', 'p') and not relispartition and nspname !~ '^pg_|^information_schema$'
            order by nspname, relname
            """;

    /**
     * A column's schema, table and name. Debezium may know it by its partition's, and Relay only by the parent's.
     *
     * @param isText it has a character type or an enum, so Debezium can mask it
     */
    record Column(List<String> inDebezium, List<String> inRelay, boolean isText) {}

    /**
     * A table, with its partitions.
     *
     * @param columns the publication's list of them, or none for all
     * @param filter the publication's condition on rows
     * @param byPartition Debezium sends each partition under its own name
     * @param otherKey Debezium keys it by an index that Relay does not use
     */
    record Table(
            List<String> name,
            boolean published,
            List<String> columns,
            @Nullable String filter,
            boolean byPartition,
            boolean otherKey) {}

    List<Column> columns() {
        return database()
                .list(
                        COLUMNS,
                        row -> new Column(
                                List.of(row.getString(1), row.getString(2), row.getString(3)),
                                List.of(row.getString(4), row.getString(5), row.getString(3)),
                                row.getBoolean(6)),
                        publication);
    }

    List<Table> tables() {
        return database()
                .list(
                        TABLES,
                        row -> {
                            Array columns = row.getArray(4);
                            return new Table(
                                    List.of(row.getString(1), row.getString(2)),
                                    row.getBoolean(3),
                                    columns == null ? List.of() : List.of((String[]) columns.getArray()),
                                    row.getString(5),
                                    row.getBoolean(6),
                                    row.getBoolean(7));
                        },
                        publication);
    }

    boolean hasPublication() {
        return database().exists("select from pg_publication where pubname = ?", publication);
    }

    /** Whether the publication has only some tables. */
    boolean isSelective() {
        return database().exists("select from pg_publication where pubname = ? and not puballtables", publication);
    }

    /** Whether the publication leaves out inserts, updates or deletes. */
    boolean skipsOperations() {
        return database()
                .exists(
                        "select from pg_publication where pubname = ? and not (pubinsert and pubupdate and pubdelete)",
                        publication);
    }

    private Database database() {
        return Database.direct("the primary", primary.get());
    }
}
