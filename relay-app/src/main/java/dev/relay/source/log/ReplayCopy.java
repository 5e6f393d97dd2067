package dev.relay.source.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.event.Column;
import dev.relay.postgres.Sql;
import dev.relay.staging.NewestEvents;
import dev.relay.staging.Registration;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyOut;

/** Rows on their way into the queue, marked as replays. They wait in memory, so that no lock waits for staging. */
final class ReplayCopy {
    /** The rows need more memory than they may have. */
    static final class TooLarge extends RuntimeException {
        private static final long serialVersionUID = 1;

        /** How many rows did fit. */
        final int rows;

        private TooLarge(int rows) {
            this.rows = rows;
        }
    }

    private final Registration registration;
    private final String columns;
    private final List<String> passedOver;
    private final long maxBytes;
    private final List<byte[]> rows = new ArrayList<>();
    private final List<String> ranks = new ArrayList<>();
    private long bytes;

    /** {@code passedOver} are the sinks that are not to get the rows. */
    ReplayCopy(Registration registration, List<String> passedOver, long maxBytes) {
        this.registration = registration;
        this.columns = Sql.identifiers(registration.columns().stream()
                .filter(column -> !column.dropped())
                .map(Column::name)
                .toList());
        this.passedOver = passedOver;
        this.maxBytes = maxBytes;
    }

    /** {@code query} is a query's text from FROM on, and {@code rank} is from {@link RowRank}. Returns how many rows it gave. */
    long read(Connection primary, String query, @Nullable String rank) throws SQLException {
        String done = passedOver.isEmpty() ? "null" : Sql.arrayLiteral(passedOver);
        CopyOut out = primary.unwrap(PGConnection.class)
                .getCopyAPI()
                .copyOut("copy (select " + (rank == null ? "" : rank + ", ") + columns + ", true, " + done + query
                        + ") to stdout");
        for (byte[] row = out.readFromCopy(); row != null; row = out.readFromCopy()) {
            bytes += row.length;
            if (bytes > maxBytes) {
                throw new TooLarge(rows.size());
            }
            rows.add(rank == null ? row : takeRank(row));
        }
        return out.getHandledRowCount();
    }

    private byte[] takeRank(byte[] row) {
        int tab = 0;
        while (row[tab] != '\t') {
            tab++;
        }
        ranks.add(new String(row, 0, tab, UTF_8));
        return Arrays.copyOfRange(row, tab + 1, row.length);
    }

    long bytes() {
        return bytes;
    }

    /** Like {@link #write}, and leaves each of the rows' keys on its newest event. */
    void writeInOrder(Connection staging, long head, NewestEvents newest) throws SQLException {
        write(staging);
        if (!rows.isEmpty()) {
            newest.queueBehindChunk(staging, head, ranks, passedOver);
        }
    }

    void write(Connection staging) throws SQLException {
        // The values are already as the primary writes them, so the trigger for hand-written rows is spared.
        Sql.execute(staging, "set local relay.backfill = on");
        CopyIn in = staging.unwrap(PGConnection.class)
                .getCopyAPI()
                .copyIn("copy " + registration.queueSql() + " (" + columns + ", relay_replay, relay_done) from stdin");
        try {
            for (byte[] row : rows) {
                in.writeToCopy(row, 0, row.length);
            }
            in.endCopy();
        } finally {
            if (in.isActive()) {
                in.cancelCopy();
            }
        }
    }
}
