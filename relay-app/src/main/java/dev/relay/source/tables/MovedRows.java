package dev.relay.source.tables;

import dev.relay.event.Change;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Copies;
import dev.relay.staging.Sweeps;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A copy goes in key order from one snapshot after another, so it misses a row whose key moves from ahead of it to
 * behind it. Unless the stream has resent all of that row, it is copied again by its new key. The same goes for a repair.
 */
final class MovedRows {
    private static final int KEYS_AT_A_TIME = 5_000;

    private final CaptureWriter captureWriter;
    private final Copies copies;
    private final Map<TableName, List<String>> keys = new HashMap<>();

    MovedRows(CaptureWriter captureWriter) {
        this.captureWriter = captureWriter;
        this.copies = new Copies(captureWriter.pipeline().name());
    }

    void note(Change change) {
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
                .map(request -> new Copies.Request(
                        table, null, moved, request.done(), false, request.replay(), null, moved.size()))
                .distinct()
                .forEach(request -> captureWriter.inTransaction(handle -> copies.add(handle, request))));
        keys.clear();
    }

    private Stream<Copies.Request> underWay(TableName table) {
        return captureWriter.inTransaction(handle -> new Sweeps(copies.pipeline()).isRepairing(handle, table)
                ? Stream.of(Copies.Request.of(table, false, 0))
                : copies.pending(handle, table).stream()
                        .filter(copy ->
                                copy.position() != null || copy.request().keys() != null)
                        .map(Copies.Copy::request));
    }
}
