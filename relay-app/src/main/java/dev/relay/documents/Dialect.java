package dev.relay.documents;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.SignStyle;
import java.time.temporal.ChronoField;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.function.Uncheck;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** One SQL server's spelling and limits. */
public abstract sealed class Dialect permits PostgresDialect, MySqlDialect {

    private static final DateTimeFormatter TIMESTAMP = new DateTimeFormatterBuilder()
            .appendValue(ChronoField.YEAR, 4, 6, SignStyle.NEVER)
            .appendPattern("-MM-dd HH:mm:ss.SSS")
            .toFormatter(Locale.ROOT);

    /** Whether this is for an sql sink's mirror. There a column's type never changes, since a user's view would block that. */
    final boolean live;

    final ServerLimits limits;
    private final String name;
    private final String quote;
    private final Set<String> reservedWords;

    Dialect(String name, String quote, ServerLimits limits, boolean live) {
        this.name = name;
        this.quote = quote;
        this.limits = limits;
        this.live = live;
        String words =
                Uncheck.get(() -> IOUtils.resourceToString("/dev/relay/documents/reserved-" + name + ".txt", UTF_8));
        this.reservedWords = Set.of(words.split("\\s+"));
    }

    /** PostgreSQL 14 and later. */
    public static Dialect postgresql() {
        return new PostgresDialect(false);
    }

    /** MariaDB 10.6 and later, and MySQL 8.0.17 and later. */
    public static Dialect mysql() {
        return new MySqlDialect(false);
    }

    /** The same server, with columns that start as wide as they can be. See {@link LiveMapping}. */
    public abstract Dialect live();

    /** As the command line spells it. */
    public final String name() {
        return name;
    }

    /** A literal for a {@link SqlRow.Cell}'s value or a part of a row's key. */
    public final String literal(BsonValue value) {
        return switch (value.getBsonType()) {
            case STRING, SYMBOL -> text(Texts.of(value));
            case OBJECT_ID -> "'" + value.asObjectId().getValue().toHexString() + "'";
            case INT32, INT64, DOUBLE, DECIMAL128 -> number(value);
            case BOOLEAN -> String.valueOf(value.asBoolean().getValue());
            case DATE_TIME -> timestamp(plain(value));
            case BINARY -> bytes(plain(value));
            default -> text(ExtendedJson.of(value));
        };
    }

    /** A cell's value with no quotes or escapes, as both servers read it. Dates are in UTC, and bytes in hex. */
    public static String plain(BsonValue value) {
        return switch (value.getBsonType()) {
            case STRING, SYMBOL -> Texts.of(value);
            case OBJECT_ID -> value.asObjectId().getValue().toHexString();
            case INT32, INT64, DOUBLE, DECIMAL128 -> Numbers.text(value);
            case BOOLEAN -> value.asBoolean().getValue() ? "1" : "0";
            case DATE_TIME ->
                TIMESTAMP.format(LocalDateTime.ofInstant(
                        Instant.ofEpochMilli(value.asDateTime().getValue()), ZoneOffset.UTC));
            case BINARY -> HexFormat.of().formatHex(value.asBinary().getData());
            default -> ExtendedJson.of(value);
        };
    }

    /** A table with a column {@code n} that counts up to {@code last} from a query's one value, named {@code lo}. */
    public abstract String series(String firstQuery, int last);

    /** The statement that a script needs before its first character outside ASCII, if any. */
    public @Nullable String useUtf8() {
        return null;
    }

    /** The longest statement that a server with default settings takes. */
    public final int maxStatementBytes() {
        return limits.statementBytes();
    }

    /** A name, quoted if need be. */
    public final String identifier(String name) {
        boolean bare = name.charAt(0) > '9' && name.chars().allMatch(Texts::isPlain) && !isReserved(name);
        return bare ? name : quote(name);
    }

    /** Unquoted, NaN and the infinities are not SQL, and a zero loses its sign. */
    String number(BsonValue number) {
        String text = Numbers.text(number);
        return Numbers.isFinite(number) && !text.equals("-0.0") ? text : "'" + text + "'";
    }

    final ColumnType firstType(ValueKind kind) {
        return switch (kind.firstType()) {
            case SHORT_TEXT -> live ? ColumnType.TEXT : ColumnType.SHORT_TEXT;
            case FLOAT -> live ? ColumnType.DECIMAL : ColumnType.FLOAT;
            default -> kind.firstType();
        };
    }

    /** Whether an index's shape depends on how long the values in its columns have been. */
    boolean tracksWidths() {
        return false;
    }

    /** Those of an index's columns that can be in it without ever making a write fail. */
    List<Index.Part> indexable(List<Index.Part> parts) {
        return parts;
    }

    /** The statement that puts a comment on a table's {@code _id}. */
    public abstract String commentOnId(Table table, String comment);

    /** CREATE TABLE and {@link #commentOnId} as one step. The first of the parts defines {@code _id}. */
    abstract String createCommented(Table table, List<String> parts, String comment);

    final String create(Table table, List<String> parts) {
        return "CREATE TABLE " + table.sql() + " (" + String.join(", ", parts) + ")" + tableOptions();
    }

    /** Whether the server takes the word as a name only in quotes. */
    boolean isReserved(String word) {
        return reservedWords.contains(word);
    }

    public final String quote(String word) {
        return quote + word.replace(quote, quote + quote) + quote;
    }

    /** A literal that means the same whatever the server is set to do with backslashes. */
    abstract String text(String text);

    abstract String timestamp(String utc);

    abstract String bytes(String hex);

    abstract String removeMatches(String expression, String pattern);

    abstract String typeName(ColumnType type);

    abstract boolean holdsAsDecimal(BsonValue number);

    /** The most that a column can take of the part of a row that has to fit in one page. */
    abstract int rowBytes(ColumnType type);

    /** Steers a schema's name clear of patterns that the server keeps for itself. */
    String schemaLabel(String database) {
        return database;
    }

    /** The same for a table's name. */
    String tableLabel(String label) {
        return label;
    }

    abstract String createSchema(String name, boolean mayExist);

    /** Statements that drop a schema only if it is empty, since what is left in it is someone else's. */
    abstract List<String> dropSchema(String name);

    /** What follows a table's columns in CREATE TABLE. */
    public String tableOptions() {
        return "";
    }

    abstract String changeType(SqlColumn column);

    /** Does nothing if the table is missing, where the server can say so. */
    abstract String renameTable(String from, Table to);

    /** What follows the table's name in CREATE INDEX, for as much of the key as can never make a write fail. */
    abstract String indexKey(List<Index.Part> parts);

    abstract String dropIndex(String name, Table table);

    /** Drops an index without blocking other sessions, where the server can. It must run outside a transaction. */
    String dropIndexConcurrently(String name, Table table) {
        return dropIndex(name, table);
    }
}
