package dev.relay.sink.sql;

import dev.relay.documents.Namespace;
import dev.relay.event.Change;
import dev.relay.event.ChangeShape;
import dev.relay.event.Documents;
import dev.relay.event.Event;
import dev.relay.postgres.TableName;
import dev.relay.sink.Rejections;
import dev.relay.sink.WatchedSink;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jdbi.v3.core.JdbiException;

/** One worker's session on the mirror. */
final class SqlSink implements WatchedSink.Growing {
    private static final Set<String> DEADLOCKS = Set.of("40001", "40P01");
    private static final int DEADLOCK_RETRIES = 5;

    private final Session session;
    private final ChangeShape shape;
    private final String name;
    private final Fence fence;
    private final Tables tables;
    private boolean sound = true;

    /** The last batch of new documents found none of them in the tables, as in a first copy. */
    private boolean expectsNew;

    SqlSink(Session session, ChangeShape shape, String name, long worker, Consumer<TableName> repair)
            throws SQLException {
        Records records = new Records(session);
        if (!records.exist()) {
            session.alone(records::create);
        }
        this.session = session;
        this.shape = shape;
        this.name = name;
        this.fence = new Fence(session, shape.origin(), name, worker);
        this.tables = new Tables(session, fence, shape.origin(), repair);
    }

    @Override
    public Map<Event, String> write(List<Event> events) {
        sound = false;
        Map<Event, String> rejected = session.call(() -> {
            Rejections rejections = new Rejections(shape);
            int from = 0;
            for (int at = 0; at < events.size(); at++) {
                if (shape.isBarrier(events.get(at))) {
                    writeDocuments(events.subList(from, at), rejections, DEADLOCK_RETRIES);
                    writeBarrier(shape.change(events.get(at)));
                    from = at + 1;
                }
            }
            writeDocuments(events.subList(from, events.size()), rejections, DEADLOCK_RETRIES);
            return rejections.reasons();
        });
        sound = true;
        return rejected;
    }

    private void writeBarrier(Change change) throws SQLException {
        Namespace namespace = Changes.namespace(change.table());
        if (change.op() == Change.Op.INDEXES) {
            tables.prepare(namespace, mapping -> mapping.follow(Documents.indexes(change)));
        } else if (new Records(session).find(namespace).isPresent()) {
            tables.empty(tables.prepare(namespace, mapping -> {}));
        }
    }

    /** The server refuses a document only over a constraint that someone has added. Halving the batch finds which. */
    private void writeDocuments(List<Event> all, Rejections rejections, int retries) throws SQLException {
        List<Event> events =
                all.stream().filter(event -> !rejections.stops(event)).toList();
        if (events.isEmpty()) {
            return;
        }
        boolean fresh = events.stream().allMatch(this::isNewToSource);
        Batch.Search search = !fresh ? Batch.Search.ALL : expectsNew ? Batch.Search.NONE : Batch.Search.PARENTS;
        try {
            Batch batch = new Batch(session, fence, tables, shape, events, search);
            batch.write();
            expectsNew = fresh && !batch.foundRows();
        } catch (SQLException | JdbiException | Session.UncheckedSql thrown) {
            // An error in DDL leaves the schema lock held, and no document is to blame for it.
            Optional<SQLException> error = Session.cause(thrown).filter(unused -> !session.isAlone());
            Optional<String> refusal = error.flatMap(session.server()::refusal);
            expectsNew = false;
            if (refusal.isPresent() && search == Batch.Search.NONE) {
                writeDocuments(events, rejections, retries);
            } else if (refusal.isPresent() && events.size() == 1) {
                rejections.add(events.get(0), "the SQL server refuses the document: " + refusal.get());
            } else if (refusal.isPresent()) {
                writeDocuments(events.subList(0, events.size() / 2), rejections, retries);
                writeDocuments(events.subList(events.size() / 2, events.size()), rejections, retries);
            } else if (retries > 0
                    && error.map(SQLException::getSQLState)
                            .filter(DEADLOCKS::contains)
                            .isPresent()) {
                writeDocuments(events, rejections, retries - 1);
            } else {
                throw thrown;
            }
        }
    }

    private boolean isNewToSource(Event event) {
        return !event.replay() && (shape.op(event) == Change.Op.READ || shape.op(event) == Change.Op.CREATE);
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
