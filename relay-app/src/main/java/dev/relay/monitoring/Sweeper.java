package dev.relay.monitoring;

import static java.util.stream.Collectors.groupingBy;

import dev.relay.config.Enrichment;
import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.event.Layout;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.failure.Retrier;
import dev.relay.failure.Stage;
import dev.relay.failure.Threads;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.sink.Destination;
import dev.relay.sink.Replica;
import dev.relay.source.mirror.Mirror;
import dev.relay.staging.Copies;
import dev.relay.staging.Presence;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.Sweeps;
import dev.relay.staging.Trouble;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Deletes from a mirror's sinks the rows that left the source with no delete in the stream, as those of a dropped
 * partition do. It reads the sinks' keys back, and has capture look up those that the source lacks. So it never
 * deletes a live row, and two processes may do it at once, though only the one that captures does.
 */
public final class Sweeper {
    private static final Duration PAUSE = Duration.ofMillis(500);

    /** Staging holds the keys of each request until capture has served it. */
    private static final int OPEN_REQUESTS = 10;

    private final Pipeline pipeline;
    private final Mirror mirror;
    private final Database staging;
    private final Destination.Factory destinations;
    private final Sweeps sweeps;
    private final Copies copies;
    private final List<Long> requests = new ArrayList<>();

    public Sweeper(Pipeline pipeline, Mirror mirror, Database staging, Destination.Factory destinations) {
        this.pipeline = pipeline;
        this.mirror = mirror;
        this.staging = staging;
        this.destinations = destinations;
        this.sweeps = new Sweeps(pipeline.name());
        this.copies = new Copies(pipeline.name());
    }

    /** Sweeps until the process ends. The observer hears of each failure, and of the end of a run of them. */
    public void start(Presence presence, Consumer<Optional<Failure>> observer) {
        Retrier retrier = new Retrier(
                pipeline.name() + " (sweep)",
                () -> false,
                new Trouble(staging, presence, pipeline.name()).andThen(observer));
        Threads.start(pipeline.name() + "-sweep", () -> {
            while (retrier.get(this::sweepIfDue)) {
                Waits.sleep(PAUSE);
            }
        });
    }

    private boolean sweepIfDue() {
        if (!mirror.isCapturing() || staging.query(sweeps::due).isEmpty()) {
            return true;
        }
        // The stream may ask for the same sweeps again as it catches up.
        Registration registration =
                new Registry(staging).reread(pipeline.name()).agreeingWith(pipeline);
        awaitDelivery(registration);
        List<Sweeps.Sweep> due = staging.query(sweeps::due);
        awaitDelivery(registration);

        List<Layout> layouts = mirror.upstream().check(registration.capture(), true, new Findings());
        Failure failure = null;
        for (List<Sweeps.Sweep> ofSink :
                due.stream().collect(groupingBy(Sweeps.Sweep::sink)).values()) {
            try {
                Stage.sink(ofSink.get(0).sink()).run(() -> sweep(ofSink, registration, layouts));
            } catch (Failure failed) {
                failure = failed;
            }
        }
        if (failure != null) {
            throw failure;
        }

        return true;
    }

    /** A lost row that is still in the stream or the queue would otherwise arrive after the sweep. */
    private void awaitDelivery(Registration registration) {
        Predicate<Registration> staged = mirror.present();
        await(() -> staged.test(registration));
        long head = registration.queue().head(staging);
        await(() -> registration.queue().oldest(staging) > head);
    }

    private void sweep(List<Sweeps.Sweep> due, Registration registration, List<Layout> layouts) {
        SinkConfig sink = pipeline.sinks().stream()
                .filter(config -> config.name().equals(due.get(0).sink()) && config.isComparable())
                .findAny()
                .orElse(null);
        if (sink == null) {
            // It has left the file.
            due.forEach(this::finish);
            return;
        }
        try (Replica replica = destinations
                .of(sink, registration.changeShape(staging))
                .replica(
                        layouts,
                        pipeline.enrichments().stream().map(Enrichment::name).toList())
                .orElseThrow()) {
            for (Sweeps.Sweep sweep : due) {
                TableName table = sweep.table();
                // Capture looks each key up again at its place in the stream, so there is no need to wait and look
                // twice.
                new Verifier(
                                mirror.upstream().rows(),
                                replica,
                                table,
                                () -> false,
                                extra -> request(
                                        sink,
                                        table,
                                        extra.stream()
                                                .map(Verifier.Difference::key)
                                                .toList()))
                        .findExtraKeys();
                parkedKeys(sink, table).forEach(keys -> request(sink, table, keys));
                awaitRequests();
                finish(sweep);
            }
        }
    }

    private void finish(Sweeps.Sweep sweep) {
        staging.query(handle -> sweeps.finish(handle, sweep));
    }

    /** A retry of a lost row's dead letter would bring it back. Its delete clears the letter. */
    private List<List<String>> parkedKeys(SinkConfig sink, TableName table) {
        return staging.query(handle -> handle.createQuery("""
                        select array_agg(key) from (
                            select event ->> 'key', row_number() over () / 10000 from relay.dead_letters
                            where pipeline = :pipeline and sink = :sink and starts_with(key, :table || ' {') group by 1) parked (key, part)
                        group by part
                        """)
                .bind("pipeline", pipeline.name())
                .bind("sink", sink.name())
                .bind("table", table.toString())
                .map((row, context) -> List.of((String[]) row.getArray(1).getArray()))
                .list());
    }

    private void request(SinkConfig sink, TableName table, List<String> keys) {
        Copies.Request request = new Copies.Request(
                table,
                null,
                keys,
                pipeline.sinkNamesWhere(other -> !other.equals(sink)),
                false,
                false,
                null,
                keys.size());
        requests.add(staging.query(handle -> copies.add(handle, request)));
        if (requests.size() >= OPEN_REQUESTS) {
            awaitRequests();
        }
    }

    private void awaitRequests() {
        await(() -> staging.query(handle -> copies.areFinished(handle, requests)));
        staging.query(handle -> copies.forget(handle, requests));
        requests.clear();
    }

    private static void await(BooleanSupplier condition) {
        for (long pause = 50; !condition.getAsBoolean(); pause = Math.min(2 * pause, 2_000)) {
            Waits.sleep(Duration.ofMillis(pause));
        }
    }
}
