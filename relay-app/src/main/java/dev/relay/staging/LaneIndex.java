package dev.relay.staging;

import dev.relay.failure.Failure;
import dev.relay.postgres.Sql;
import java.util.List;

/**
 * Spares the workers of a large fleet from passing over each other's rows in a backlog. The first worker to reach a block
 * of the queue lists each lane's rows in {@code relay.lane_index}, and all of them then fetch only their own.
 */
final class LaneIndex {
    private static final long BLOCK_SIZE = 65_536;

    /** With more lanes to a worker, and so fewer than eight workers, listing the rows costs about what it saves. */
    private static final int MAX_LANES = 8;

    private final SinkRecord sink;
    private final EventSelect select;
    private final String key;
    private long listedEnd;

    LaneIndex(SinkRecord sink, EventSelect select) {
        this.sink = sink;
        this.select = select;
        this.key = Sql.literal(sink.pipeline().name()) + ", " + Sql.literal(sink.name());
    }

    /** The last {@code relay_seq} of the block that comes after {@code floor}. */
    static long blockEnd(long floor) {
        return (floor / BLOCK_SIZE + 1) * BLOCK_SIZE;
    }

    /** Whether these lanes should be read through the index, which is then made to cover the block. No row may still appear in it. */
    boolean covers(long end, long lanes) {
        if (Long.bitCount(lanes) > MAX_LANES) {
            return false;
        }
        try {
            if (end != listedEnd) {
                sink.staging().execute(listSql(end));
                listedEnd = end;
            }
            return true;
        } catch (Failure cannotWrite) {
            // Workers must drain a full disk, and can do so without the index.
            return false;
        }
    }

    private String listSql(long end) {
        String queue = sink.pipeline().queueSql();
        String rows = select.underEveryName(queue, List.of());
        long revision = sink.pipeline().revision();
        return """
                select pg_advisory_xact_lock(hashtext(concat('relay.lane_index', %1$s)), (%3$d / %4$d)::int);
                with listed as (
                    insert into relay.lane_index (pipeline, sink, revision, block_end, lane, seqs)
                    select %1$s, %2$d, %3$d, lane, array_agg(relay_seq)
                    from (select relay_seq, %5$s as lane from %6$s where relay_seq > %3$d - %4$d and relay_seq <= %3$d) block
                    where not exists (select from relay.lane_index where (pipeline, sink, revision, block_end) = (%1$s, %2$d, %3$d))
                    group by lane returning 1)
                delete from relay.lane_index where (pipeline, sink) = (%1$s) and exists (select from listed)
                    and block_end < (select min(relay_seq) from %7$s where relay_seq > %8$s)
                """.formatted(key, revision, end, BLOCK_SIZE, select.lane(), rows, queue, sink.checkpointSql());
    }

    /** SQL that is true of these lanes' rows from after {@code floor} to the end of its block. */
    String rowsAfter(long floor, long lanes) {
        return """
                relay_seq = any (array(
                    select seq from relay.lane_index, unnest(seqs) seq
                    where (pipeline, sink, revision, block_end) = (%s, %d, %d) and (1::int8 << lane) & '%d'::int8 <> 0 and seq > %d))
                """.formatted(key, sink.pipeline().revision(), blockEnd(floor), lanes, floor);
    }
}
