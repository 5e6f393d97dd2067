package dev.relay.delivery;

import dev.relay.config.SinkConfig;
import dev.relay.event.Change;
import dev.relay.event.ChangeShape;
import dev.relay.event.Event;
import dev.relay.event.EventShape;
import dev.relay.failure.Failure;
import dev.relay.sink.Rejections;
import dev.relay.staging.Acknowledger;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One batch's way into one sink: which events are written, and which become dead letters. */
final class SinkBatch {
    private static final String MOVED_FROM_PARKED =
            "the row's key changed while it was in dead letters, so its large values are not known. Run relay verify --repair, or backfill it";

    private final SinkConfig config;

    private final EventShape shape;
    private final Function<List<Event>, Map<Event, String>> writer;
    private final Set<String> parked;
    private final List<Acknowledger.Letter> letters = new ArrayList<>();
    private final List<Acknowledger.Letter> superseding = new ArrayList<>();
    private int written;
    private long writtenBytes;

    /** {@code parked} are the batch's keys that already have dead letters for this sink. */
    SinkBatch(
            SinkConfig config, EventShape shape, Function<List<Event>, Map<Event, String>> writer, Set<String> parked) {
        this.config = config;

        this.shape = shape;
        this.writer = writer;
        this.parked = new HashSet<>(parked);
    }

    List<Acknowledger.Letter> letters() {
        return letters;
    }

    List<Acknowledger.Letter> superseding() {
        return superseding;
    }

    void deliver(List<Event> batch, Meter meter) {
        long start = System.nanoTime();
        List<Event> run = new ArrayList<>(batch.size());
        for (Event staged : batch) {
            Event event = staged.forSink();
            if (!event.wanted() || event.fate() == Event.Fate.SKIP) {
                continue;
            }
            if (shape instanceof ChangeShape changes && changes.isBarrier(event)) {
                // What is sent a second time must not pass a barrier. Nothing is where transactions are kept whole.
                if (!config.transactions()) {
                    settle(run);
                    run = new ArrayList<>();
                }
                prepareFor(event, changes);
            }
            run.add(event);
        }
        settle(run);
        meter.settled(config.name(), written, writtenBytes, letters.size(), System.nanoTime() - start);
    }

    private void prepareFor(Event barrier, ChangeShape changes) {
        if (changes.op(barrier) == Change.Op.TRUNCATE) {
            superseding.add(letter(barrier, null));
            parked.removeIf(key -> key.startsWith(shape.keyText(barrier)));
        } else if (parked.contains(changes.formerKeyText(barrier))) {
            barrier.reject(MOVED_FROM_PARKED);
        }
    }

    /** In a mirror, a whole row that was stopped by an earlier one goes in another round, with the rest of its key. */
    private void settle(List<Event> events) {
        List<Event> round = events;
        while (!round.isEmpty()) {
            Rejections rejections = write(round);
            List<Event> again = new ArrayList<>();
            Set<String> resumed = new HashSet<>();
            for (Event event : round) {
                if (!rejections.stops(event)) {
                    written++;
                    writtenBytes += event.size();
                    continue;
                }
                String key = shape.keyText(event);
                String reason = rejections.reasons().get(event);
                if (resumed.contains(key)) {
                    again.add(event);
                } else if (reason == null
                        && !event.isFollower()
                        && shape instanceof ChangeShape changes
                        && changes.isWhole(event)) {
                    superseding.add(letter(event, null));
                    resumed.add(key);
                    parked.remove(key);
                    again.add(event);
                } else {
                    letters.add(letter(event, reason));
                    parked.add(key);
                }
            }
            round = again;
        }
    }

    private Rejections write(List<Event> events) {
        Rejections rejections = new Rejections(shape);
        parked.forEach(rejections::stop);
        List<Event> sendable = new ArrayList<>(events.size());
        for (Event event : events) {
            if (!rejections.stops(event)) {
                String reason = event.rejection();
                if (reason == null) {
                    sendable.add(event);
                } else {
                    rejections.add(event, reason);
                }
            }
        }
        if (config.transactions() && sendable.size() < events.size()) {
            throw Failure.needsPerson("sink " + config.name()
                    + " keeps transactions whole, and one has a change that cannot be sent or follows a dead letter."
                    + " See it with relay peek and relay dead list, or set transactions: false and run relay setup.");
        }
        if (!sendable.isEmpty()) {
            writer.apply(sendable).forEach(rejections::add);
        }
        return rejections;
    }

    private Acknowledger.Letter letter(Event event, @Nullable String error) {
        return new Acknowledger.Letter(event.seq(), config.name(), shape.keyText(event), error);
    }
}
