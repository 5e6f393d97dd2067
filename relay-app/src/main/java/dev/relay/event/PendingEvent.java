package dev.relay.event;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An event on its way to one sink, with all that delivery has decided about it. */
public final class PendingEvent {
    private final ChangeEvent staged;
    private final int size;
    private ChangeEvent current;
    private boolean wanted = true;
    private @Nullable String rejection;
    private boolean skipped;
    private boolean follower;
    private boolean needsWhole;
    private long enrichedBytes;

    /** The size is that of its row in the queue. */
    public PendingEvent(ChangeEvent staged, int size) {
        this.staged = staged;
        this.size = size;
        this.current = staged;
    }

    /** As the queue has it. */
    public ChangeEvent staged() {
        return staged;
    }

    /** As the sink is to get it: with what has been looked up so far, or replaced by a delete. */
    public ChangeEvent current() {
        return current;
    }

    public long seq() {
        return staged.seq();
    }

    public int size() {
        return size;
    }

    /** Its size with the TOAST values that have been read for it. */
    public int completedSize() {
        Row after = current.after();
        return after == null ? size : Math.max(size, after.size());
    }

    /** False if the sink's filter leaves it out, or the sink has it. */
    public boolean wanted() {
        return wanted;
    }

    public void drop() {
        wanted = false;
    }

    /** Sends the event to the dead letters. It keeps the first reason that it is given. */
    public void reject(String reason) {
        rejection = rejection == null ? reason : rejection;
    }

    public @Nullable String rejection() {
        return rejection;
    }

    /** An enrichment with {@code missing: skip} found no row. */
    public void skip() {
        skipped = true;
    }

    public boolean isSkipped() {
        return skipped;
    }

    /** Its key has dead letters and it will be parked behind them, so nothing is looked up for it. */
    public void markFollower() {
        follower = true;
    }

    public boolean isFollower() {
        return follower;
    }

    public void noteEnrichedBytes(long bytes) {
        enrichedBytes += bytes;
    }

    /** How much its enrichments have read, even if that was too much to keep. */
    public long enrichedBytes() {
        return enrichedBytes;
    }

    /** Asks for the TOAST values that it lacks, if there are any. */
    public void needWhole() {
        needsWhole = !staged.isWhole();
    }

    public boolean needsWhole() {
        return needsWhole && wanted;
    }

    public void replace(ChangeEvent other) {
        current = other;
    }

    public void add(EnrichedField field) {
        List<EnrichedField> fields = new ArrayList<>(current.fields());
        fields.add(field);
        current = current.withFields(Collections.unmodifiableList(fields), current.tombstone());
    }

    public void makeTombstone() {
        current = current.withFields(current.fields(), true);
    }
}
