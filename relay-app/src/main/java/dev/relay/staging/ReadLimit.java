package dev.relay.staging;

import java.util.List;

/**
 * How far a queue may be read.
 *
 * @param head the last {@code relay_seq} to read
 * @param settled up to here no row can still appear
 */
record ReadLimit(long head, long settled) {
    /**
     * One process writes a mirror's queue, so no row commits late. A barrier, such as a truncate, is read only once the
     * sink has all earlier rows and the earlier retries are over. Later rows are read only once the sink has the barrier.
     */
    static ReadLimit ofMirror(SinkRecord sink, boolean barriers) {
        String sql = """
                with own as materialized (select *, relay.checkpoint(pipeline, sink) from (select ?::text, ?::text) given (pipeline, sink))
                select case when barrier is null then head
                            when barrier = (select min(relay_seq) from %1$s where relay_seq > own.checkpoint)
                                 and not exists (select from relay.retries r where (r.pipeline, r.sink) = (own.pipeline, own.sink) and r.head < barrier)
                            then barrier else barrier - 1 end
                from own join relay.streams using (pipeline),
                     lateral (select min(relay_seq) from %1$s where barrier and %2$s and relay_seq > own.checkpoint) first (barrier)
                """.formatted(sink.pipeline().queueSql(), barriers);
        List<Long> head =
                sink.staging().rows(sql, row -> row.getLong(1), sink.pipeline().name(), sink.name());
        return head.isEmpty() ? new ReadLimit(0, 0) : new ReadLimit(head.get(0), head.get(0));
    }
}
