package dev.relay.documents;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.bson.BsonValue;

final class PostgresDialect extends Dialect {

    private static final int MAX_INDEX_ENTRY_BYTES = 2600;
    private static final Pattern PRIMARY_KEY_INDEX = Pattern.compile("(?is).*_pkey\\d*");

    PostgresDialect(boolean live) {
        super("postgresql", "\"", ServerLimits.POSTGRESQL, live);
    }

    @Override
    public Dialect live() {
        return new PostgresDialect(true);
    }

    @Override
    public String series(String firstQuery, int last) {
        return "generate_series((" + firstQuery + "), " + last + ") n";
    }

    @Override
    String text(String text) {
        String quoted = text.replace("'", "''");
        if (text.indexOf('\\') < 0 && text.indexOf('\n') < 0 && text.indexOf('\r') < 0) {
            return "'" + quoted + "'";
        }
        return "E'" + quoted.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r") + "'";
    }

    @Override
    String timestamp(String utc) {
        return "'" + utc + "+00'";
    }

    @Override
    String bytes(String hex) {
        return "decode('" + hex + "', 'hex')";
    }

    @Override
    String removeMatches(String expression, String pattern) {
        return "REGEXP_REPLACE(" + expression + ", " + text(pattern) + ", '', 'g')";
    }

    @Override
    String typeName(ColumnType type) {
        return switch (type) {
            case SHORT_TEXT -> "VARCHAR(" + ColumnType.SHORT_TEXT_LENGTH + ")";
            case LONG_ID -> live ? "TEXT" : "VARCHAR(" + ColumnType.LONG_ID_LENGTH + ")";
            case KEY -> live ? "TEXT" : "VARCHAR(" + ValueKeys.MAX_LENGTH + ")";
            case TEXT -> "TEXT";
            case FLOAT -> "FLOAT";
            case DECIMAL -> "NUMERIC";
            case BOOLEAN -> "BOOLEAN";
            case TIMESTAMP -> "TIMESTAMPTZ";
            case BYTES -> "BYTEA";
            case POSITION -> "INTEGER";
        };
    }

    @Override
    boolean holdsAsDecimal(BsonValue number) {
        return true;
    }

    /** A value of varying length moves out of the page only if it is over 24 bytes. The rest is alignment. */
    @Override
    int rowBytes(ColumnType type) {
        return switch (type) {
            case BOOLEAN -> 1;
            case FLOAT, TIMESTAMP -> 15;
            default -> 27;
        };
    }

    @Override
    String schemaLabel(String database) {
        return database.toLowerCase(Locale.ROOT).startsWith("pg_") ? "_" + database : database;
    }

    /** The server names each primary key's index like this, and indexes share their names with tables. */
    @Override
    String tableLabel(String label) {
        return PRIMARY_KEY_INDEX.matcher(label).matches() ? label + "_" : label;
    }

    @Override
    String createSchema(String name, boolean mayExist) {
        return "CREATE SCHEMA " + (mayExist || name.equals("public") ? "IF NOT EXISTS " : "") + identifier(name);
    }

    @Override
    List<String> dropSchema(String name) {
        String block = "BEGIN DROP SCHEMA IF EXISTS " + identifier(name)
                + "; EXCEPTION WHEN dependent_objects_still_exist THEN NULL; END";
        return name.equals("public") ? List.of() : List.of("DO " + text(block));
    }

    /** A direct cast from float to numeric keeps only 15 digits. */
    @Override
    String changeType(SqlColumn column) {
        String change = "ALTER COLUMN " + column.sql() + " TYPE " + typeName(column.type);
        return column.type == ColumnType.DECIMAL ? change + " USING " + column.sql() + "::text::numeric" : change;
    }

    @Override
    String renameTable(String from, Table to) {
        return "ALTER TABLE IF EXISTS " + from + " RENAME TO " + identifier(to.name());
    }

    @Override
    public String commentOnId(Table table, String comment) {
        return "COMMENT ON COLUMN " + table.sql() + "._id IS " + text(comment);
    }

    @Override
    String createCommented(Table table, List<String> parts, String comment) {
        return create(table, parts) + "; " + commentOnId(table, comment);
    }

    @Override
    boolean tracksWidths() {
        return live;
    }

    /** A B-tree refuses a row whose key is too long. */
    @Override
    List<Index.Part> indexable(List<Index.Part> parts) {
        List<Index.Part> fitting = new ArrayList<>();
        int bytes = 0;
        for (Index.Part part : parts) {
            bytes += switch (part.column().type) {
                case TEXT, BYTES -> live ? part.column().width + 8 : SqlColumn.WIDEST;
                case SHORT_TEXT -> 4 * ColumnType.SHORT_TEXT_LENGTH + 8;
                case LONG_ID -> 4 * ColumnType.LONG_ID_LENGTH + 8;
                default -> 32;
            };
            if (bytes <= MAX_INDEX_ENTRY_BYTES) {
                fitting.add(part);
            }
        }
        return fitting;
    }

    /** A hash index takes any length, but only one column. */
    @Override
    String indexKey(List<Index.Part> parts) {
        List<String> columns = indexable(parts).stream()
                .map(part -> part.column().sql() + part.order())
                .toList();
        return columns.isEmpty()
                ? "USING hash (" + parts.get(0).column().sql() + ")"
                : "(" + String.join(", ", columns) + ")";
    }

    @Override
    String dropIndex(String name, Table table) {
        return "DROP INDEX " + table.collection.schema.qualify(name);
    }

    @Override
    String dropIndexConcurrently(String name, Table table) {
        return "DROP INDEX CONCURRENTLY " + table.collection.schema.qualify(name);
    }
}
