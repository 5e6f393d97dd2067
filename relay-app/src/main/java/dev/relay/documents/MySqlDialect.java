package dev.relay.documents;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.bson.BsonValue;

/** MariaDB runs what is in a comment that starts with {@code M!}, and only MySQL runs one marked {@code !8…}. */
final class MySqlDialect extends Dialect {

    private static final int DECIMAL_DIGITS = 65;
    private static final int DECIMAL_SCALE = 30;

    /** An index entry has 3,072 bytes, which is 768 characters. */
    private static final int INDEX_CHARACTERS = 760;

    private static final Pattern OWN_COLUMN = Pattern.compile("_(id|extra|pos\\d|key\\d)");

    MySqlDialect(boolean live) {
        super("mysql", "`", ServerLimits.MYSQL, live);
    }

    @Override
    public Dialect live() {
        return new MySqlDialect(true);
    }

    /** A recursive query would stop at 1,000 rows. */
    @Override
    public String series(String firstQuery, int last) {
        return "(SELECT lo + i - 1 AS n FROM (" + firstQuery + ") f, JSON_TABLE(CONCAT('[', REPEAT('0,', " + last
                + " - lo), '0]'), '$[*]' COLUMNS (i FOR ORDINALITY)) j WHERE lo <= " + last + ") s";
    }

    @Override
    public String useUtf8() {
        return "SET NAMES utf8mb4";
    }

    /** A word such as {@code _latin1} or {@code _binary} would introduce a literal. */
    @Override
    boolean isReserved(String name) {
        return super.isReserved(name)
                || (name.startsWith("_") && !OWN_COLUMN.matcher(name).matches());
    }

    /** A backslash depends on {@code sql_mode}, and the command-line client drops carriage returns. */
    @Override
    String text(String text) {
        if (text.indexOf('\\') < 0 && text.indexOf('\r') < 0) {
            return "'" + text.replace("'", "''") + "'";
        }
        return "_utf8mb4 " + bytes(HexFormat.of().formatHex(text.getBytes(UTF_8)));
    }

    /** A literal with an exponent is read as a double, whatever column it is for. */
    @Override
    String number(BsonValue number) {
        String text = super.number(number);
        return (live || number.isDecimal128()) && text.contains("E")
                ? Numbers.decimal(number).stripTrailingZeros().toPlainString()
                : text;
    }

    @Override
    String timestamp(String utc) {
        return "'" + utc + "'";
    }

    @Override
    String bytes(String hex) {
        return "X'" + hex + "'";
    }

    @Override
    String removeMatches(String expression, String pattern) {
        return "REGEXP_REPLACE(" + expression + ", " + text(pattern) + ", '')";
    }

    @Override
    String typeName(ColumnType type) {
        return switch (type) {
            case SHORT_TEXT -> "VARCHAR(" + ColumnType.SHORT_TEXT_LENGTH + ")";
            case LONG_ID -> "VARCHAR(" + ColumnType.LONG_ID_LENGTH + ")";
            case KEY -> "VARCHAR(" + ValueKeys.MAX_LENGTH + ") COLLATE ascii_bin";
            case TEXT -> "LONGTEXT";
            case FLOAT -> "DOUBLE";
            case DECIMAL -> "DECIMAL(" + DECIMAL_DIGITS + "," + DECIMAL_SCALE + ")";
            case BOOLEAN -> "BOOLEAN";
            case TIMESTAMP -> "DATETIME(3)";
            case BYTES -> "LONGBLOB";
            case POSITION -> "INTEGER";
        };
    }

    @Override
    boolean holdsAsDecimal(BsonValue number) {
        if (!Numbers.isFinite(number)) {
            return false;
        }
        if (!number.isDecimal128()) {
            // A double has at most 17 digits, so in this range they all fit.
            double size = Math.abs(number.asNumber().doubleValue());
            if (size == 0 || (size > 1e-13 && size < 1e34)) {
                return true;
            }
        }
        BigDecimal decimal = Numbers.decimal(number).stripTrailingZeros();
        return decimal.scale() <= DECIMAL_SCALE
                && decimal.precision() - decimal.scale() <= DECIMAL_DIGITS - DECIMAL_SCALE;
    }

    /** InnoDB moves a value of varying length out of the page only if it is over 40 bytes. */
    @Override
    int rowBytes(ColumnType type) {
        return switch (type) {
            case BOOLEAN -> 1;
            case FLOAT, TIMESTAMP -> 8;
            case DECIMAL -> 30;
            default -> 41;
        };
    }

    /** A new MariaDB has a database named {@code test}, which is also MongoDB's default. */
    @Override
    String createSchema(String name, boolean mayExist) {
        return "CREATE SCHEMA " + (mayExist || name.equals("test") ? "/*! IF NOT EXISTS */ " : "") + identifier(name);
    }

    /** DROP SCHEMA has no RESTRICT here. */
    @Override
    List<String> dropSchema(String name) {
        String contents = Stream.of("table", "routine", "event")
                .map(kind -> "SELECT 1 FROM information_schema." + kind + "s WHERE " + kind + "_schema = " + text(name))
                .collect(Collectors.joining(" UNION ALL "));
        String drop = text("DROP SCHEMA IF EXISTS " + identifier(name));
        return List.of(
                "SET @relay_drop = IF(EXISTS (" + contents + "), 'DO 0', " + drop + ")",
                "PREPARE relay_drop FROM @relay_drop",
                "EXECUTE relay_drop");
    }

    /** Under the default collations 'a', 'A' and 'a ' would be one {@code _id}. */
    @Override
    public String tableOptions() {
        return " /*M! COLLATE utf8mb4_nopad_bin */ /*!80017 COLLATE utf8mb4_0900_bin */";
    }

    @Override
    public String commentOnId(Table table, String comment) {
        return "ALTER TABLE " + table.sql() + " " + changeType(table.keys.get(0)) + " COMMENT " + text(comment);
    }

    /** Transactions and the limits on rows and keys are those of this engine and format. */
    @Override
    String createCommented(Table table, List<String> parts, String comment) {
        List<String> commented = new ArrayList<>(parts);
        commented.set(0, parts.get(0) + " COMMENT " + text(comment));
        return create(table, commented) + " ENGINE = InnoDB ROW_FORMAT = DYNAMIC";
    }

    @Override
    String changeType(SqlColumn column) {
        return "MODIFY COLUMN " + column.sql() + " " + typeName(column.type);
    }

    @Override
    String renameTable(String from, Table to) {
        return "RENAME TABLE /*M! IF EXISTS */ " + from + " TO " + to.sql();
    }

    @Override
    String indexKey(List<Index.Part> parts) {
        int share = Math.min(ColumnType.SHORT_TEXT_LENGTH, INDEX_CHARACTERS / parts.size());
        return parts.stream()
                .map(part -> indexColumn(part.column(), share) + part.order())
                .collect(Collectors.joining(", ", "(", ")"));
    }

    /** Quoted, since a name such as {@code position} before a bracket would be a function. */
    private String indexColumn(SqlColumn column, int characters) {
        if (column.type == ColumnType.SHORT_TEXT && characters == ColumnType.SHORT_TEXT_LENGTH) {
            // The server would drop such a prefix, and then refuse to widen the column under the index.
            return column.sql();
        }
        return switch (column.type) {
            case SHORT_TEXT, LONG_ID, TEXT, BYTES -> quote(column.name) + "(" + characters + ")";
            default -> column.sql();
        };
    }

    @Override
    String dropIndex(String name, Table table) {
        return "DROP INDEX " + identifier(name) + " ON " + table.sql();
    }
}
