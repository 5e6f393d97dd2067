package dev.relay.delivery;

import dev.relay.config.SinkConfig;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Stage;
import dev.relay.sink.ExactlyOnceSink;
import dev.relay.sink.Rejections;
import dev.relay.sink.Sink;
import dev.relay.staging.Acknowledger;
import dev.relay.staging.DeadLetters;
import dev.relay.staging.PreparedWrites;
import dev.relay.staging.SinkInstances;
import dev.relay.staging.SinkRecord;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One worker's connection to its sink. */
final class SinkWriter implements AutoCloseable {
    private final SinkConfig config;
    private final Stage stage;
    private final Sink sink;
    private final Meter meter;
    private boolean broken;
    private Postponed postponed = Postponed.NOTHING;

    /** Also without {@code exactly_once}, since a worker that has died may have had it. */
    private final @Nullable ExactlyOnce once;

    SinkWriter(Route route, EventStream stream, long worker, SinkRecord record, Prefetcher prefetcher) {
        this.config = route.sink();
        this.stage = Stage.sink(config.name());
        this.meter = route.meter();
        PreparedWrites prepared = new PreparedWrites(record);
        if (config.exactlyOnce()) {
            BestEffort.run(prepared::reserveSpace);
        }
        this.sink = stage.get(() ->
                route.destination().apply(stream).open(worker, route.budget().evenShare()));
        this.once = sink instanceof ExactlyOnceSink able
                ? new ExactlyOnce(able, stage, prepared, prefetcher, worker)
                : null;
        try {
            if (stream.isMirror()) {
                SinkInstances instances =
                        new SinkInstances(route.staging(), route.pipeline().name());
                stage.run(() -> config.instanceId()
                        .ifPresent(instance -> instances.require(
                                config.name(), instance, record.pipeline().revision())));
            }
        } catch (RuntimeException failed) {
            sink.close();
            throw failed;
        }
    }

    /** Whether a write has failed. Part of it may still arrive, so this worker must be fenced before its lanes move. */
    boolean broken() {
        return broken;
    }

    /** {@code parked} are the batch's keys that already have dead letters. */
    Acknowledger.Outcome deliver(BatchMaker.Batch batch, Set<String> parked, boolean retried) {
        if (once != null) {
            once.beginBatch();
        }
        SinkBatch delivery = new SinkBatch(config, this::write, parked, retried);
        Acknowledger.Outcome outcome = delivery.deliver(batch, meter);
        postponed = delivery.postponed();
        return outcome;
    }

    /** What the sink has left of the last batch. */
    Postponed postponed() {
        return postponed;
    }

    private Optional<String> write(
            List<ChangeEvent> events, Rejections rejections, Supplier<PreparedWrites.Write> finished) {
        broken = true;
        Optional<String> refusal = stage.get(() -> once != null && config.exactlyOnce()
                ? once.write(events, rejections, finished)
                : sink.write(events, rejections));
        broken = false;
        return refusal;
    }

    /** A sink that fails its review is closed, like one whose write has failed. */
    void review() {
        broken = true;
        stage.run(sink::review);
        broken = false;
    }

    /** Asks for a retry of the dead letters whose cause, by the sink's account, has gone. */
    void retryMended(DeadLetters letters) {
        List<String> reasons = letters.reasons(config.name());
        List<String> mended =
                stage.get(() -> reasons.stream().filter(sink::isMended).toList());
        if (!mended.isEmpty()) {
            letters.retryFor(config.name(), mended);
        }
    }

    /** A sink that has left the pipeline may be this one under an earlier name. */
    void fence(List<Long> workers, LongFunction<List<String>> formerSinks) {
        stage.run(() -> {
            sink.fence(workers);
            workers.forEach(worker -> formerSinks.apply(worker).forEach(name -> sink.fenceFormer(worker, name)));
        });
        workers.forEach(this::resolveReceipts);
    }

    /** Comes before a worker's rows are read again, by anyone. See {@link ExactlyOnce#settle}. */
    void resolveReceipts(long worker) {
        if (once != null) {
            once.resolveReceipts(worker);
        }
    }

    @Override
    public void close() {
        sink.close();
    }
}
