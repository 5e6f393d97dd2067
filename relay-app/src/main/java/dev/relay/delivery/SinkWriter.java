package dev.relay.delivery;

import dev.relay.config.SinkConfig;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.failure.Stage;
import dev.relay.sink.Rejections;
import dev.relay.sink.Sink;
import dev.relay.staging.Acknowledger;
import dev.relay.staging.DeadLetters;
import dev.relay.staging.SinkInstances;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongFunction;

/** One worker's connection to its sink. */
final class SinkWriter implements AutoCloseable {
    private final SinkConfig config;
    private final Stage stage;
    private final Sink sink;
    private final Meter meter;
    private boolean broken;

    SinkWriter(Route route, EventStream stream, long worker, long revision) {
        this.config = route.sink();
        this.stage = Stage.sink(config.name());
        this.meter = route.meter();
        this.sink = stage.get(() ->
                route.destination().apply(stream).open(worker, route.budget().evenShare()));
        try {
            if (stream.isMirror()) {
                SinkInstances stores =
                        new SinkInstances(route.staging(), route.pipeline().name());
                stage.run(() -> config.instanceId().ifPresent(store -> stores.require(config.name(), store, revision)));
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
    Acknowledger.Outcome deliver(BatchMaker.Batch batch, Set<String> parked) {
        return new SinkBatch(config, this::write, parked).deliver(batch, meter);
    }

    private Optional<String> write(List<ChangeEvent> events, Rejections rejections) {
        broken = true;
        Optional<String> refusal = stage.get(() -> sink.write(events, rejections));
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
    }

    @Override
    public void close() {
        sink.close();
    }
}
