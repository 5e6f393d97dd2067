package dev.relay.faults;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static org.apache.kafka.common.IsolationLevel.READ_UNCOMMITTED;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Unchecked;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.LongSupplier;

/** Follows {@code relay status --watch} and the topics' ends throughout a run, for the health checkers. */
final class HealthWatch implements AutoCloseable {
    /** The run's {@code max_backlog_age}. It is short, so that a fault can outlast it. */
    static final Duration LIMIT = Duration.ofSeconds(5);

    private static final Duration POLL = Duration.ofMillis(250);

    /** One answer of status, which was asked for after {@code from}. */
    record Reading(Instant from, Instant to, JsonNode pipelines) {
        static Reading parse(Instant from, String json) {
            return new Reading(
                    from,
                    Instant.now(),
                    Unchecked.get(() -> JSON.readTree(json)).path("pipelines"));
        }

        boolean isHealthy() {
            return !pipelines.isEmpty()
                    && pipelines
                            .valueStream()
                            .allMatch(pipeline -> pipeline.path("healthy").asBoolean()
                                    && pipeline.path("dead_letters").asLong(-1) == 0);
        }

        /** Each problem, after its pipeline's name. */
        List<String> problems() {
            return pipelines
                    .valueStream()
                    .flatMap(pipeline -> pipeline.path("problems")
                            .valueStream()
                            .map(problem -> pipeline.path("name").asText() + ": " + problem.asText()))
                    .toList();
        }

        /** The problems that are gaps, by pipeline. */
        Map<String, String> gaps() {
            return problems().stream()
                    .filter(problem -> problem.contains("relay recover"))
                    .collect(toMap(problem -> problem.split(":", 2)[0], problem -> problem, (first, repeat) -> first));
        }
    }

    private static final ObjectMapper JSON = new ObjectMapper();

    private final Map<String, HealthChecker> checkers = new TreeMap<>();
    private final List<Reading> readings = new CopyOnWriteArrayList<>();
    private final List<CompletableFuture<Void>> threads = new ArrayList<>();
    private final ChildProcess status;
    private volatile boolean closed;

    /** {@code commits} counts each pipeline's committed writes. */
    HealthWatch(Cluster cluster, Installation relay, Map<String, LongSupplier> commits) {
        status = relay.watchStatus();
        commits.forEach((name, count) -> {
            HealthChecker checker = new HealthChecker();
            checkers.put(name, checker);
            repeat(() -> {
                long committed = count.getAsLong();
                checker.observe(Instant.now(), committed, cluster.topicEnd(name, READ_UNCOMMITTED));
            });
        });
        repeat(this::readStatus);
    }

    private void repeat(Runnable step) {
        threads.add(Waiting.inBackground(() -> {
            while (!closed) {
                step.run();
                Waiting.pause(POLL);
            }
        }));
    }

    /** Status pauses for two seconds after each line, which is longer than it takes this thread to see the line. */
    private void readStatus() {
        String output = status.stdout();
        output.substring(0, output.lastIndexOf('\n') + 1)
                .lines()
                .skip(readings.size())
                .forEach(line -> {
                    Reading reading = Reading.parse(readings.isEmpty() ? Instant.EPOCH : latest().to, line);
                    judge(reading, LIMIT);
                    readings.add(reading);
                });
    }

    void judge(Reading reading, Duration limit) {
        for (JsonNode pipeline : reading.pipelines) {
            HealthChecker checker = checkers.get(pipeline.path("name").asText());
            if (checker != null) {
                checker.hear(new HealthChecker.Verdict(
                        reading.from,
                        reading.to,
                        pipeline.path("healthy").asBoolean(),
                        pipeline.path("problems").toString().contains("has waited at the source"),
                        limit));
            }
        }
    }

    Map<String, HealthChecker> checkers() {
        return checkers;
    }

    /** Throws if status or a watcher has ended. */
    List<Reading> since(Instant time) {
        status.requireAlive();
        threads.forEach(thread -> thread.getNow(null));
        return readings.stream().filter(reading -> !reading.from.isBefore(time)).toList();
    }

    /** Waits for a reading that begins after this call. */
    Reading next() {
        Instant now = Instant.now();
        Waiting.until("relay status answers", () -> !since(now).isEmpty());
        return latest();
    }

    Reading latest() {
        return readings.get(readings.size() - 1);
    }

    /** For a run in which nothing may need a person. */
    void requireNoGap() {
        since(Instant.EPOCH).stream()
                .flatMap(reading -> reading.gaps().values().stream())
                .findFirst()
                .ifPresent(gap -> {
                    throw new IllegalStateException("Nothing was lost, but status reports a gap. " + gap);
                });
    }

    String log() {
        return readings.stream()
                        .map(reading -> reading.to + " " + reading.problems() + "\n")
                        .collect(joining())
                + status.log();
    }

    @Override
    public void close() {
        closed = true;
        status.close();
    }
}
