package dev.relay.source.mongodb;

import com.mongodb.MongoException;
import java.util.List;

/**
 * Notices a source that was restored from a snapshot of its disk. Its oplog and its collections' UUIDs are then as they
 * were, and a token that marks only a time resumes without complaint. But the last event that was captured is gone.
 */
final class Rewind {
    private Rewind() {}

    /** A sharded cluster is not asked, since the event may have left with a shard that was removed. */
    static boolean hasHappened(CollectionCatalog catalog, StreamPosition position) {
        long last = position.lastEvent();
        if (last == 0 || !position.filter().equals(catalog.scope().fingerprint()) || catalog.isSharded()) {
            return false;
        }
        if (!StreamPosition.at(catalog.now()).covers(last)) {
            return true;
        }
        try (ChangeStream probe = new ChangeStream(catalog.client(), catalog.scope(), StreamPosition.at(last - 1), 1)) {
            List<StreamEvent> first = List.of();
            while (first.isEmpty() && !probe.position().covers(last + 1)) {
                first = probe.next();
            }
            return first.isEmpty() || first.get(0).commit().lsn() != last;
        } catch (MongoException error) {
            if (error.getCode() != ChangeStream.HISTORY_LOST) {
                throw error;
            }
            // The oplog has rolled past the event, as it does where the mirrored collections are quiet.
            return false;
        }
    }
}
