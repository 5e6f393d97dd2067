package dev.relay.sink.sql;

import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.postgres.TableName;
import dev.relay.sink.DuplicateRetries;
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
    private static final String CONFLICT = "the SQL server refuses the row beside its others: ";

    private final SqlSession session;

    private final String name;
    private final Fence fence;
    private final BatchWriter documents;
    private final BatchWriter rows;
    private final DuplicateRetries conflicts = new DuplicateRetries();
    private boolean sound = true;

    SqlSink(SqlSession session, SqlSinkConfig config, EventStream stream, long worker, Consumer<TableName> repair)
            throws SQLException {
        session.server().refuseSource(session.handle(), stream.origin().capture());
        Records records = new Records(session);
        if (!records.exist()) {
            session.alone(records::create);
        }
        this.session = session;

        this.name = config.name();
        this.fence = new Fence(session, stream.origin(), name, worker);
        this.documents = new DocumentWriter(session, fence, new MirrorTables(session, fence, stream.origin(), repair));
        this.rows = new TableWriter(session, fence, new TableKeeper(session, config, stream), repair);
    }

    @Override
    public Optional<String> write(List<ChangeEvent> events, Rejections rejections) {
        sound = false;
        Optional<String> refusal = session.call(() -> write(events, rejections, DEADLOCK_RETRIES));
        sound = true;
        return refusal;
    }

    private Optional<String> write(List<ChangeEvent> events, Rejections rejections, int retries) throws SQLException {
        ChangeEvent first = events.get(0);
        BatchWriter writer = first.schema().isCollection() ? documents : rows;
        try {
            writer.write(events, rejections);
            return Optional.empty();
        } catch (SQLException | JdbiException | SqlSession.UncheckedSql thrown) {
            // An error in DDL leaves the schema lock held, and no event is to blame for it.
            SQLException error = SqlSession.cause(thrown).orElse(null);
            if (error == null || session.isAlone() || !session.isOpen()) {
                throw thrown;
            }
            Optional<String> refusal = session.server().refusal(error);
            if (writer.withdrawGuess(refusal.isPresent())) {
                return write(events, rejections, retries);
            }
            // Later rows must not land beside those that a truncate has failed to delete.
            if (refusal.isPresent() && (!first.isBarrier() || first.isMove())) {
                return Optional.of(reason(first, error) + refusal.get());
            }
            if (retries > 0 && DEADLOCKS.contains(String.valueOf(error.getSQLState()))) {
                return write(events, rejections, retries - 1);
            }
            throw thrown;
        }
    }

    private String reason(ChangeEvent event, SQLException error) {
        if (event.schema().isCollection()) {
            return "the SQL server refuses the document: ";
        }
        return !event.schema().isLog() && session.server().isConflict(error)
                ? CONFLICT
                : "the SQL server refuses the row: ";
    }

    @Override
    public void review() {
        conflicts.nextRound();
    }

    @Override
    public boolean isMended(String reason) {
        return reason.startsWith(CONFLICT) && conflicts.isDue();
    }

    @Override
    public int growth() {
        return documents.growth() + rows.growth();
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
