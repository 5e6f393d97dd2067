package dev.relay.sink.sql;

import dev.relay.documents.Namespace;
import dev.relay.encoding.DocumentRows;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Documents;
import dev.relay.event.Origin;
import dev.relay.postgres.TableName;
import dev.relay.sink.Rejections;
import dev.relay.sink.WatchedSink;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jdbi.v3.core.JdbiException;

/** One worker's session on the mirror. */
final class SqlSink implements WatchedSink.Growing {
    private static final Set<String> DEADLOCKS = Set.of("40001", "40P01");
    private static final int DEADLOCK_RETRIES = 5;

    private final SqlSession session;

    private final String name;
    private final Fence fence;
    private final MirrorTables tables;
    private boolean sound = true;

    /** The last batch of new documents found none of them in the tables, as in a first copy. */
    private boolean expectsNew;

    SqlSink(SqlSession session, Origin origin, String name, long worker, Consumer<TableName> repair)
            throws SQLException {
        Records records = new Records(session);
        if (!records.exist()) {
            session.alone(records::create);
        }
        this.session = session;

        this.name = name;
        this.fence = new Fence(session, origin, name, worker);
        this.tables = new MirrorTables(session, fence, origin, repair);
    }

    @Override
    public Optional<String> write(List<ChangeEvent> events, Rejections rejections) {
        sound = false;
        Optional<String> refusal = session.call(() -> {
            if (!events.get(0).isBarrier()) {
                return writeDocuments(events, DEADLOCK_RETRIES);
            }
            writeBarrier(events.get(0));
            return Optional.empty();
        });
        sound = true;
        return refusal;
    }

    private void writeBarrier(ChangeEvent change) throws SQLException {
        Namespace namespace = DocumentRows.namespace(change.table());
        if (change.op() == ChangeEvent.Op.INDEXES) {
            tables.prepare(namespace, mapping -> mapping.follow(Documents.indexes(change)));
        } else if (new Records(session).find(namespace).isPresent()) {
            tables.empty(tables.prepare(namespace, mapping -> {}));
        }
    }

    /** The server refuses a document only over a constraint that someone has added. */
    private Optional<String> writeDocuments(List<ChangeEvent> events, int retries) throws SQLException {
        boolean fresh = events.stream().allMatch(this::isNewToSource);
        DocumentBatch.Search search = !fresh
                ? DocumentBatch.Search.ALL
                : expectsNew ? DocumentBatch.Search.NONE : DocumentBatch.Search.PARENTS;
        try {
            DocumentBatch batch = new DocumentBatch(session, fence, tables, events, search);
            batch.write();
            expectsNew = fresh && !batch.foundRows();
            return Optional.empty();
        } catch (SQLException | JdbiException | SqlSession.UncheckedSql thrown) {
            // An error in DDL leaves the schema lock held, and no document is to blame for it.
            Optional<SQLException> error = SqlSession.cause(thrown).filter(unused -> !session.isAlone());
            Optional<String> refusal = error.flatMap(session.server()::refusal);
            expectsNew = false;
            if (refusal.isPresent()) {
                // A batch that was not searched for may only have met its own documents' rows.
                return search == DocumentBatch.Search.NONE
                        ? writeDocuments(events, retries)
                        : Optional.of("the SQL server refuses the document: " + refusal.get());
            }
            if (retries > 0
                    && error.map(SQLException::getSQLState)
                            .filter(DEADLOCKS::contains)
                            .isPresent()) {
                return writeDocuments(events, retries - 1);
            }
            throw thrown;
        }
    }

    private boolean isNewToSource(ChangeEvent event) {
        return !event.replay() && (event.op() == ChangeEvent.Op.READ || event.op() == ChangeEvent.Op.CREATE);
    }

    @Override
    public int growth() {
        return tables.preparations();
    }

    /** A failure here does not end the worker's session, and this session never reconnects, so it takes one of its own. */
    @Override
    public void fence(List<Long> workers) {
        fence(workers, name);
    }

    @Override
    public void fenceFormer(long worker, String former) {
        fence(List.of(worker), former);
    }

    private void fence(List<Long> workers, String sink) {
        try (SqlSession fresh = new SqlSession(session.server())) {
            fence.fence(fresh, workers, sink);
        }
    }

    @Override
    public void close() {
        try (session) {
            if (sound) {
                fence.leave();
            }
        } catch (JdbiException unreachable) {
            // The row that is left can stop no one.
        }
    }
}
