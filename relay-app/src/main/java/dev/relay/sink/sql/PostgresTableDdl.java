package dev.relay.sink.sql;

import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jdbi.v3.core.Handle;

/** DDL for PostgreSQL. */
record PostgresTableDdl(Handle handle) implements TableDdl {
    @Override
    public Optional<Found> find(TableName table) {
        return handle.select("""
                        select strpos(obj_description(c.oid, 'pg_class'), ?) > 0,
                               array(select attname::text from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped),
                               array(select relname::text from pg_index join pg_class i on i.oid = indexrelid where indrelid = c.oid),
                               array(select 'DROP CONSTRAINT ' || quote_ident(conname) from pg_constraint where conrelid = c.oid and contype = 'p')
                        from pg_class c join pg_namespace n on n.oid = relnamespace where nspname = ?::name and relname = ?::name
                        """, MARK, table.schema(), table.name())
                .map((row, context) -> new Found(
                        row.getBoolean(1), Set.copyOf(texts(row, 2)), Set.copyOf(texts(row, 3)), texts(row, 4)))
                .findOne();
    }

    private static List<String> texts(ResultSet row, int column) throws SQLException {
        return List.of((String[]) row.getArray(column).getArray());
    }

    /** IF NOT EXISTS would need the right to create a schema even if it is there. The statements are one transaction. */
    @Override
    public List<String> create(TableName table, List<String> parts) {
        boolean hasSchema = handle.select("select exists (select from pg_namespace where nspname = ?)", table.schema())
                .mapTo(boolean.class)
                .one();
        return List.of((hasSchema ? "" : "CREATE SCHEMA " + Sql.identifier(table.schema()) + "; ")
                + "CREATE TABLE %1$s (%2$s); COMMENT ON TABLE %1$s IS '%3$s'"
                        .formatted(table.sql(), String.join(", ", parts), MARK));
    }

    @Override
    public List<String> key(TargetTable table) {
        return List.of("PRIMARY KEY " + list(table.keyColumns()));
    }

    /** Without USING, a wider varchar or numeric needs no rewrite. */
    @Override
    public String retype(TargetColumn before, TargetColumn after, boolean inKey) {
        String column = Sql.identifier(after.sqlName());
        boolean direct = before.storage().cast().equals(after.storage().cast())
                || (PgType.spellAlike(before.type().oid(), after.type().oid())
                        && after.type().category() == 'S');
        return "ALTER " + column + " TYPE " + after.storage().declaration()
                + (direct
                        ? ""
                        : " USING " + column + "::text::" + after.storage().cast())
                + (inKey ? "" : ", ALTER " + column + " DROP NOT NULL");
    }

    @Override
    public String createIndex(String name, TableName table, List<TargetColumn> columns) {
        return "CREATE INDEX " + Sql.identifier(name) + " ON " + table.sql() + " " + list(columns);
    }

    private static String list(List<TargetColumn> columns) {
        return "(" + Sql.identifiers(columns.stream().map(TargetColumn::sqlName).toList()) + ")";
    }
}
