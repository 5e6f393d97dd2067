package dev.relay.delivery;

import dev.relay.event.ChangeEvent;
import dev.relay.failure.Stage;
import dev.relay.sink.ExactlyOnceSink;
import dev.relay.sink.Rejections;
import dev.relay.staging.PreparedWrites;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Closes the gap between a sink's commit and its acknowledgement in staging, in which a crash would repeat a batch.
 *
 * <p>Staging first records which events a write holds, under a receipt. The sink commits that receipt with the events.
 * Before the worker's lanes move, the sink is asked for the receipt, and the events are acknowledged if it has it.
 * The record lists the events, so nothing depends on lanes, on the order of commits or on how a batch was split.
 */
final class ExactlyOnce {
    private final ExactlyOnceSink sink;
    private final Stage stage;
    private final PreparedWrites prepared;
    private final Prefetcher background;
    private final long worker;

    /** This session's last receipt, or an empty text. */
    private String receipt = "";

    private boolean committed;

    /** The last write was an earlier piece of the current batch, so its own acknowledgement is still to come. */
    private boolean sameBatch;

    ExactlyOnce(ExactlyOnceSink sink, Stage stage, PreparedWrites prepared, Prefetcher background, long worker) {
        this.sink = sink;
        this.stage = stage;
        this.prepared = prepared;
        this.background = background;
        this.worker = worker;
    }

    void beginBatch() {
        sameBatch = false;
    }

    Optional<String> write(List<ChangeEvent> events, Rejections rejections, Supplier<PreparedWrites.Write> finished) {
        String last = receipt;
        if (sameBatch && committed) {
            background.record(() -> prepared.acknowledge(worker, last), false);
            sameBatch = false;
        }
        Optional<String> refusal = sink.write(events, rejections, new ExactlyOnceSink.Journal() {
            @Override
            public void prepare(String next) {
                PreparedWrites.Write write = finished.get();
                // This waits for the last batch's acknowledgement, without which its record must not be replaced.
                background.record(() -> prepared.prepare(worker, next, write, last), true);
                receipt = next;
                committed = false;
                sameBatch = true;
            }

            @Override
            public void awaitPrepared() {
                background.awaitRecorded();
            }
        });
        if (!receipt.equals(last)) {
            committed = refusal.isEmpty();
        }
        return refusal;
    }

    /** Acknowledges what a worker has committed. It is one that has been fenced, or this one between two batches. */
    void resolveReceipts(long other) {
        for (String found : prepared.receipts(other)) {
            if (found.equals(receipt) ? committed : stage.get(() -> sink.hasCommitted(other, found))) {
                prepared.acknowledge(other, found);
            }
        }
    }
}
