package dev.relay.delivery;

import dev.relay.config.Quantities;
import dev.relay.event.ChangeEvent;
import dev.relay.event.PendingEvent;
import dev.relay.failure.Failure;
import dev.relay.failure.Stage;
import dev.relay.failure.Waits;
import dev.relay.staging.EventSelect;
import dev.relay.staging.QueueReader;
import dev.relay.staging.Registration;
import dev.relay.staging.RetryReader;
import dev.relay.staging.SinkRecord;
import java.util.ArrayList;
import java.util.List;

/** Reads batches and makes them ready to send: within the rate, under the source's current columns, and enriched. */
final class BatchMaker {
    private static final int MAX_ROWS = 10_000;

    /** For a sink that keeps transactions whole. MongoDB ends a transaction after a minute, so it takes little more. */
    private static final long MAX_TRANSACTION_BYTES = 64 << 20;

    /** With {@code max_rate}, a batch is a tenth of a second's worth, so that the primary sees an even load. */
    private static final int PACED_BATCHES_A_SECOND = 10;

    /**
     * Events that are ready to send.
     *
     * @param through with these, every row of the worker's lanes up to this {@code relay_seq} has been read
     * @param full more events are waiting
     * @param readAhead and they can be read before these are acknowledged
     */
    record Batch(List<PendingEvent> events, long through, boolean full, boolean readAhead) {}

    private final Route route;
    private final BatchBudget.Share share;
    private final Registration registration;
    private final SinkRecord sink;
    private final Preparation preparation;
    private final ParkedKeys parked;

    BatchMaker(Route route, BatchBudget.Share share, SinkRecord sink, ParkedKeys parked) {
        this.route = route;
        this.share = share;
        this.registration = sink.pipeline();
        this.sink = sink;
        this.preparation =
                new Preparation(route.pipeline(), route.sink(), route.source(), route.staging(), registration);
        this.parked = parked;
    }

    Batch fromQueue(QueueReader queue) {
        Batch batch = page(queue);
        return batch.full() && route.sink().transactions() ? wholeTransactions(batch, queue) : batch;
    }

    /** Leaves a transaction that the batch would cut for the next one or, if it is the only one, reads on to its end. */
    private Batch wholeTransactions(Batch first, QueueReader queue) {
        List<PendingEvent> events = new ArrayList<>();
        long bytes = 0;
        for (Batch part = first; ; part = page(queue)) {
            events.addAll(part.events());
            ChangeEvent.Commit last = events.get(events.size() - 1).staged().commit();
            if (!part.full() || last.xid() == 0) {
                return new Batch(events, queue.floor(), part.full(), part.readAhead());
            }
            if (!events.get(0).staged().commit().equals(last)) {
                int end = events.size();
                while (events.get(end - 1).staged().commit().equals(last)) {
                    end--;
                }
                queue.unread(events.get(end));
                return new Batch(events.subList(0, end), queue.floor(), true, true);
            }
            bytes += part.events().stream()
                    .mapToLong(PendingEvent::completedSize)
                    .sum();
            if (bytes > MAX_TRANSACTION_BYTES) {
                throw Failure.needsPerson("the source transaction " + last.xid() + " is too large to keep whole: over "
                        + Quantities.size(MAX_TRANSACTION_BYTES)
                        + ". To deliver it in parts, set transactions: false and run relay setup.");
            }
        }
    }

    private Batch page(QueueReader queue) {
        EventSelect.Page page = queue.read(limit());
        if (preparation.readsSource()) {
            parked.markFollowers(page.events());
        }
        List<PendingEvent> events = ready(page.events());
        if (events.isEmpty()) {
            return new Batch(events, queue.floor(), false, false);
        }
        boolean cut = events.size() < page.events().size();
        if (cut) {
            queue.unread(page.events().get(events.size()));
        }
        boolean full = page.full() || cut;
        return new Batch(events, queue.floor(), full, full && queue.isBehind(events.get(events.size() - 1)));
    }

    /** A barrier is a batch of its own, as it is in the queue. A move that came again after later changes could take another row's values. */
    List<PendingEvent> fromRetries(RetryReader retries) {
        List<PendingEvent> letters = retries.read(limit());
        long beforeBarrier =
                letters.stream().takeWhile(event -> !event.staged().isBarrier()).count();
        return ready(letters.stream().limit(Math.max(1, beforeBarrier)).toList());
    }

    private EventSelect.Limit limit() {
        Integer rate = route.pipeline().maxRate();
        int rows = Math.min(MAX_ROWS, preparation.fittingEvents());
        return new EventSelect.Limit(
                rate == null ? rows : Math.min(rows, Math.max(1, rate / PACED_BATCHES_A_SECOND)), share.take());
    }

    private List<PendingEvent> ready(List<PendingEvent> events) {
        if (events.isEmpty()) {
            return events;
        }
        Integer rate = route.pipeline().maxRate();
        if (rate != null) {
            Waits.sleep(sink.pace(events.size(), rate));
        }
        Stage.SOURCE.run(() -> route.source().beforeSending(registration));
        long start = System.nanoTime();
        List<PendingEvent> prepared = preparation.prepare(events, share.take());
        if (preparation.readsSource()) {
            route.meter().enriched(System.nanoTime() - start);
            parked.noteSizes(prepared);
        }
        return prepared;
    }
}
