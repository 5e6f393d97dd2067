package dev.relay.staging;

import dev.relay.postgres.Database;
import java.sql.PreparedStatement;
import java.sql.ResultSet;

/**
 * How far a queue may be read.
 *
 * @param head the last {@code relay_seq} to read
 * @param settled up to here no row can still appear
 */
record Frontier(long head, long settled) {
    /** One process writes a mirror's queue, so all is settled. Reading stops short of a barrier until that is the oldest row, and the retries that were asked for before it are over. Then it stops at the barrier until that has gone. */
    static Frontier ofMirror(Database staging, Registration pipeline, boolean barriers) {
        return staging.jdbc(connection -> {
            try (PreparedStatement select = connection.prepareStatement(
                    """
                    select case when barrier is null then head
                                when barrier = (select min(relay_seq) from %1$s)
                                     and not exists (select from relay.retries r where r.pipeline = s.pipeline and r.head < barrier) then barrier
                                else barrier - 1 end
                    from relay.streams s, (select min(relay_seq) from %1$s where barrier and %2$s) first (barrier)
                    where pipeline = ?
                    """.formatted(pipeline.queue().table().sql(), barriers))) {
                select.setString(1, pipeline.name());
                ResultSet row = select.executeQuery();
                long head = row.next() ? row.getLong(1) : 0;
                return new Frontier(head, head);
            }
        });
    }
}
