package dev.relay.sink.kafka;

import dev.relay.sink.kafka.TopicIndex.Writer;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What one topic shows of one table besides its rows: its truncates, and whether a shard sends it too. */
final class TableHistory {
    private record Truncates(int partition, Writer writer) {}

    private final int group;
    private final Map<Truncates, RecordPosition> lastTruncates = new HashMap<>();
    private @Nullable RecordPosition firstUnmarked;
    private @Nullable RecordPosition lastUnmarked;
    private boolean sharded;
    private boolean ownRows;

    TableHistory(int group) {
        this.group = group;
    }

    /** The group of its rows in the index. */
    int group() {
        return group;
    }

    void addTruncate(RecordPosition position, Writer writer) {
        lastTruncates.put(new Truncates(position.partition(), writer), position);
    }

    void addOwnRow() {
        ownRows = true;
    }

    /** Whether some row, live or not, has this pipeline's mark. */
    boolean hasOwnRows() {
        return ownRows;
    }

    /** Another pipeline sends a table of this name, from a database of this name. */
    void addShard() {
        sharded = true;
    }

    /** Unmarked records give a shard away by ids that one queue cannot have made. */
    void addUnmarked(RecordPosition position) {
        if (firstUnmarked == null || lastUnmarked == null) {
            firstUnmarked = position;
        } else if (!position.fitsOneQueueWith(firstUnmarked) || !position.fitsOneQueueWith(lastUnmarked)) {
            sharded = true;
        }
        lastUnmarked = position;
    }

    /** Whether such a writer's records are surely this pipeline's. Only those may be deleted. */
    boolean isOwn(Writer writer) {
        return writer == Writer.THIS_PIPELINE || (writer == Writer.UNMARKED && !sharded);
    }

    boolean hasTruncates() {
        return !lastTruncates.isEmpty();
    }

    boolean isTruncatedAfter(RecordPosition row) {
        return hasTruncates()
                && lastTruncates.entrySet().stream()
                        .anyMatch(truncate -> isOwn(truncate.getKey().writer()) && row.isBefore(truncate.getValue()));
    }
}
