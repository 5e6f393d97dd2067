package dev.relay.sink.sql;

import dev.relay.documents.Namespace;
import dev.relay.encoding.DocumentRows;
import dev.relay.event.Change;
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

    private final Session session;

    private final String name;
    private final Fence fence;
    private final Tables tables;
    private boolean sound = true;

    /** The last batch of new documents found none of them in the tables, as in a first copy. */
    private boolean expectsNew;

    SqlSink(Session session, Origin origin, String name, long worker, Consumer<TableName> repair) throws SQLException {
        Records records = new Records(session);
        if (!records.exist()) {
            session.alone(records::create);
        }
        this.session = session;

        this.name = name;
        this.fence = new Fence(session, origin, name, worker);
        this.tables = new Tables(session, fence, origin, repair);
    }

    @Override
    public Optional<String> write(List<Change> events, Rejections rejections) {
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

    private void writeBarrier(Change change) throws SQLException {
        Namespace namespace = DocumentRows.namespace(change.table());
        if (change.op() == Change.Op.INDEXES) {
            tables.prepare(namespace, mapping -> mapping.follow(Documents.indexes(change)));
        } else if (new Records(session).find(namespace).isPresent()) {
            tables.empty(tables.prepare(namespace, mapping -> {}));
        }
    }

    /** The server refuses a document only over a constraint that someone has added. */
    private Optional<String> writeDocuments(List<Change> events, int retries) throws SQLException {
        boolean fresh = events.stream().allMatch(this::isNewToSource);
        Batch.Search search = !fresh ? Batch.Search.ALL : expectsNew ? Batch.Search.NONE : Batch.Search.PARENTS;
        try {
            Batch batch = new Batch(session, fence, tables, events, search);
            batch.write();
            expectsNew = fresh && !batch.foundRows();
            return Optional.empty();
        } catch (SQLException | JdbiException | Session.UncheckedSql thrown) {
            // An error in DDL leaves the schema lock held, and no document is to blame for it.
            Optional<SQLException> error = Session.cause(thrown).filter(unused -> !session.isAlone());
            Optional<String> refusal = error.flatMap(session.server()::refusal);
            expectsNew = false;
            if (refusal.isPresent()) {
                // A batch that was not searched for may only have met its own documents' rows.
                return search == Batch.Search.NONE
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

    private boolean isNewToSource(Change event) {
        return !event.replay() && (event.op() == Change.Op.READ || event.op() == Change.Op.CREATE);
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
        try (Session fresh = new Session(session.server())) {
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
