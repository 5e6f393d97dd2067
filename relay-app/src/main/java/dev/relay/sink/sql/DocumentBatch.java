package dev.relay.sink.sql;

import dev.relay.documents.CollectionMapping;
import dev.relay.documents.LiveMapping;
import dev.relay.documents.Namespace;
import dev.relay.encoding.DocumentRows;
import dev.relay.event.ChangeEvent;
import java.sql.SQLException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Changes to documents, written in one transaction. Each document's last change replaces all of its rows. */
final class DocumentBatch {
    /** How hard to look for rows that the documents have already. */
    enum Search {
        /** The documents are expected to be new. If one is not, its key makes the batch fail. */
        NONE,
        /** They are new to the source. Child rows without a parent are damage, which is not looked for. */
        PARENTS,
        ALL
    }

    private final SqlSession session;
    private final Fence fence;
    private final MirrorTables tables;
    private final Map<Namespace, Map<String, ChangeEvent>> latest = new LinkedHashMap<>();

    private final Search search;
    private boolean foundRows;

    DocumentBatch(SqlSession session, Fence fence, MirrorTables tables, List<ChangeEvent> events, Search search) {
        this.search = search;
        this.session = session;
        this.fence = fence;
        this.tables = tables;
        for (ChangeEvent event : events) {
            latest.computeIfAbsent(DocumentRows.namespace(event.table()), namespace -> new LinkedHashMap<>())
                    .put(event.key(), event);
        }
    }

    /** Nearly every batch fits the tables as they are. One that does not is rolled back, since DDL must come first. */
    void write() throws SQLException {
        List<Namespace> all = List.copyOf(latest.keySet());
        List<Namespace> unprepared = tables.outdated(all);
        do {
            for (Namespace namespace : unprepared) {
                tables.prepare(namespace, mapping -> grow(mapping.collection()));
            }
            session.transaction(this::replaceAll);
            unprepared = all.stream()
                    .filter(namespace -> tables.mapping(namespace).hasGrown())
                    .toList();
        } while (!unprepared.isEmpty());
    }

    /** Once written: whether some document may have had rows before. */
    boolean foundRows() {
        return foundRows;
    }

    private void grow(CollectionMapping collection) {
        for (ChangeEvent change : changesTo(collection.namespace())) {
            DocumentRows.rowId(collection, change.key());
            DocumentRows.flatten(collection, change, row -> {});
        }
    }

    private Collection<ChangeEvent> changesTo(Namespace namespace) {
        return latest.getOrDefault(namespace, Map.of()).values();
    }

    /** Returns false if a mapping has grown. It goes on to the other collections, to find all that do in one round. */
    private boolean replaceAll() {
        fence.hold();
        boolean fits = true;
        RowWriter writer = new RowWriter(session, search);
        try (writer) {
            for (Namespace namespace : latest.keySet()) {
                LiveMapping mapping = tables.mapping(namespace);
                if (fits) {
                    fits = replace(mapping, changesTo(namespace), writer);
                } else {
                    grow(mapping.collection());
                }
            }
        }
        foundRows = writer.foundRows();
        return fits;
    }

    private boolean replace(LiveMapping mapping, Collection<ChangeEvent> changes, RowWriter writer) {
        CollectionMapping collection = mapping.collection();
        for (ChangeEvent change : changes) {
            writer.begin(collection, DocumentRows.rowId(collection, change.key()));
            DocumentRows.flatten(collection, change, row -> {
                if (!mapping.hasGrown()) {
                    writer.add(row.table(), row.values());
                }
            });
            if (mapping.hasGrown()) {
                return false;
            }
        }
        writer.flush();
        return true;
    }
}
