package dev.relay.staging;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Where a batch came from, and so where its outcome is recorded. */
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

    /** An event that a sink will not get until a person acts. With no error, it only follows an earlier one. */
    record Letter(
            long seq, String sink, String key, @Nullable String error) {}

    /** Does nothing if the lease is lost: the rows are then someone else's, or no longer the ones that were read. */
    void record(Outcome outcome);
}
