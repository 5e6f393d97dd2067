package dev.relay.delivery;

import dev.relay.config.SinkConfig;
import dev.relay.event.ChangeShape;
import dev.relay.event.Event;
import dev.relay.event.EventShape;
import dev.relay.failure.Failure;
import dev.relay.failure.Stage;
import dev.relay.sink.Sink;
import dev.relay.staging.DeadLetters;
import dev.relay.staging.Ledger;
import dev.relay.staging.Stores;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/** Takes batches to a pipeline's sinks, one after another. */
final class Courier implements AutoCloseable {
    private final List<SinkConfig> configs;
    private final EventShape shape;
    private final List<Sink> sinks = new ArrayList<>();
    private final Meter meter;
    private boolean broken;

    /** What a batch came to, and the failure that stopped it short of the last sink. */
    record Result(Ledger.Outcome outcome, @Nullable Failure failure) {}

    Courier(Route route, EventShape shape, long worker, long revision) {
        this.configs = route.pipeline().sinks();
        this.shape = shape;
        this.meter = route.meter();
        try {
            for (SinkConfig sink : configs) {
                sinks.add(Stage.sink(sink.name())
                        .get(() -> route.destinations()
                                .of(sink, shape)
                                .open(worker, route.budget().evenShare())));
                if (shape instanceof ChangeShape) {
                    Stores stores = new Stores(route.staging(), route.pipeline().name());
                    Stage.sink(sink.name())
                            .run(() -> route.destinations()
                                    .store(sink)
                                    .ifPresent(store -> stores.require(sink.name(), store, revision)));
                }
            }
        } catch (RuntimeException failed) {
            close();
            throw failed;
        }
    }

    /** Whether a write has failed. Part of it may still arrive, so this worker must be fenced before its lanes move. */
    boolean broken() {
        return broken;
    }

    /** {@code parked} has, for each sink, the batch's keys that already have dead letters. */
    Result deliver(List<Event> events, List<Set<String>> parked) {
        List<String> done = new ArrayList<>();
        List<Ledger.Letter> letters = new ArrayList<>();
        List<Ledger.Letter> superseding = new ArrayList<>();
        Failure failure = null;
        try {
            for (int index = 0; index < sinks.size(); index++) {
                SinkConfig config = configs.get(index);
                Sink sink = sinks.get(index);
                Consignment consignment = new Consignment(
                        config,
                        index,
                        shape,
                        sendable -> Stage.sink(config.name()).get(() -> write(sink, sendable)),
                        parked.get(index));
                consignment.deliver(events, meter);
                letters.addAll(consignment.letters());
                superseding.addAll(consignment.superseding());
                done.add(config.name());
            }
        } catch (RuntimeException failed) {
            failure = Failure.of(failed);
        }
        long[] seqs = events.stream().mapToLong(Event::seq).toArray();
        boolean barrier =
                shape instanceof ChangeShape changes && events.stream().anyMatch(changes::isBarrier);
        return new Result(new Ledger.Outcome(seqs, done, failure == null, letters, superseding, barrier), failure);
    }

    private Map<Event, String> write(Sink sink, List<Event> events) {
        broken = true;
        Map<Event, String> rejected = sink.write(events);
        broken = false;
        return rejected;
    }

    /** A sink that fails its review is closed, like one whose write has failed. */
    void review() {
        broken = true;
        for (int index = 0; index < sinks.size(); index++) {
            Stage.sink(configs.get(index).name()).run(sinks.get(index)::review);
        }
        broken = false;
    }

    /** Asks for a retry of the dead letters whose cause, by their sink's account, has gone. */
    void retryMended(DeadLetters letters) {
        for (int index = 0; index < sinks.size(); index++) {
            String name = configs.get(index).name();
            Sink sink = sinks.get(index);
            List<String> reasons = letters.reasons(name);
            List<String> mended = Stage.sink(name)
                    .get(() -> reasons.stream().filter(sink::isMended).toList());
            if (!mended.isEmpty()) {
                letters.retryFor(name, mended);
            }
        }
    }

    void fence(List<Long> workers, LongFunction<List<String>> theirSinks) {
        for (int index = 0; index < sinks.size(); index++) {
            Sink sink = sinks.get(index);
            Stage.sink(configs.get(index).name()).run(() -> {
                sink.fence(workers);
                for (long worker : workers) {
                    theirSinks.apply(worker).stream()
                            .filter(name -> configs.stream()
                                    .noneMatch(config -> config.name().equals(name)))
                            .forEach(name -> sink.fenceFormer(worker, name));
                }
            });
        }
    }

    @Override
    public void close() {
        sinks.forEach(Sink::close);
    }
}
