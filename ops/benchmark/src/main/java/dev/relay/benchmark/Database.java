package dev.relay.benchmark;

import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.Unchecked;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;
import java.time.Duration;
import org.awaitility.Awaitility;

/** A new database and one connection to it. Closing drops it. */
final class Database implements AutoCloseable {
    private final Postgres server;
    private final String name;
    private final Connection connection;

    Database(Postgres server) {
        this.server = server;
        this.name = server.createDatabase();
        this.connection = connect();
    }

    String name() {
        return name;
    }

    long serverPid() {
        return ProcessHandle.of(Long.parseLong(value("select pg_backend_pid()")))
                .flatMap(ProcessHandle::parent)
                .orElseThrow()
                .pid();
    }

    int port() {
        return server.port();
    }

    String url() {
        return server.url(name);
    }

    /** A further connection, which the caller closes. */
    Connection connect() {
        return Unchecked.get(() -> server.connect(name));
    }

    void execute(String sql) {
        Unchecked.run(() -> {
            try (Statement statement = connection.createStatement()) {
                statement.execute(sql);
            }
        });
    }

    String value(String query) {
        return Unchecked.get(() -> {
            try (Statement statement = connection.createStatement();
                    ResultSet rows = statement.executeQuery(query)) {
                rows.next();
                return rows.getString(1);
            }
        });
    }

    void await(String condition, Duration interval) {
        Awaitility.await(condition)
                .atMost(Duration.ofMinutes(20))
                .pollDelay(Duration.ZERO)
                .pollInterval(interval)
                .pollInSameThread()
                .until(() -> holds(condition));
    }

    /** Dropping a database drops its slots too, once nobody reads them. */
    void awaitIdleSlots() {
        await(
                "not exists (select from pg_replication_slots where active and database = current_database())",
                Duration.ofMillis(20));
    }

    boolean holds(String condition) {
        return "t".equals(value("select " + condition));
    }

    /** Of the whole server. */
    long walBytes() {
        return Long.parseLong(value("select pg_current_wal_insert_lsn() - '0/0'"));
    }

    @Override
    public void close() {
        Unchecked.run(connection::close);
        server.execute("postgres", "drop database " + name + " with (force)");
    }
}
