package dev.relay.sink.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.documents.Dialect;
import dev.relay.postgres.Sql;
import java.io.ByteArrayInputStream;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** MySQL's multi-row INSERT, in statements that fit {@code max_allowed_packet}. */
final class InsertLoad implements Load {
    /** A character can take three bytes, and twice that in hex. So a row and a statement of this share fit together. */
    private static final int SHARES_OF_A_PACKET = 16;

    private static final int MAX_STATEMENT = 256 << 10;

    private final Connection connection;
    private final Dialect dialect;
    private final LargeValues large;
    private final long share;
    private final String insert;
    private final StringBuilder rows = new StringBuilder();

    /** The table and its list of columns are SQL. */
    InsertLoad(Connection connection, Dialect dialect, String table, String columns, LargeValues large) {
        this.connection = connection;
        this.dialect = dialect;
        this.large = large;
        this.share = Math.min(MAX_STATEMENT, large.maxPacket() / SHARES_OF_A_PACKET);
        this.insert = "INSERT INTO " + table + " (" + columns + ") VALUES ";
    }

    @Override
    public void write(List<@Nullable BsonValue[]> all) throws SQLException {
        for (@Nullable BsonValue[] row : all) {
            add(row);
        }
        finish();
    }

    private void add(@Nullable BsonValue[] row) throws SQLException {
        if (length(row) > share) {
            insertAlone(row);
            return;
        }
        rows.append(rows.isEmpty() ? "(" : ",(");
        for (BsonValue value : row) {
            rows.append(value == null ? "NULL" : dialect.literal(value)).append(',');
        }
        rows.setCharAt(rows.length() - 1, ')');
        if (rows.length() > share) {
            finish();
        }
    }

    private static long length(@Nullable BsonValue[] row) {
        long length = 0;
        for (BsonValue value : row) {
            if (value != null) {
                length += switch (value.getBsonType()) {
                    case INT32, INT64, DOUBLE, DECIMAL128, BOOLEAN, DATE_TIME, OBJECT_ID -> 16;
                    case BINARY -> value.asBinary().getData().length;
                    default -> Dialect.plain(value).length();
                };
            }
        }
        return length;
    }

    /** As streams, values need no escapes, and each has a packet to itself. */
    private void insertAlone(@Nullable BsonValue[] row) throws SQLException {
        StringJoiner values = new StringJoiner(",", insert + "(", ")");
        List<byte[]> streams = new ArrayList<>();
        List<String> variables = new ArrayList<>();
        for (BsonValue value : row) {
            if (value == null || value.isNumber() || value.isBoolean() || value.isDateTime()) {
                values.add(value == null ? "NULL" : dialect.literal(value));
                continue;
            }
            byte[] bytes = value.isBinary()
                    ? value.asBinary().getData()
                    : Dialect.plain(value).getBytes(UTF_8);
            if (large.isLarge(bytes)) {
                String variable = "@relay_" + variables.size();
                large.assign(connection, variable, bytes);
                variables.add(variable);
                values.add(variable);
            } else {
                streams.add(bytes);
                // MySQL makes no JSON of bytes.
                values.add(value.isBinary() ? "?" : "CONVERT(? USING utf8mb4)");
            }
        }
        try (PreparedStatement statement = connection.prepareStatement(values.toString())) {
            for (int index = 0; index < streams.size(); index++) {
                statement.setBinaryStream(index + 1, new ByteArrayInputStream(streams.get(index)));
            }
            statement.execute();
        }
        for (String variable : variables) {
            Sql.execute(connection, "SET " + variable + " = NULL");
        }
    }

    private void finish() throws SQLException {
        if (!rows.isEmpty()) {
            Sql.execute(connection, insert + rows);
            rows.setLength(0);
        }
    }
}
