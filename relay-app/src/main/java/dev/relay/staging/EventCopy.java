package dev.relay.staging;

import dev.relay.event.Column;
import dev.relay.event.QueueFormat;
import dev.relay.event.StagedRow;
import dev.relay.postgres.Sql;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/**
 * Fetches events with binary COPY. That hands over a row at a time, so memory is bounded by bytes however large the
 * rows turn out to be, and it plans each query afresh.
 */
final class EventCopy {
    /** A larger row goes to the dead letters, and a larger value is not even fetched. */
    private static final int MAX_ROW_BYTES = 32 << 20;

    private static final int HEADER_BYTES = 19;

    /** A fetched row, whether the sink wants it, and why it cannot be sent, if that is known already. */
    record Fetched(StagedRow row, boolean wanted, @Nullable String rejection) {}

    private final QueueFormat format;
    private final String sizeAndValues;

    EventCopy(QueueFormat format) {
        this.format = format;
        StringBuilder size = new StringBuilder("0::int8");
        StringBuilder values = new StringBuilder();
        for (int index = 0; index < format.columns().size(); index++) {
            Column column = format.columns().get(index);
            String value = Sql.identifier(column.name()) + "::text";
            if (!format.isFetched(index)) {
                values.append(", null::text");
            } else if (column.stagedAs().equals("text")) {
                size.append(" + coalesce(octet_length(%s), 0)".formatted(value));
                values.append(", case when octet_length(%1$s) <= %2$d then %1$s end".formatted(value, MAX_ROW_BYTES));
            } else {
                values.append(", ").append(value);
            }
        }
        this.sizeAndValues = size.toString() + values;
    }

    /**
     * Adds rows to a list, which keeps those read before an error.
     *
     * @param wanted SQL for whether the sink wants a row
     * @return whether rows were left out to keep within the limit's bytes
     */
    boolean copy(Connection connection, String wanted, String fromWhere, EventSelect.Limit limit, List<Fetched> rows)
            throws SQLException {
        CopyOut copy = connection
                .unwrap(PGConnection.class)
                .getCopyAPI()
                .copyOut(
                        "copy (select relay_seq, relay_replay is true, %s, %s%s order by relay_seq limit %d) to stdout (format binary)"
                                .formatted(wanted, sizeAndValues, fromWhere, limit.rows()));
        long bytes = 0;
        boolean overflowed = false;
        int skip = HEADER_BYTES;
        for (byte[] message = copy.readFromCopy(); message != null; message = copy.readFromCopy()) {
            ByteBuffer row = ByteBuffer.wrap(message).position(skip);
            skip = 0;
            if (row.getShort() < 0) {
                continue;
            }
            bytes += message.length;
            overflowed |= bytes > limit.bytes() && !rows.isEmpty();
            if (!overflowed) {
                rows.add(decode(row, message));
            }
        }
        return overflowed;
    }

    /** Each field is a length and its bytes. */
    private Fetched decode(ByteBuffer row, byte[] message) {
        long seq = bigint(row);
        row.getInt();
        boolean replay = row.get() != 0;
        row.getInt();
        boolean wanted = row.get() != 0;
        long size = bigint(row);
        int[] bounds = new int[2 * format.columns().size()];
        for (int index = 0; index < bounds.length; index += 2) {
            int length = row.getInt();
            bounds[index] = length < 0 ? -1 : row.position();
            bounds[index + 1] =
                    row.position(row.position() + Math.max(0, length)).position();
        }
        return new Fetched(
                new StagedRow(seq, replay, message, bounds),
                wanted,
                size <= MAX_ROW_BYTES
                        ? null
                        : "the row is " + size + " bytes as text, over Relay's limit of " + MAX_ROW_BYTES
                                + ". Shorten it in relay.dead_letters, or leave the column out");
    }

    private static long bigint(ByteBuffer row) {
        row.getInt();
        return row.getLong();
    }
}
