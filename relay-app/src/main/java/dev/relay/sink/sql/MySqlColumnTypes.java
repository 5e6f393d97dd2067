package dev.relay.sink.sql;

import static dev.relay.sink.sql.ColumnStorage.UNLIMITED;
import static dev.relay.sink.sql.ColumnStorage.typed;

import dev.relay.postgres.PgType;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * A column starts in the type that users of MySQL would give it. That cannot hold every value of PostgreSQL's, such as
 * NaN or infinity, so the column becomes text when the first of those arrives.
 */
record MySqlColumnTypes(boolean mariaDb) implements ColumnTypes {
    /** An index entry has 3,072 bytes, and a character up to four. */
    static final int KEY_CHARACTERS = 768;

    private static final int DIGITS = 65;
    private static final int SCALE = 30;

    /** Enough for a DECIMAL, a DOUBLE or a date as text. */
    private static final int SHORT_TEXT = 80;

    /** A row has 65,535 bytes for its VARCHARs. Some are kept back for columns that become text. */
    private static final int ROW_CHARACTERS = 12_000;

    /** InnoDB never moves a VARCHAR of up to this length out of its page, which has a twelfth of that room for them. */
    private static final int INLINE_LENGTH = 63;

    private static final int INLINE_WEIGHT = 12;
    private static final int ENUM_LABEL = 63;
    private static final int UUID_LENGTH = 36;
    private static final int NAME_LENGTH = 64;
    private static final int CUT_NAME_LENGTH = 59;

    private static final Set<ValueForm> SHORT_AS_TEXT = EnumSet.of(
            ValueForm.INTEGER, ValueForm.DECIMAL, ValueForm.DOUBLE, ValueForm.DATE, ValueForm.DATETIME, ValueForm.TIME);
    private static final ColumnStorage TEXT = typed("", ValueForm.TEXT);

    @Override
    public ColumnStorage storage(PgType type, int keyLength, List<TargetColumn> others) {
        return switch (type.kind()) {
            case INTEGER -> typed(type.name().toUpperCase(Locale.ROOT), ValueForm.INTEGER);
            case BOOLEAN -> typed("BOOLEAN", ValueForm.BOOLEAN);
            case NUMERIC -> decimal(type, keyLength);
            // FLOAT shows only six digits. A key must be spelled in one way, and MySQL's is not PostgreSQL's.
            case FLOAT ->
                keyLength == 0 ? typed("DOUBLE", ValueForm.DOUBLE) : text(typed("", ValueForm.DOUBLE), keyLength);
            case UUID -> TEXT.asText("CHAR(36)", UUID_LENGTH);
            case DATE -> typed("DATE", ValueForm.DATE);
            case TIMESTAMP, TIMESTAMPTZ -> typed("DATETIME(6)", ValueForm.DATETIME);
            case BYTEA -> text(typed("", ValueForm.BYTES), keyLength);
            case JSON, ARRAY -> json(type, keyLength);
            case TEXT, TIMESTAMPTZ_RANGE ->
                type.name().equals("time without time zone")
                        ? typed("TIME(6)", ValueForm.TIME)
                        : varchar(type, keyLength, others);
        };
    }

    /** 1.5 and 1.50 are two keys, and a DECIMAL would not tell which of them a row has. */
    private static ColumnStorage decimal(PgType type, int keyLength) {
        int scale = Math.max(0, type.scale().orElse(0));
        int precision =
                Math.max(0, type.precision().orElse(DIGITS + 1) - type.scale().orElse(0)) + scale;
        if (precision <= DIGITS && scale <= SCALE) {
            return decimal(precision, scale);
        }
        return keyLength == 0 ? decimal(DIGITS, SCALE) : typed("DECIMAL(65,0)", ValueForm.INTEGER);
    }

    private static ColumnStorage decimal(int precision, int scale) {
        return new ColumnStorage(
                "DECIMAL(" + precision + "," + scale + ")", ValueForm.DECIMAL, "", 0, precision, scale);
    }

    /** PostgreSQL's {@code json} is its text, with repeated members and escapes that MySQL refuses. */
    private ColumnStorage json(PgType type, int keyLength) {
        ColumnStorage json = typed("JSON", mariaDb ? ValueForm.JSON : ValueForm.BINARY_JSON);
        return keyLength > 0 || type.name().matches("json(\\[])?") ? text(json, keyLength) : json;
    }

    private static ColumnStorage varchar(PgType type, int keyLength, List<TargetColumn> others) {
        int length = type.category() == 'E' ? ENUM_LABEL : type.length().orElse(UNLIMITED);
        long room = ROW_CHARACTERS
                - others.stream()
                        .mapToLong(other -> weight(other.storage().length()))
                        .sum();
        boolean fits =
                keyLength > 0 ? length <= KEY_CHARACTERS / keyLength : length != UNLIMITED && weight(length) <= room;
        return fits ? TEXT.asText("VARCHAR(" + length + ")", length) : text(TEXT, keyLength);
    }

    private static long weight(int length) {
        return length == UNLIMITED ? 0 : length <= INLINE_LENGTH ? (long) length * INLINE_WEIGHT : length;
    }

    /** The longest text that the column can be, given its share of a key. */
    private static ColumnStorage text(ColumnStorage storage, int keyLength) {
        boolean bytes = storage.form() == ValueForm.BYTES;
        if (keyLength == 0) {
            return storage.asText(bytes ? "LONGBLOB" : "LONGTEXT", UNLIMITED);
        }
        int share = KEY_CHARACTERS / keyLength;
        return bytes
                ? storage.asText("VARBINARY(" + 4 * share + ")", 8 * share)
                : storage.asText("VARCHAR(" + share + ")", share);
    }

    @Override
    public ColumnStorage wider(ColumnStorage storage, int keyLength) {
        return storage.length() == 0
                        && SHORT_AS_TEXT.contains(storage.form())
                        && keyLength * SHORT_TEXT <= KEY_CHARACTERS
                ? storage.asText("VARCHAR(" + SHORT_TEXT + ")", SHORT_TEXT)
                : text(storage, 0);
    }

    /** A name cannot end in a space, or have a character beyond U+FFFF. */
    @Override
    public String legalName(String name) {
        String legal = name.replaceAll("[^\\x{1}-\\x{FFFF}]|\\s\\z", "_");
        return legal.length() > NAME_LENGTH ? legalName(legal.substring(0, CUT_NAME_LENGTH)) : legal;
    }

    @Override
    public String folded(String columnName) {
        return columnName.toUpperCase(Locale.ROOT).toLowerCase(Locale.ROOT);
    }

    @Override
    public boolean isSystemColumn(String name) {
        return Set.of("db_row_id", "db_trx_id", "db_roll_ptr", "fts_doc_id", MySqlTableDdl.KEY_HASH)
                .contains(folded(name));
    }

    @Override
    public boolean isSystemSchema(String name) {
        return Set.of("mysql", "sys", "information_schema", "performance_schema")
                .contains(folded(name));
    }
}
