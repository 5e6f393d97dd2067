package dev.relay.sandbox;

import java.util.List;

/** The senders of a local server's logical slots, stopped with SIGSTOP. Their readers get no data and no error. */
public final class StalledWalSenders implements AutoCloseable {
    private final List<String> pids;

    public StalledWalSenders(Postgres server) {
        String senders = "select active_pid from pg_replication_slots where active and slot_type = 'logical'";
        pids = Unchecked.get(() -> Rows.of(server, "postgres", senders)).stream()
                .map(row -> row.get(0))
                .toList();
        signal("STOP");
    }

    @Override
    public void close() {
        signal("CONT");
    }

    private void signal(String name) {
        pids.forEach(pid -> Shell.run(new ProcessBuilder(Shell.command("kill -s \"$1\" \"$2\"", name, pid))));
    }
}
