package dev.relay.sandbox;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;

/** MariaDB on the loopback address, with the server's own defaults for character sets, strictness and packet size. */
public interface MariaDb extends AutoCloseable {
    String SUPERUSER = "root";
    String PASSWORD = "sandbox-secret";

    /** Starts in a container where Docker answers, else as a local process. */
    static MariaDb start() {
        return new MariaDbNode(null);
    }

    /** The same, offering TLS. */
    static MariaDb start(Certificate certificate) {
        return new MariaDbNode(certificate);
    }

    int port();

    /** The superuser's connection, which takes several statements at once. The caller closes it. */
    default Connection connect() throws SQLException {
        return DriverManager.getConnection(
                "jdbc:mariadb://127.0.0.1:" + port() + "/?allowMultiQueries=true", SUPERUSER, PASSWORD);
    }

    /** Ends the server and deletes its data. */
    @Override
    void close();
}
