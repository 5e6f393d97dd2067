package dev.relay.source.log;

import dev.relay.config.Spelling;
import dev.relay.event.Column;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.PgTypes;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.Slot;
import java.util.List;
import org.jdbi.v3.core.Handle;

/** The log table, as the primary's catalog describes it. */
public record LogTable(long oid, List<Column> columns, List<String> primaryKey, PartitionKey partitionKey) {

    public static LogTable find(Database primary, TableName table) {
        record Relation(long oid, String kind) {}
        Relation found = primary.find("""
                select c.oid, c.relkind from pg_class c join pg_namespace n on n.oid = c.relnamespace
                where n.nspname = ? and c.relname = ?
                """, Relation.class, table).orElseThrow(() -> missing(primary, table));
        if (!"rp".contains(found.kind())) {
            throw Failure.needsPerson(
                    table + " is not a table, and only tables replicate. Name the table that it reads.");
        }
        long oid = found.oid();
        List<String> primaryKey = primary.list("""
                select a.attname from pg_constraint c, unnest(c.conkey) with ordinality k (attnum, n), pg_attribute a
                where c.conrelid = ?::oid and c.contype = 'p' and a.attrelid = c.conrelid and a.attnum = k.attnum
                order by k.n
                """, String.class, oid);
        return primary.query(
                handle -> new LogTable(oid, columns(handle, oid, true), primaryKey, PartitionKey.of(handle, oid)));
    }

    private static Failure missing(Database primary, TableName table) {
        List<String> tables = primary.list(
                "select schemaname, tablename from pg_tables where schemaname !~ '^(pg_|information_schema)' limit 5000",
                row -> new TableName(row.getString(1), row.getString(2)).toString());
        return Failure.needsPerson(primary + " has no table " + table + ". " + Spelling.hint(table.toString(), tables));
    }

    /**
     * Empty if the table has been dropped. A column that can have been added with a value for older rows is unsettled.
     *
     * @param streamsGenerated the publication sends generated columns, if this release can
     */
    static List<Column> columns(Handle primary, long oid, boolean streamsGenerated) {
        PgTypes types = new PgTypes(primary);
        return primary.select(
                        """
                        select attname, attnum, atttypid, attgenerated <> '',
                               attgenerated = '' and (atthasdef or atthasmissing or attnotnull),
                               attgenerated = 's' and ? and current_setting('server_version_num')::int / 10000 >= ?,
                               atttypmod, %s
                        from pg_attribute a
                        where attrelid = ?::oid and attnum > 0 and not attisdropped order by attnum
                        """.formatted(Column.CONSTRAINTS_SQL), streamsGenerated, Slot.GENERATED_COLUMNS_VERSION, oid)
                .map((row, context) -> Column.of(
                                row.getString(1),
                                row.getInt(2),
                                types.get(row.getLong(3), row.getInt(7)),
                                row.getBoolean(4))
                        .withNotNull(row.getBoolean(8))
                        .withDefault(row.getString(9))
                        .withStreamed(row.getBoolean(6))
                        .withAddedAfter(row.getBoolean(5) || row.getBoolean(6) ? ColumnHistory.UNSETTLED : 0))
                .list();
    }
}
