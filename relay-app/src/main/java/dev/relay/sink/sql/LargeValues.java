package dev.relay.sink.sql;

import dev.relay.postgres.Sql;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.util.UUID;
import org.mariadb.jdbc.Statement;

/**
 * Gets values over {@code max_allowed_packet} into a session's variables. No parameter can be as long, nor can what
 * CONCAT makes. By their defaults, MariaDB allows it for LOAD DATA, and MySQL for GROUP_CONCAT.
 */
record LargeValues(MySqlUrl url, long maxPacket) {
    private static final int PACKET_HEADER = 16;

    boolean isLarge(byte[] value) {
        return value.length > maxPacket - PACKET_HEADER;
    }

    void assign(Connection session, String variable, byte[] value) throws SQLException {
        if (Sql.value(session, "SELECT @@local_infile").equals("1")) {
            load(session, variable, value);
        } else {
            join(session, variable, value);
        }
        if (!Sql.value(session, "SELECT LENGTH(" + variable + ") <=> " + value.length)
                .equals("1")) {
            throw new SQLDataException(
                    "a value has " + value.length + " bytes, and max_allowed_packet is " + maxPacket
                            + ". Turn local_infile on, or raise that limit and restart relay run; then retry",
                    "22001");
        }
    }

    private void join(Connection session, String variable, byte[] value) throws SQLException {
        int size = (int) maxPacket - PACKET_HEADER;
        int pieces = (value.length - 1) / size + 1;
        try (PreparedStatement join =
                session.prepareStatement("SELECT GROUP_CONCAT(?" + ",?".repeat(pieces - 1) + ") INTO " + variable)) {
            for (int piece = 0; piece < pieces; piece++) {
                join.setBinaryStream(piece + 1, new ByteArrayInputStream(value, piece * size, size));
            }
            join.execute();
        }
    }

    /**
     * Through a connection of its own, whose statements have no text from a document: the driver would hand a server
     * any file that a statement seems to name.
     */
    private void load(Connection session, String variable, byte[] value) throws SQLException {
        String id = "'" + UUID.randomUUID() + "'";
        try (Connection loader = MySqlConnectionFactory.connectForLoading(url);
                Statement statement = loader.createStatement().unwrap(Statement.class)) {
            loader.setNetworkTimeout(Runnable::run, session.getNetworkTimeout());
            statement.execute("SET autocommit = 1, sql_mode = '', sql_safe_updates = 0");
            statement.execute("""
                    CREATE TABLE IF NOT EXISTS relay_mirror.large_values (
                        id CHAR(36) PRIMARY KEY, loaded_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP, value LONGBLOB) ENGINE = InnoDB""");
            statement.setLocalInfileInputStream(new ByteArrayInputStream(escaped(value)));
            statement.execute(
                    "LOAD DATA LOCAL INFILE 'value' INTO TABLE relay_mirror.large_values CHARACTER SET binary (value) SET id = "
                            + id);
            Sql.execute(session, "SELECT value INTO " + variable + " FROM relay_mirror.large_values WHERE id = " + id);
            // An old one was left by a crash.
            statement.execute("DELETE FROM relay_mirror.large_values WHERE id = " + id
                    + " OR loaded_at < NOW() - INTERVAL 1 HOUR");
        }
    }

    private static byte[] escaped(byte[] value) {
        ByteArrayOutputStream line = new ByteArrayOutputStream(value.length + value.length / 4);
        int from = 0;
        for (int at = 0; at < value.length; at++) {
            if (value[at] == '\\' || value[at] == '\t' || value[at] == '\n') {
                line.write(value, from, at - from);
                line.write('\\');
                from = at;
            }
        }
        line.write(value, from, value.length - from);
        return line.toByteArray();
    }
}
