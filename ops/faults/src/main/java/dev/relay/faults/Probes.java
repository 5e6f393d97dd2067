package dev.relay.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toCollection;

import dev.relay.sandbox.TopicReader;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.LongStream;

/**
 * Rows that are written to both tables and awaited on both topics, to see that the pipelines flow. Each has a key of
 * its own, so together they cross most lanes. They never change, so a mirror must never be without them.
 */
final class Probes {
    /** The probes' keys count down from here. */
    static final long FIRST_KEY = -1_000_000;

    private static final int ROWS = 64;

    private static final String LEDGER = """
            with opened as (insert into accounts select id, 1 from generate_series(%1$d, %2$d) id returning id)
            insert into ledger (account, version, amount, note) select id, 1, 0, 'probe' from opened;
            """;
    private static final String STOCK =
            "insert into stock select id, 1, '{0}', 'probe' from generate_series(%1$d, %2$d) id";

    private final PostgresService primary;
    private final List<TopicReader> topics;
    private long next = FIRST_KEY;

    Probes(Cluster cluster) {
        primary = cluster.primary;
        topics = Cluster.TOPICS.stream().map(cluster::tail).toList();
    }

    /** Returns once a {@code read_committed} consumer has seen new rows of both tables. {@code guard} may throw. */
    synchronized void awaitFlow(Runnable guard) {
        long highest = write(LEDGER + STOCK, ROWS);
        for (TopicReader topic : topics) {
            Set<String> awaited = LongStream.range(0, ROWS)
                    .mapToObj(index -> Long.toString(highest - index))
                    .collect(toCollection(HashSet::new));
            Waiting.until("new rows reach both topics", () -> {
                guard.run();
                topic.readToEnd(record -> {
                    if (record.key() != null) {
                        awaited.remove(new String(record.key(), UTF_8).replaceAll("[^-\\d]", ""));
                    }
                });
                return awaited.isEmpty();
            });
        }
    }

    /** Many rows for the ledger at once, which nobody waits for. */
    synchronized void burst() {
        write(LEDGER, 2_000);
    }

    private long write(String sql, int rows) {
        long highest = next;
        next -= rows;
        primary.execute(sql.formatted(next + 1, highest));
        return highest;
    }
}
