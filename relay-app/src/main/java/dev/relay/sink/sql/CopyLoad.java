package dev.relay.sink.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyManager;
import org.postgresql.copy.CopyOut;

/** PostgreSQL's COPY, in its text format. */
final class CopyLoad implements Load {
    /** The server works on each piece while the next is being written. */
    private static final int PIECE = 16 << 10;

    private final Connection connection;
    private final String table;
    private final String columns;

    /** The table and its list of columns are SQL. */
    CopyLoad(Connection connection, String table, String columns) {
        this.connection = connection;
        this.table = table;
        this.columns = columns;
    }

    @Override
    public void write(List<@Nullable BsonValue[]> rows) throws SQLException {
        CopyIn copy = copyApi().copyIn("COPY " + table + " (" + columns + ") FROM STDIN");
        StringBuilder lines = new StringBuilder();
        try {
            for (@Nullable BsonValue[] row : rows) {
                CopyText.appendLine(row, lines);
                if (lines.length() > PIECE) {
                    send(lines, copy);
                    copy.flushCopy();
                }
            }
            send(lines, copy);
            copy.endCopy();
        } catch (RuntimeException failed) {
            // The rollback would wait for ever behind an unfinished COPY.
            copy.cancelCopy();
            throw failed;
        }
    }

    private static void send(StringBuilder lines, CopyIn copy) throws SQLException {
        byte[] bytes = lines.toString().getBytes(UTF_8);
        copy.writeToCopy(bytes, 0, bytes.length);
        lines.setLength(0);
    }

    /** A row is the same if the server writes the line that would load it. */
    @Override
    public Set<String> unchanged(List<@Nullable BsonValue[]> rows) throws SQLException {
        Set<String> missing = new HashSet<>(2 * rows.size());
        Map<String, String> idsBySpelling = new HashMap<>();
        StringBuilder text = new StringBuilder();
        for (@Nullable BsonValue[] row : rows) {
            text.setLength(0);
            CopyText.appendLine(row, text);
            String line = text.toString();
            missing.add(line);
            idsBySpelling.put(CopyText.firstValue(line), Load.id(row));
        }
        CopyOut copy = copyApi()
                .copyOut("COPY (SELECT %s FROM %s WHERE _id = ANY (%s)) TO STDOUT"
                        .formatted(columns, table, Sql.arrayLiteral(idsBySpelling.values())));
        for (byte[] held = copy.readFromCopy(); held != null; held = copy.readFromCopy()) {
            String line = new String(held, UTF_8);
            if (!missing.remove(line)) {
                idsBySpelling.remove(CopyText.firstValue(line));
            }
        }
        missing.forEach(line -> idsBySpelling.remove(CopyText.firstValue(line)));
        return new HashSet<>(idsBySpelling.values());
    }

    private CopyManager copyApi() throws SQLException {
        return connection.unwrap(PGConnection.class).getCopyAPI();
    }
}
