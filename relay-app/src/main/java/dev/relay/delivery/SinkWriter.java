package dev.relay.delivery;

import dev.relay.config.SinkConfig;
import dev.relay.event.ChangeShape;
import dev.relay.event.Event;
import dev.relay.event.EventShape;
import dev.relay.failure.Stage;
import dev.relay.sink.Sink;
import dev.relay.staging.Acknowledger;
import dev.relay.staging.DeadLetters;
import dev.relay.staging.Stores;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongFunction;

/** One worker's connection to its sink. */
final class SinkWriter implements AutoCloseable {
    private final SinkConfig config;
    private final Stage stage;
    private final EventShape shape;
    private final Sink sink;
    private final Meter meter;
    private boolean broken;

    SinkWriter(Route route, EventShape shape, long worker, long revision) {
        this.config = route.sink();
        this.stage = Stage.sink(config.name());
        this.shape = shape;
        this.meter = route.meter();
        this.sink = stage.get(() -> route.destinations()
                .of(config, shape)
                .open(worker, route.budget().evenShare()));
        try {
            if (shape instanceof ChangeShape) {
                Stores stores = new Stores(route.staging(), route.pipeline().name());
                stage.run(() -> route.destinations()
                        .store(config)
                        .ifPresent(store -> stores.require(config.name(), store, revision)));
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
        List<Event> events = batch.events();
        SinkBatch sinkBatch = new SinkBatch(config, shape, sendable -> stage.get(() -> write(sendable)), parked);
        sinkBatch.deliver(events, meter);
        long[] seqs = events.stream().mapToLong(Event::seq).toArray();
        boolean barrier =
                shape instanceof ChangeShape changes && events.stream().anyMatch(changes::isBarrier);
        return new Acknowledger.Outcome(seqs, batch.through(), sinkBatch.letters(), sinkBatch.superseding(), barrier);
    }

    private Map<Event, String> write(List<Event> events) {
        broken = true;
        Map<Event, String> rejected = sink.write(events);
        broken = false;
        return rejected;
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
