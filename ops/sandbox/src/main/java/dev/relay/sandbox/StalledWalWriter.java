package dev.relay.sandbox;

/** The WAL writer of a local server, stopped with SIGSTOP. Asynchronous commits then stay in memory. */
public final class StalledWalWriter {
    private final Postgres server;
    private final long pid;

    public StalledWalWriter(Postgres server) {
        this.server = server;
        this.pid =
                Long.parseLong(Rows.value(server, "select pid from pg_stat_activity where backend_type = 'walwriter'"));
        Shell.run(new ProcessBuilder(Shell.command("kill -STOP \"$1\"", Long.toString(pid))));
    }

    /** Crashes the server without letting the writer flush. The server would wait five seconds for a stopped process. */
    public void crashServer() {
        ProcessHandle.of(pid).ifPresent(ProcessHandle::destroyForcibly);
        server.crash();
    }
}
