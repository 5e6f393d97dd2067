package dev.relay.sandbox;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;

/** The WAL writer of a local server, stopped with SIGSTOP. Asynchronous commits then stay in memory. */
public final class StalledWalWriter {
    private final Postgres server;
    private final long pid;

    public StalledWalWriter(Postgres server) {
        this.server = server;
        this.pid = Unchecked.get(() -> {
            try (Connection connection = server.connect("postgres");
                    Statement select = connection.createStatement();
                    ResultSet row =
                            select.executeQuery("select pid from pg_stat_activity where backend_type = 'walwriter'")) {
                row.next();
                return row.getLong(1);
            }
        });
        Shell.run(new ProcessBuilder(Shell.command("kill -STOP \"$1\"", Long.toString(pid))));
    }

    /** Crashes the server without letting the writer flush. The server would wait five seconds for a stopped process. */
    public void crashServer() {
        ProcessHandle.of(pid).ifPresent(ProcessHandle::destroyForcibly);
        server.crash();
    }
}
