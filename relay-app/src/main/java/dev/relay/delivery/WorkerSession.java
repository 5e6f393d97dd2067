package dev.relay.delivery;

import dev.relay.event.PendingEvent;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.failure.Waits;
import dev.relay.staging.Acknowledger;
import dev.relay.staging.DeadLetters;
import dev.relay.staging.EventSelect;
import dev.relay.staging.Lease;
import dev.relay.staging.LeaseId;
import dev.relay.staging.QueueAcknowledger;
import dev.relay.staging.QueueReader;
import dev.relay.staging.QueueTable;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.RetryReader;
import dev.relay.staging.SinkRecord;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A worker's life under one lease, with the sink that was opened under its id. It ends when the lease is lost, the
 * sink fails or the pipeline changes, and the worker then begins another. One thread at a time.
 */
final class WorkerSession implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(WorkerSession.class);

    /**
     * A worker that keeps up with a flood would spend all its CPU, and the servers', on small batches. So it pauses in
     * proportion to the last batch: not noticeably at a few thousand events a second, and fully from 25,000.
     */
    private static final long LINGER_PER_EVENT_NANOS = 40_000;

    private static final long MAX_LINGER_NANOS = 40_000_000;

    /** Reading the reasons of very many dead letters takes a while, so the next look waits this many times as long. */
    private static final int REST_AFTER_REASONS = 20;

    /** Other workers get this long to take the lanes that one has failed on, since the fault may be its alone. */
    private static final Duration OTHERS_TURN = Duration.ofSeconds(2);

    /** What one step came to. */
    enum Step {
        DELIVERED,
        IDLE,
        OVER
    }

    private final Route route;
    private final String pipeline;
    private final Lease lease;
    private final EventSelect select;
    private final SinkWriter writer;
    private final BatchMaker batches;
    private final QueueTable table;
    private final QueueReader queue;
    private final QueueAcknowledger acknowledger;
    private final RetryReader retries;
    private final DeadLetters deadLetters;
    private final ParkedKeys parkedKeys;
    private final Prefetcher prefetcher;
    private final Stopwatch stopwatch;
    private final StuckKeys stuck = new StuckKeys();
    private final Interval review = new Interval(Duration.ofMillis(500));

    /** Picks up any row that an operator has moved behind the reader, as by changing its key. */
    private final Interval rescan = new Interval(Duration.ofMinutes(1));

    private final Interval deadLetterNotice = new Interval(Duration.ofMinutes(1));
    private final Interval sinkReview = new Interval(Duration.ofSeconds(3));
    private long reasonsRestUntil = System.nanoTime();
    private boolean retrying;
    private boolean enlisted;

    /** It has handed its lanes back, since other processes may reach the source that this one cannot. */
    private boolean standsAside;

    WorkerSession(Route route, LeaseId id, BatchBudget.Share share) {
        Registration registration =
                new Registry(route.staging()).get(route.pipeline().name()).agreeingWith(route.pipeline());
        this.select = new EventSelect(
                route.staging(),
                route.pipeline(),
                route.sink(),
                registration.queueFormat(route.pipeline(), route.staging()));
        SinkRecord sink =
                new SinkRecord(route.staging(), registration, route.sink().name());
        this.route = route;
        this.pipeline = registration.name();
        this.deadLetters = new DeadLetters(route.staging(), registration);
        this.parkedKeys = new ParkedKeys(deadLetters, sink.name());
        this.batches = new BatchMaker(route, share, sink, parkedKeys);
        this.prefetcher = new Prefetcher(pipeline);
        this.table = registration.queue();
        this.stopwatch = new Stopwatch(route, table);
        this.lease = new Lease(sink, id);
        this.queue = new QueueReader(sink, lease, select, !route.sink().transactions());
        this.acknowledger = new QueueAcknowledger(sink, lease);
        this.retries = new RetryReader(sink, lease, select);
        // The sink knows this id before any other worker can, so a fence always comes after it was opened.
        this.writer = new SinkWriter(route, select.stream(), lease.id(), sink, prefetcher);
    }

    /** If it {@code succeeds} a failed session under the same id, opening the sink has fenced that one. */
    void enlist(boolean succeeds) {
        if (succeeds) {
            leave();
            if (!lease.fleet().alive().isEmpty()) {
                Waits.sleep(OTHERS_TURN);
            }
        }
        lease.enlist();
        enlisted = true;
    }

    QueueTable queue() {
        return table;
    }

    Step step() {
        if (standsAside) {
            requireSource();
            return Step.OVER;
        }
        if (review.due() && !reviewLanes()) {
            return Step.OVER;
        }
        if (sinkReview.due()) {
            reviewSinks();
        }
        if (lease.lanes() == 0) {
            return Step.IDLE;
        }
        if (retrying) {
            List<PendingEvent> letters = batches.fromRetries(retries);
            if (!letters.isEmpty()) {
                return send(new BatchMaker.Batch(letters, 0, true, false), retries, Stopwatch.UNTIMED);
            }
            retrying = false;
        }
        BatchMaker.Batch batch = stuck.exist()
                ? stuck.read(() -> batches.fromQueue(queue))
                : prefetcher.next(() -> batches.fromQueue(queue));
        if (batch.events().isEmpty()) {
            prefetcher.awaitRecorded();
            acknowledger.pass(batch.through());
            return Step.IDLE;
        }
        return send(batch, acknowledger, stopwatch.start(batch.events().get(0)));
    }

    private Step send(BatchMaker.Batch batch, Acknowledger target, Runnable delivered) {
        // Asked after the read, so that no row is sent under a definition or columns older than the row.
        Lease.Standing standing = lease.standing();
        if (!standing.current()) {
            return Step.OVER;
        }
        if (standing.paused()) {
            rewind();
            review.expire();
            return Step.IDLE;
        }
        parkedKeys.noteExist(standing.hasDeadLetters());
        Set<String> parked = target instanceof RetryReader ? Set.of() : parkedKeys.among(batch.events());
        if (!parkedKeys.stillFollow(batch.events(), parked)) {
            rewind();
            return Step.DELIVERED;
        }
        Acknowledger.Outcome outcome = writer.deliver(batch, parked, target instanceof RetryReader);
        if (!outcome.letters().isEmpty()) {
            parkedKeys.noteExist(true);
        }
        // A stop interrupts a sink that hangs. If it has taken the batch after all, that must still be recorded.
        Thread.interrupted();
        // The next batch must see these dead letters, to send their keys after them.
        prefetcher.record(() -> target.record(outcome), batch.readAhead() && outcome.isRoutine());
        if (!outcome.letters().isEmpty() && deadLetterNotice.due()) {
            LOG.warn("{}: events are going to dead letters. See why with: relay dead list {}", pipeline, pipeline);
        }
        if (keepPostponed(batch, target instanceof RetryReader)) {
            return Step.DELIVERED;
        }
        LOG.debug(
                "{}: a batch of {} is done, with {} dead",
                subject(),
                outcome.seqs().length,
                outcome.letters().size());
        delivered.run();
        if (!batch.full()) {
            LockSupport.parkNanos(
                    Math.min(LINGER_PER_EVENT_NANOS * batch.events().size(), MAX_LINGER_NANOS));
        }
        return Step.DELIVERED;
    }

    /** Returns whether the sink has left part of the batch for later, and throws if an outage was why. */
    private boolean keepPostponed(BatchMaker.Batch batch, boolean retried) {
        Postponed left = writer.postponed();
        boolean lookedPast = stuck.exist();
        stuck.note(batch, retried ? Postponed.NOTHING : left);
        if (lookedPast || stuck.exist()) {
            rewind();
        } else if (!retried && !left.events().isEmpty()) {
            prefetcher.putBack(new BatchMaker.Batch(left.events(), batch.through(), batch.full(), batch.readAhead()));
        }
        if (left.failure() != null) {
            throw left.failure();
        }
        return !left.events().isEmpty();
    }

    private void reviewSinks() {
        writer.review();
        long start = System.nanoTime();
        // One worker asks for the whole sink: the one that has the first lane.
        if (parkedKeys.exist() && (lease.lanes() & 1) != 0 && start - reasonsRestUntil >= 0) {
            writer.retryMended(deadLetters);
            long end = System.nanoTime();
            reasonsRestUntil = end + REST_AFTER_REASONS * (end - start);
        }
    }

    /** Takes over from dead workers and keeps to a fair share. Returns false if this lease is no longer current. */
    private boolean reviewLanes() {
        Lease.Standing standing = lease.standing();
        if (!standing.current()) {
            return false;
        }
        parkedKeys.noteExist(standing.hasDeadLetters());
        Lease.Fleet fleet = lease.fleet();
        if (fleet.dead().contains(lease.id())) {
            return false;
        }
        if (!fleet.dead().isEmpty()) {
            writer.fence(fleet.dead(), lease::formerSinksOf);
            fleet.dead().forEach(lease::dismiss);
            fleet = lease.fleet();
        }
        int surplus = standing.paused() ? Long.bitCount(lease.lanes()) : lease.surplus(fleet);
        boolean claims = surplus < 0 && fleet.hasFreeLanes();
        // A batch read ahead must not outlive a retry of its keys: its enrichment would be the older, and come last.
        if (rescan.due() || surplus > 0 || claims || fleet.hasRetries()) {
            rewind();
        }
        if (surplus > 0) {
            lease.release(surplus);
        } else if (claims) {
            lease.claim(-surplus, select);
        }
        if (surplus > 0 || claims) {
            LOG.debug("{}: the worker {} has {} lanes", subject(), lease.id(), Long.bitCount(lease.lanes()));
        }
        retrying = fleet.hasRetries();
        return true;
    }

    private String subject() {
        return pipeline + " (sink " + route.sink().name() + ")";
    }

    private void rewind() {
        try {
            prefetcher.drain();
        } finally {
            queue.rewind();
        }
    }

    /** After a failed step: returns whether this session can go on, from the oldest row. */
    boolean recover() {
        if (standsAside) {
            return true;
        }
        try {
            rewind();
            review.expire();
            if (!enlisted || writer.broken() || !lease.isAsRecorded()) {
                return false;
            }
            writer.resolveReceipts(lease.id());
            try {
                requireSource();
            } catch (Failure unreachable) {
                leave();
                standsAside = true;
            }
            return true;
        } catch (RuntimeException stagingIsDown) {
            return false;
        }
    }

    private void requireSource() {
        route.source()
                .beforeSending(new Registry(route.staging()).reread(pipeline).agreeingWith(route.pipeline()));
    }

    /** Hands the lanes back, so that no one has to fence this worker. */
    void leave() {
        prefetcher.awaitRecorded();
        if (!writer.broken()) {
            writer.resolveReceipts(lease.id());
            lease.leave();
        }
    }

    @Override
    public void close() {
        prefetcher.close();
        writer.close();
    }
}
