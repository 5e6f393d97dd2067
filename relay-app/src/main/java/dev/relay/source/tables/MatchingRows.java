package dev.relay.source.tables;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.event.ChangeEvent;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/**
 * The stream does not say whether a row met its table's condition before a change. So staging keeps a hash of each
 * matching row's key, and this decides by it what the sinks get. A row that never matched then leaves no trace there.
 */
final class MatchingRows {
    private final CaptureWriter captureWriter;
    private final Map<TableName, Boolean> incomplete = new HashMap<>();

    /** If an update has changed this key, the sinks get the row without word of it. */
    private String lastDropped = "";

    MatchingRows(CaptureWriter captureWriter) {
        this.captureWriter = captureWriter;
    }

    static String hash(String key) {
        return UUID.nameUUIDFromBytes(key.getBytes(UTF_8)).toString();
    }

    /** For a key that is not among the matching ones. Its delete is needless, and its update is the row's arrival. */
    Optional<ChangeEvent> ofUnmatched(SourceChange read) {
        ChangeEvent change = read.change();
        boolean fromSnapshot = change.commit().xid() == 0;
        if (fromSnapshot || read.rejection() != null || isIncomplete(change.table())) {
            return Optional.of(change);
        }
        if (change.after() == null) {
            lastDropped = change.counterpart() == null ? "" : change.key();
            return Optional.empty();
        }
        ChangeEvent.Counterpart former = change.counterpart();
        boolean arrives = former != null && former.key().equals(lastDropped);
        lastDropped = "";
        if (change.op() == ChangeEvent.Op.CREATE && !arrives) {
            return Optional.of(change);
        }
        // A change that lacks values is of a row that has gone since.
        return change.isWhole()
                ? Optional.of(change.as(ChangeEvent.Op.CREATE, null, change.after()))
                : Optional.empty();
    }

    /** Whether sinks may hold rows whose keys a snapshot for no sink has yet to gather, as with {@code snapshot: never}. */
    private boolean isIncomplete(TableName table) {
        return incomplete.computeIfAbsent(
                table,
                first -> captureWriter.snapshots().pending(table).stream()
                        .anyMatch(task -> task.request()
                                .done()
                                .containsAll(
                                        captureWriter.pipeline().definition().sinkNames())));
    }
}
