package dev.relay.staging;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Records a batch's outcome where the batch was read: in the queue, or in the dead letters. */
public interface Acknowledger {

    /**
     * What became of a batch.
     *
     * @param seqs its events
     * @param through with these, the sink has every row of the worker's lanes up to this {@code relay_seq}
     * @param superseding in a mirror, events that make the earlier letters of their key needless
     * @param barrier whether later events rely on this outcome, which a crash of staging must then not undo
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared, and bound to SQL as it is.
    record Outcome(long[] seqs, long through, List<Letter> letters, List<Letter> superseding, boolean barrier) {
        /** Whether the rows only have to be acknowledged. */
        public boolean isRoutine() {
            return letters.isEmpty() && superseding.isEmpty() && !barrier;
        }
    }

    /** A dead letter. The error is null for an event that is parked behind an earlier one of its key. */
    record Letter(
            long seq, String sink, String key, @Nullable String error) {}

    /** Does nothing if the lease is lost, since another worker may own the rows, or a crash may have renumbered them. */
    void record(Outcome outcome);
}
