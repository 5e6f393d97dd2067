package dev.relay.sink.sql;

import dev.relay.event.Origin;
import dev.relay.failure.Failure;
import java.sql.SQLException;
import java.util.List;

/**
 * A worker's right to write: a row of {@code relay_mirror.workers}, which each of its transactions holds. A successor
 * deletes the row, after ending the session that could keep it waiting.
 */
final class Fence {
    private final SqlSession session;

    private final long own;

    Fence(SqlSession session, Origin origin, String sinkName, long worker) throws SQLException {
        this.session = session;

        this.own = id(worker, sinkName);
        // A worker that reopens the sink during an outage has the same id as before.
        stop(session, List.of(own));
        session.server().announce(session.handle(), own);
        // Workers from before a teardown are unknown to staging, so no one else would fence them.
        List<Long> former = session.handle()
                .select("""
                select id from relay_mirror.workers where capture = ? and generation <> ?
                """, origin.capture(), origin.generation())
                .mapTo(long.class)
                .list();
        stop(session, former);
        session.handle().execute("""
                insert into relay_mirror.workers (id, capture, generation) values (?, ?, ?)
                """, own, origin.capture(), origin.generation());
    }

    /** Two sinks of one worker may share a server. */
    private static long id(long worker, String sink) {
        return worker ^ Integer.toUnsignedLong(sink.hashCode());
    }

    /** Throws if this worker has been fenced. Otherwise it cannot be until the transaction ends. */
    void hold() {
        if (session.handle()
                .select(
                        "select id from relay_mirror.workers where id = ? "
                                + session.server().shareLock(),
                        own)
                .mapTo(long.class)
                .findOne()
                .isEmpty()) {
            throw Failure.unavailable(session.server() + " has fenced this worker, since another took over from it.");
        }
    }

    void fence(SqlSession through, List<Long> workers, String sink) {
        through.call(() ->
                stop(through, workers.stream().map(worker -> id(worker, sink)).toList()));
    }

    private static boolean stop(SqlSession through, List<Long> ids) throws SQLException {
        for (long id : ids) {
            through.server().endSession(through.handle(), id);
            delete(through, id);
        }
        return true;
    }

    void leave() {
        delete(session, own);
    }

    private static void delete(SqlSession through, long id) {
        through.handle().execute("delete from relay_mirror.workers where id = ?", id);
    }
}
