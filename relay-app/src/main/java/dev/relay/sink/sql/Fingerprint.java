package dev.relay.sink.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.documents.ColumnType;
import dev.relay.documents.Dialect;
import dev.relay.documents.SqlColumn;
import dev.relay.documents.SqlRow;
import dev.relay.documents.Table;
import java.math.BigDecimal;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** One document's rows in 128 bits, whatever their order, and whether they come from the document or the server. */
final class Fingerprint {
    private long high;
    private long low;

    void add(SqlRow row) {
        List<SqlColumn> columns = row.table().allColumns();
        @Nullable BsonValue[] values = row.values();
        StringBuilder text = new StringBuilder(row.table().name());
        for (int index = 0; index < values.length; index++) {
            BsonValue value = values[index];
            if (value != null) {
                append(
                        text,
                        columns.get(index),
                        value.isDateTime()
                                ? Instant.ofEpochMilli(value.asDateTime().getValue())
                                        .toString()
                                : Dialect.plain(value));
            }
        }
        add(text);
    }

    void add(Table table, List<SqlColumn> columns, ResultSet row) throws SQLException {
        StringBuilder text = new StringBuilder(table.name());
        for (int index = 1; index <= columns.size(); index++) {
            String value = row.getString(index);
            if (value != null) {
                SqlColumn column = columns.get(index - 1);
                append(
                        text,
                        column,
                        switch (column.type()) {
                            case BOOLEAN -> value.replace('t', '1').replace('f', '0');
                            case TIMESTAMP -> instant(row, index).toString();
                            case BYTES -> HexFormat.of().formatHex(row.getBytes(index));
                            default -> value;
                        });
            }
        }
        add(text);
    }

    private static Instant instant(ResultSet row, int index) throws SQLException {
        return row.getMetaData().getColumnTypeName(index).equals("timestamptz")
                ? row.getObject(index, OffsetDateTime.class).toInstant()
                : row.getObject(index, LocalDateTime.class).toInstant(ZoneOffset.UTC);
    }

    private static void append(StringBuilder text, SqlColumn column, String value) {
        boolean finite = column.type() == ColumnType.DECIMAL && Character.isDigit(value.charAt(value.length() - 1));
        text.append('\0')
                .append(column.name())
                .append('\0')
                .append(finite ? new BigDecimal(value).stripTrailingZeros().toString() : value);
    }

    private void add(StringBuilder row) {
        UUID hash = UUID.nameUUIDFromBytes(row.toString().getBytes(UTF_8));
        high += hash.getMostSignificantBits();
        low += hash.getLeastSignificantBits();
    }

    boolean matches(Fingerprint other) {
        return high == other.high && low == other.low;
    }
}
