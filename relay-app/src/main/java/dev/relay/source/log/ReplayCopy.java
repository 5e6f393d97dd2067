package dev.relay.source.log;

import dev.relay.event.Column;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.staging.Registration;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Callable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyOut;

/**
 * Pipes rows from the primary into the queue, marked as replays.
 *
 * @param passedOver the sinks that are not to get them
 */
record ReplayCopy(Database primary, Connection source, List<String> passedOver) {
    /** {@code rows} is a query's text from FROM on. Returns how many it gave. */
    long copy(Connection target, Registration registration, String rows) throws SQLException {
        String columns = Sql.identifiers(registration.columns().stream()
                .filter(column -> !column.dropped())
                .map(Column::name)
                .toList());
        String done = passedOver.isEmpty() ? "null" : Sql.literal(Sql.array(passedOver.stream()));
        // The values are already as the primary writes them, so the trigger for hand-written rows is spared.
        Sql.execute(target, "set local relay.backfill = on");
        CopyIn in = target.unwrap(PGConnection.class)
                .getCopyAPI()
                .copyIn("copy " + registration.queue().table().sql() + " (" + columns
                        + ", relay_replay, relay_done) from stdin");
        try {
            CopyOut out = fromPrimary(() -> source.unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyOut("copy (select " + columns + ", true, " + done + rows + ") to stdout"));
            for (byte[] row = fromPrimary(out::readFromCopy); row != null; row = fromPrimary(out::readFromCopy)) {
                in.writeToCopy(row, 0, row.length);
            }
            return in.endCopy();
        } finally {
            if (in.isActive()) {
                in.cancelCopy();
            }
        }
    }

    /** So that an error names the right server. */
    private <T> T fromPrimary(Callable<T> read) {
        try {
            return read.call();
        } catch (Exception error) {
            throw primary.failure(error);
        }
    }
}
