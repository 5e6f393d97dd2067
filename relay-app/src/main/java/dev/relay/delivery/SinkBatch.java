package dev.relay.delivery;

import dev.relay.config.SinkConfig;
import dev.relay.event.ChangeEvent;
import dev.relay.event.PendingEvent;
import dev.relay.failure.Failure;
import dev.relay.failure.Stage;
import dev.relay.sink.Rejections;
import dev.relay.sink.Sink;
import dev.relay.staging.Acknowledger;
import dev.relay.staging.PreparedWrites;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * One batch's way into one sink: which events are written, and which become dead letters. A barrier is a batch of its
 * own, unless the sink keeps transactions whole.
 */
final class SinkBatch {
    private static final String MOVED_FROM_PARKED =
            "the row's key changed while it was in dead letters, so its large values are not known. Run relay verify --repair, or backfill it";

    /** A {@link Sink#write}, which may ask at its end what is finished if it commits. */
    interface Writer {
        Optional<String> write(
                List<ChangeEvent> events, Rejections rejections, Supplier<PreparedWrites.Write> finished);
    }

    private final SinkConfig config;
    private final Writer sink;
    private final boolean retried;
    private final List<Long> leftOut = new ArrayList<>();
    private final Set<String> parked;
    private final List<Acknowledger.Letter> letters = new ArrayList<>();
    private final List<Acknowledger.Letter> superseding = new ArrayList<>();
    private final List<PendingEvent> postponed = new ArrayList<>();
    private @Nullable Failure failure;
    private int written;
    private long writtenBytes;

    /** {@code parked} are the batch's keys that already have dead letters for this sink. */
    SinkBatch(SinkConfig config, Writer sink, Set<String> parked, boolean retried) {
        this.retried = retried;
        this.config = config;
        this.sink = sink;
        this.parked = new HashSet<>(parked);
    }

    Acknowledger.Outcome deliver(BatchMaker.Batch batch, Meter meter) {
        long start = System.nanoTime();
        List<PendingEvent> wanted = new ArrayList<>(batch.events().size());
        boolean barrier = false;
        boolean takesUpdates = config.takesUpdates();
        for (PendingEvent event : batch.events()) {
            barrier |= event.staged().isBarrier();
            if (event.wanted()
                    && !event.isSkipped()
                    && (takesUpdates || event.current().op() != ChangeEvent.Op.UPDATE)) {
                if (event.current().isBarrier()) {
                    prepareFor(event);
                }
                wanted.add(event);
            } else {
                leftOut.add(event.seq());
            }
        }
        writeInRounds(wanted);
        meter.settled(config.name(), written, writtenBytes, letters.size(), System.nanoTime() - start);
        long[] seqs = batch.events().stream().mapToLong(PendingEvent::seq).toArray();
        postponed.sort(Comparator.comparingLong(PendingEvent::seq));
        return postponed().exceptFrom(new Acknowledger.Outcome(seqs, batch.through(), letters, superseding, barrier));
    }

    /** What {@link #deliver} has left out of its outcome. */
    Postponed postponed() {
        return new Postponed(postponed, failure == null ? null : failure.at(Stage.sink(config.name())));
    }

    private void prepareFor(PendingEvent barrier) {
        ChangeEvent change = barrier.current();
        if (change.op() == ChangeEvent.Op.TRUNCATE) {
            superseding.add(letter(change, null));
            parked.removeIf(key -> key.startsWith(change.parkingKey()));
        } else if (change.formerParkingKey().filter(parked::contains).isPresent()) {
            barrier.reject(MOVED_FROM_PARKED);
        }
    }

    /** An event that was stopped by one that it supersedes goes in another round, with the rest of its key. */
    private void writeInRounds(List<PendingEvent> events) {
        List<PendingEvent> round = events;
        while (!round.isEmpty()) {
            Rejections rejections = write(round);
            failure = failure == null ? rejections.failure() : failure;
            List<PendingEvent> again = new ArrayList<>();
            Set<String> resumed = new HashSet<>();
            for (PendingEvent event : round) {
                ChangeEvent change = event.current();
                if (rejections.postpones(change)) {
                    postponed.add(event);
                    continue;
                }
                if (!rejections.stops(change)) {
                    written++;
                    writtenBytes += event.completedSize();
                    continue;
                }
                String key = change.parkingKey();
                String reason = rejections.reason(change);
                if (resumed.contains(key)) {
                    again.add(event);
                } else if (reason == null && !event.isFollower() && change.supersedesEarlier()) {
                    superseding.add(letter(change, null));
                    resumed.add(key);
                    parked.remove(key);
                    again.add(event);
                } else {
                    letters.add(letter(change, reason));
                    parked.add(key);
                }
            }
            round = again;
        }
    }

    private Rejections write(List<PendingEvent> events) {
        Rejections rejections = new Rejections(config, retried);
        parked.forEach(rejections::stop);
        List<ChangeEvent> sendable = new ArrayList<>(events.size());
        for (PendingEvent event : events) {
            boolean stopped = rejections.stops(event.current());
            String reason = event.rejection();
            if (!stopped && reason == null) {
                sendable.add(event.current());
            } else if (config.transactions()) {
                // The reason may quote the row, so it stays out of the message.
                throw Failure.needsPerson(
                        "sink " + config.name()
                                + " keeps transactions whole, and one has a change that cannot be sent or follows a dead letter."
                                + " See it with relay peek and relay dead list, or set transactions: false and run relay setup.");
            } else if (!stopped && reason != null) {
                rejections.add(event.current(), reason);
            }
        }
        new Bisection(sendable, config.transactions())
                .write((piece, found) -> sink.write(piece, found, () -> finishedBy(found.passing(piece))), rejections);
        return rejections;
    }

    /**
     * Includes the events that were left out or superseded. Judged again after a crash, one of those might be sent after
     * a later event of its key.
     */
    private PreparedWrites.Write finishedBy(List<ChangeEvent> sent) {
        Map<String, Long> newest = new HashMap<>();
        superseding.forEach(later -> newest.merge(later.key(), later.seq(), Math::max));
        LongStream.Builder seqs = LongStream.builder();
        sent.forEach(event -> seqs.add(event.seq()));
        leftOut.forEach(seqs::add);
        letters.stream()
                .filter(letter -> letter.seq() < newest.getOrDefault(letter.key(), Long.MIN_VALUE))
                .forEach(letter -> seqs.add(letter.seq()));
        return new PreparedWrites.Write(seqs.build().sorted().toArray(), retried, List.copyOf(superseding));
    }

    private Acknowledger.Letter letter(ChangeEvent event, @Nullable String error) {
        return new Acknowledger.Letter(event.seq(), config.name(), event.parkingKey(), error);
    }
}
