package dev.relay.sink.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.relay.documents.Column;
import dev.relay.documents.Dialect;
import dev.relay.documents.Table;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;

/** PostgreSQL's COPY, in its text format. */
final class CopyLoad implements Load {
    /** The server works on each piece while the next is being written. */
    private static final int PIECE = 16 << 10;

    private final Connection connection;
    private final String sql;
    private final StringBuilder rows = new StringBuilder();

    CopyLoad(Connection connection, Table table) {
        this.connection = connection;
        this.sql = "COPY " + table.sql()
                + table.allColumns().stream().map(Column::sql).collect(joining(", ", " (", ") FROM STDIN"));
    }

    @Override
    public void write(List<@Nullable BsonValue[]> all) throws SQLException {
        CopyIn copy = connection.unwrap(PGConnection.class).getCopyAPI().copyIn(sql);
        try {
            for (@Nullable BsonValue[] row : all) {
                append(row);
                if (rows.length() > PIECE) {
                    send(copy);
                    copy.flushCopy();
                }
            }
            send(copy);
            copy.endCopy();
        } catch (RuntimeException failed) {
            // The rollback would wait for ever behind an unfinished COPY.
            copy.cancelCopy();
            throw failed;
        }
    }

    private void send(CopyIn copy) throws SQLException {
        byte[] bytes = rows.toString().getBytes(UTF_8);
        copy.writeToCopy(bytes, 0, bytes.length);
        rows.setLength(0);
    }

    private void append(@Nullable BsonValue[] row) {
        for (BsonValue value : row) {
            if (value == null) {
                rows.append("\\N");
            } else if (value.isBinary()) {
                rows.append("\\\\x").append(Dialect.plain(value));
            } else {
                appendEscaped(Dialect.plain(value));
            }
            rows.append('\t');
        }
        rows.setCharAt(rows.length() - 1, '\n');
    }

    private void appendEscaped(String text) {
        int from = 0;
        for (int at = 0; at < text.length(); at++) {
            char next = text.charAt(at);
            if (next == '\\' || next == '\t' || next == '\n' || next == '\r') {
                rows.append(text, from, at).append('\\').append("\\tnr".charAt("\\\t\n\r".indexOf(next)));
                from = at + 1;
            }
        }
        rows.append(from == 0 ? text : text.substring(from));
    }
}
