package dev.relay.source.tables;

import dev.relay.event.ChangeEvent;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.SnapshotRequest;
import dev.relay.staging.SnapshotRequests;
import dev.relay.staging.Sweeps;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A snapshot reads in key order, and its chunks are from different moments. So it misses a row whose key moves from
 * ahead of it to behind it, and so does a repair. If the stream left out TOAST values of that row, the row is read
 * again by its new key.
 */
final class MovedRows {
    private static final int KEYS_AT_A_TIME = 5_000;

    private final CaptureWriter captureWriter;

    private final Map<TableName, List<String>> keys = new HashMap<>();

    MovedRows(CaptureWriter captureWriter) {
        this.captureWriter = captureWriter;
    }

    void note(ChangeEvent change) {
        if (change.isMove()) {
            List<String> moved = keys.computeIfAbsent(change.table(), table -> new ArrayList<>());
            moved.add(change.key());
            if (moved.size() >= KEYS_AT_A_TIME) {
                flush();
            }
        }
    }

    /** Must come before the capture writer's commit. */
    void flush() {
        keys.forEach((table, moved) -> underWay(table)
                .map(request -> SnapshotRequest.ofKeys(table, moved, request.done(), request.replay()))
                .distinct()
                .forEach(captureWriter.snapshots()::add));
        keys.clear();
    }

    private Stream<SnapshotRequest> underWay(TableName table) {
        return new Sweeps(captureWriter, captureWriter.pipeline().name()).isRepairing(table)
                ? Stream.of(SnapshotRequest.ofTable(table, List.of(), false, false, 0))
                : captureWriter.snapshots().pending(table).stream()
                        .filter(task ->
                                task.position() != null || task.request().keys() != null)
                        .map(SnapshotRequests.Task::request);
    }
}
