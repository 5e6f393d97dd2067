package dev.relay.source.tree;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.event.ChangeEvent;
import dev.relay.event.ChangeEvent.Op;
import dev.relay.event.JsonRow;
import dev.relay.event.TableSchema;
import dev.relay.staging.CaptureWriter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Gathers the roots whose documents must be sent again, and queues each once. A mark holds nothing but the root's key. */
final class Marks {
    private record Mark(Op op, boolean replay, List<String> done) {}

    private static final Mark UPDATED = new Mark(Op.UPDATE, false, List.of());

    private final CaptureWriter captureWriter;
    private final TableSchema document;
    private final Map<String, Mark> marks = new LinkedHashMap<>();

    Marks(CaptureWriter captureWriter, TableSchema document) {
        this.captureWriter = captureWriter;
        this.document = document;
    }

    /** For a change below the root. */
    void add(String key) {
        marks.compute(key, (same, mark) -> mark == null || !mark.done().isEmpty() ? UPDATED : mark);
    }

    /** For a change of the root itself. The last comes last, since a sink may take 1.0 and 1.00 for one key. */
    void add(String key, Op op, boolean replay, List<String> done) {
        marks.put(key, marks.remove(key) == null ? new Mark(op, replay, done) : UPDATED);
    }

    /** Returns how many there were. */
    int queue(ChangeEvent.Commit commit) {
        marks.forEach((key, mark) -> {
            JsonRow row = new JsonRow(document, key.getBytes(UTF_8));
            boolean deleted = mark.op() == Op.DELETE;
            captureWriter.add(
                    ChangeEvent.of(mark.op(), document, key, deleted ? row : null, deleted ? null : row, commit),
                    mark.replay(),
                    mark.done());
        });
        int count = marks.size();
        marks.clear();
        return count;
    }
}
