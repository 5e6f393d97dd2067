package dev.relay.source.tree;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.enrich.Enricher;
import dev.relay.event.ChangeEvent;
import dev.relay.event.JsonRow;
import dev.relay.event.PendingEvent;
import dev.relay.event.TableSchema;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.source.mirror.SourceRows;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The documents as they are now, for {@code verify} and sweeps. They are built as a worker builds them. */
record TreeRows(Database primary, SourceRows roots, Enricher builder, TableSchema document) implements SourceRows {
    private static final long BATCH_BYTES = 8 << 20;

    @Override
    public long count(TableName table, @Nullable String condition, boolean exactly) {
        return roots.count(table, condition, exactly);
    }

    @Override
    public void scan(TableName table, Consumer<List<ChangeEvent>> rows) {
        roots.scan(table, chunk -> build(chunk.stream().map(ChangeEvent::key).toList(), rows));
    }

    @Override
    public void read(TableName table, Set<String> keys, Consumer<List<ChangeEvent>> rows) {
        build(keys, rows);
    }

    /** A document that cannot be built is given as its key alone, which differs from whatever a sink has. */
    private void build(Collection<String> keys, Consumer<List<ChangeEvent>> rows) {
        List<String> all = List.copyOf(keys);
        for (int from = 0; from < all.size(); ) {
            List<String> some = all.subList(from, Math.min(all.size(), from + builder.fittingEvents()));
            List<PendingEvent> built =
                    primary.retryOnContention(() -> builder.enrich(marks(some), BATCH_BYTES, events -> {}, () -> {}));
            List<ChangeEvent> found = built.stream()
                    .map(PendingEvent::current)
                    .filter(event -> event.after() != null)
                    .toList();
            if (!found.isEmpty()) {
                rows.accept(found);
            }
            from += built.size();
        }
    }

    private List<PendingEvent> marks(List<String> keys) {
        List<PendingEvent> marks = new ArrayList<>();
        for (String key : keys) {
            JsonRow row = new JsonRow(document, key.getBytes(UTF_8));
            ChangeEvent mark = ChangeEvent.of(ChangeEvent.Op.READ, document, key, null, row, ChangeEvent.Commit.NONE);
            marks.add(new PendingEvent(mark.at(marks.size() + 1), key.length()));
        }
        return marks;
    }
}
