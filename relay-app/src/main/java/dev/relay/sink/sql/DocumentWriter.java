package dev.relay.sink.sql;

import dev.relay.documents.Namespace;
import dev.relay.encoding.DocumentRows;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Documents;
import dev.relay.sink.Rejections;
import java.sql.SQLException;
import java.util.List;

/** Writes MongoDB's documents as the rows of their tables. */
final class DocumentWriter implements BatchWriter {
    private final SqlSession session;
    private final Fence fence;
    private final MirrorTables tables;

    /** The last batch of new documents found none of them in the tables, as in a first copy. */
    private boolean expectsNew;

    private DocumentBatch.Search search = DocumentBatch.Search.ALL;

    DocumentWriter(SqlSession session, Fence fence, MirrorTables tables) {
        this.session = session;
        this.fence = fence;
        this.tables = tables;
    }

    @Override
    public void write(List<ChangeEvent> events, Rejections rejections) throws SQLException {
        boolean fresh = events.stream().allMatch(this::isNewToSource);
        search = !fresh
                ? DocumentBatch.Search.ALL
                : expectsNew ? DocumentBatch.Search.NONE : DocumentBatch.Search.PARENTS;
        if (events.get(0).isBarrier()) {
            writeBarrier(events.get(0));
            return;
        }
        DocumentBatch batch = new DocumentBatch(session, fence, tables, events, search);
        batch.write();
        expectsNew = fresh && !batch.foundRows();
    }

    private void writeBarrier(ChangeEvent change) throws SQLException {
        Namespace namespace = DocumentRows.namespace(change.table());
        if (change.op() == ChangeEvent.Op.INDEXES) {
            tables.prepare(namespace, mapping -> mapping.follow(Documents.indexes(change)));
        } else if (new Records(session).find(namespace).isPresent()) {
            tables.empty(tables.prepare(namespace, mapping -> {}));
        }
    }

    private boolean isNewToSource(ChangeEvent event) {
        return !event.replay() && (event.op() == ChangeEvent.Op.READ || event.op() == ChangeEvent.Op.CREATE);
    }

    /** A batch that was not searched for may only have met its own documents' rows. */
    @Override
    public boolean withdrawGuess(boolean refused) {
        expectsNew = false;
        return refused && search == DocumentBatch.Search.NONE;
    }

    @Override
    public int growth() {
        return tables.preparations();
    }
}
