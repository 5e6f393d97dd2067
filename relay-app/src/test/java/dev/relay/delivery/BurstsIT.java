package dev.relay.delivery;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Pipelines that are busy in turn, so that each worker has large batches for a while. */
class BurstsIT {
    private static final List<String> LOGS = List.of("a", "b", "c", "d");

    @Test
    void producersDoNotKeepTheMemoryOfTheirLargestBatches() throws Exception {
        try (Rig rig = new Rig()) {
            LOGS.forEach(log -> rig.primary.execute("create table " + log + " (id bigint primary key, note text)"));
            rig.setUp(LOGS.stream().map(log -> """
                    %1$s:
                      source: {type: log, url: "$PRIMARY", table: %1$s, key: [id]}
                      sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC.%1$s}]
                    """.formatted(log)).collect(joining()));
            RelayProcess relay = rig.start("run", "--workers", "4");
            rig.awaitWorkers(16);
            LOGS.forEach(log -> deliver(rig, log, 100));
            long before = liveBytes(relay);

            LOGS.forEach(log -> deliver(rig, log, 8_000));

            assertThat(liveBytes(relay) - before).isLessThan(30 << 20);
        }
    }

    private static void deliver(Rig rig, String log, int rows) {
        rig.staging.execute("""
                set session_replication_role = replica;
                insert into %s (id, note) select n, repeat('x', 4000) from generate_series(1, %d) n
                """.formatted(log, rows));
        rig.awaitBacklog(0);
    }

    /** The histogram ends with its total. */
    private static long liveBytes(RelayProcess relay) throws IOException {
        Process jcmd = new ProcessBuilder(
                        System.getProperty("java.home") + "/bin/jcmd",
                        String.valueOf(relay.pid()),
                        "GC.class_histogram")
                .start();
        String histogram = new String(jcmd.getInputStream().readAllBytes(), UTF_8).strip();
        return Long.parseLong(histogram.substring(histogram.lastIndexOf(' ') + 1));
    }
}
