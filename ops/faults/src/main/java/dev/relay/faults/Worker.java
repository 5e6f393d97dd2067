package dev.relay.faults;

import dev.relay.sandbox.ChildProcess;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;

/** One {@code relay run} through all its restarts, with a link to staging of its own. */
final class Worker {
    static final int COUNT = 3;

    final PostgresService.Address stagingLink;
    private final Installation relay;
    private final PostgresService staging;
    private final List<ChildProcess> processes = new CopyOnWriteArrayList<>();

    Worker(Installation relay, PostgresService staging, boolean multiHost) {
        this.relay = relay;
        this.staging = staging;
        this.stagingLink = staging.address(multiHost);
        start();
    }

    void start() {
        processes.add(relay.run(stagingLink.url(Cluster.DATABASE)));
    }

    /** Throws if the process has ended by itself. */
    ChildProcess process() {
        ChildProcess process = latest();
        process.requireAlive();
        return process;
    }

    private ChildProcess latest() {
        return processes.get(processes.size() - 1);
    }

    /** A JVM that is still starting dies of SIGTERM before Relay can handle it. */
    void awaitRunning() {
        Waiting.until("relay run starts", () -> process().log().contains("running stock"));
    }

    /** Sends SIGTERM, and throws unless the exit code is 0. */
    void terminate() {
        ChildProcess process = process();
        int exitCode = process.terminate();
        if (exitCode != 0) {
            throw new IllegalStateException("After SIGTERM, relay run exited with " + exitCode + ":\n" + process.log());
        }
    }

    /** Throws while staging is down. */
    long lanes() throws SQLException {
        return staging.ask("""
                select count(*) from relay.lanes l join relay.workers w on w.id = l.owner where process like '%d@%%'
                """.formatted(process().pid()));
    }

    String log() {
        return processes.stream()
                .map(process -> "--- process " + process.pid() + "\n" + process.log())
                .collect(Collectors.joining());
    }
}
