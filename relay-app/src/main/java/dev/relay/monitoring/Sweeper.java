package dev.relay.monitoring;

import static java.util.stream.Collectors.toMap;

import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.failure.Interval;
import dev.relay.failure.Retrier;
import dev.relay.failure.Stage;
import dev.relay.failure.Threads;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.sink.Destination;
import dev.relay.sink.Replica;
import dev.relay.source.mirror.Mirror;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.Mirrored;
import dev.relay.staging.ProblemReporter;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SinkRecord;
import dev.relay.staging.SnapshotRequest;
import dev.relay.staging.SnapshotRequests;
import dev.relay.staging.Sweeps;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Corrects one of a mirror's sinks where the stream does not tell all. It deletes rows that left the source with no
 * delete, as those of a dropped partition do, and after a gap it repairs every row that differs. It reads the sink back
 * and has capture look the keys up, so it never deletes a live row. Only the process that captures sweeps, though two
 * at once would do no harm.
 */
public final class Sweeper {
    private static final Duration PAUSE = Duration.ofMillis(500);

    /** Staging holds the keys of each request until capture has served it. */
    private static final int OPEN_REQUESTS = 10;

    /** Tables are finished together, since each wait for capture and delivery takes a moment. */
    private static final Duration FINISH_EVERY = Duration.ofSeconds(10);

    private final Pipeline pipeline;
    private final SinkConfig sink;
    private final Mirror mirror;
    private final Database staging;

    private final Sweeps sweeps;
    private final SnapshotRequests snapshots;
    private final List<Long> requests = new ArrayList<>();
    private volatile boolean stopped;

    public Sweeper(Pipeline pipeline, SinkConfig sink, Mirror mirror, Database staging) {
        this.sink = sink;
        this.pipeline = pipeline;
        this.mirror = mirror;
        this.staging = staging;

        this.sweeps = new Sweeps(staging, pipeline.name());
        this.snapshots = new SnapshotRequests(staging, pipeline.name());
    }

    /** Returns what stops it. The observer hears of each failure, and of the end of a run of them. */
    public Runnable start(Heartbeat heartbeat, Consumer<Optional<Failure>> observer) {
        Retrier retrier = new Retrier(
                pipeline.name() + " (sweep)",
                () -> stopped,
                new ProblemReporter(staging, heartbeat, pipeline.name()).andThen(observer));
        Threads.start(pipeline.name() + "-sweep", () -> {
            while (retrier.get(this::step)) {
                Waits.sleep(PAUSE);
            }
        });
        return () -> stopped = true;
    }

    /** Returns false once this has been stopped. A sweep that was under way stays due. */
    private boolean step() {
        try {
            if (!stopped) {
                sweepIfDue();
            }
        } catch (Failure failure) {
            if (!stopped) {
                throw failure;
            }
        }
        return !stopped;
    }

    private void sweepIfDue() {
        if (!mirror.isCapturing() || due().isEmpty()) {
            return;
        }
        // The stream may ask for the same sweeps again as it catches up.
        awaitDelivery(registration());
        List<Sweeps.Sweep> due = due();
        Registration registration = registration();
        awaitDelivery(registration);

        List<TableSchema> schemas = mirror.schemas(registration);
        Stage.sink(sink.name()).run(() -> sweep(due, registration, schemas));
    }

    private List<Sweeps.Sweep> due() {
        return sweeps.due().stream()
                .filter(sweep -> sweep.sink().equals(sink.name()))
                .toList();
    }

    private Registration registration() {
        return new Registry(staging).reread(pipeline.name()).agreeingWith(pipeline);
    }

    /** A lost row that is still in the stream or the queue would otherwise arrive after the sweep. */
    private void awaitDelivery(Registration registration) {
        Predicate<Registration> staged = mirror.present();
        await(() -> staged.test(registration));
        awaitQueue(registration);
    }

    private void awaitQueue(Registration registration) {
        long head = registration.queue().head(staging);
        await(() -> new SinkRecord(staging, registration, sink.name()).hasPassed(head));
    }

    private void sweep(List<Sweeps.Sweep> due, Registration registration, List<TableSchema> present) {
        Map<TableName, TableSchema> schemas = present.stream().collect(toMap(TableSchema::table, schema -> schema));
        Map<TableName, TableSchema> gone = gone(due, schemas.keySet());
        List<Sweeps.Sweep> asked = new ArrayList<>();
        Interval finishing = new Interval(FINISH_EVERY);
        finishing.restart();
        Findings failures = new Findings();
        try (Replica replica = Destination.of(sink, registration.stream(pipeline, staging), staging)
                .replica(Stream.concat(present.stream(), gone.values().stream()).toList())
                .orElse(null)) {
            for (Sweeps.Sweep sweep : due) {
                TableSweep table = new TableSweep(pipeline, registration, staging, sink, sweep, this::request);
                TableSchema schema = schemas.getOrDefault(sweep.table(), gone.get(sweep.table()));
                try {
                    if (schema != null && sweeps.begin(sweep)) {
                        table.run(gone.containsKey(sweep.table()) ? null : mirror.rows(), replica, schema);
                    }
                    asked.add(sweep);
                } catch (Failure failure) {
                    // An outage would meet every table. Any other failure must not hold up the rest.
                    if (failure.kind() != Failure.Kind.NEEDS_PERSON) {
                        throw failure;
                    }
                    failures.problem(failure.text());
                }
                if (finishing.due()) {
                    finish(asked, registration);
                    asked.clear();
                    finishing.restart();
                }
            }
        }
        finish(asked, registration);
        failures.problems().stream().findFirst().ifPresent(Failure::raise);
    }

    /** The last schemas of the tables that are to be repaired and that the source no longer has, if they ever had rows. */
    private Map<TableName, TableSchema> gone(List<Sweeps.Sweep> due, Set<TableName> present) {
        Map<TableName, TableSchema> gone = new HashMap<>();

        for (Sweeps.Sweep sweep : due) {
            TableName table = sweep.table();
            if (present.contains(table) || !mirror.sends(table)) {
                continue;
            }
            if (Mirrored.of(staging, pipeline.name(), table).isMirrored()) {
                throw Failure.unavailable(table + " can no longer be read, which capture has yet to notice.");
            }
            if (sweep.repair()) {
                mirror.lastSchema(table).ifPresent(schema -> gone.put(table, schema));
            }
        }
        return gone;
    }

    private void finish(List<Sweeps.Sweep> asked, Registration registration) {
        awaitRequests();
        awaitQueue(registration);
        asked.forEach(sweeps::finish);
    }

    private void request(SnapshotRequest request) {
        requests.add(snapshots.submit(request));
        if (requests.size() >= OPEN_REQUESTS) {
            awaitRequests();
        }
    }

    private void awaitRequests() {
        await(() -> snapshots.areFinished(requests));
        snapshots.forget(requests);
        requests.clear();
    }

    private void await(BooleanSupplier condition) {
        for (long pause = 50; !condition.getAsBoolean(); pause = Math.min(2 * pause, 2_000)) {
            if (stopped) {
                throw Failure.unavailable("the sweep has been stopped.");
            }
            Waits.sleep(Duration.ofMillis(pause));
        }
    }
}
