package dev.relay.staging;

import dev.relay.event.PendingEvent;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.time.Duration;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Reads one worker's lanes of the queue in order, and remembers how far it has come. One thread at a time. */
public final class QueueReader {
    /** The widest range of {@code relay_seq} that one read scans, so that other lanes' backlog cannot time it out. */
    private static final long WINDOW = 1_000_000;

    /** An empty read over so many uncommitted rows means that a huge transaction is being staged, and slows it down. */
    private static final long FRUITLESS_SPAN = 20_000;

    /** Until that commits, the next read waits this many times as long as the last one took. */
    private static final int REST = 20;

    private static final long LONGEST_REST = Duration.ofSeconds(5).toNanos();

    private final Database staging;
    private final SinkRecord sink;
    private final QueueTable queue;
    private final Lease lease;
    private final EventSelect select;
    private final LaneIndex index;
    private final Supplier<ReadLimit> readLimit;
    private final String notDone;

    /** Keeps a read that has waited for ALTER TABLE from finding no rows, and the checkpoint from passing them. */
    private final String visible;

    /** Every row of this worker's lanes up to here has been read, and no other can appear. */
    private long floor;

    /** Rows up to here are read again without the lane index, which lacks any that an operator has put behind the reader. */
    private long reached;

    /** Each lane's checkpoint at the last rewind. */
    private long[] checkpoints = new long[0];

    private long highestCheckpoint;
    private boolean rewound = true;
    private long restsUntil = System.nanoTime();

    public QueueReader(SinkRecord sink, Lease lease, EventSelect select, boolean barriers) {
        boolean shared = sink.all().size() > 1;
        this.staging = sink.staging();
        this.sink = sink;
        this.queue = sink.pipeline().queue();
        this.lease = lease;
        this.select = select;
        this.index = new LaneIndex(sink, select);
        this.readLimit = sink.pipeline().isLog()
                ? new CommitWatermark(staging, queue, shared)::readLimit
                : () -> ReadLimit.ofMirror(sink, barriers);
        this.visible = "relay.require_visible(" + Sql.literal(queue.table().sql()) + ") and ";
        // A pipeline's only sink also reads the rows that are marked as done, because it has to delete them.
        this.notDone = shared ? " and (" + Sql.literal(sink.name()) + " = any (relay_done)) is not true" : "";
    }

    /** Makes the next read start at the oldest row that the sink lacks. */
    public void rewind() {
        rewound = true;
    }

    /** The next events of this worker's lanes. Those that {@link #isBehind} is not true of are read again until acknowledged. */
    public EventSelect.Page read(EventSelect.Limit limit) {
        ReadLimit now = readLimit.get();
        long head = now.head();
        long settled = now.settled();
        if (rewound) {
            checkpoints = sink.checkpoints();
            LongSummaryStatistics own = IntStream.range(0, Lease.LANES)
                    .filter(lane -> (lease.lanes() >>> lane & 1) != 0)
                    .mapToLong(lane -> checkpoints[lane])
                    .summaryStatistics();
            highestCheckpoint = own.getMax();
            reached = Math.max(reached, floor);
            floor = Math.max(own.getMin(), beforeOldest(settled));
            rewound = false;
        } else if (settled <= floor && System.nanoTime() - restsUntil < 0) {
            return new EventSelect.Page(List.of(), false);
        }
        while (head > floor) {
            long start = System.nanoTime();
            long blockEnd = LaneIndex.blockEnd(floor);
            boolean indexed = floor >= reached && blockEnd <= settled && index.covers(blockEnd, lease.lanes());
            boolean windowed = indexed || settled > floor + WINDOW;
            long to = indexed ? blockEnd : windowed ? floor + WINDOW : head;
            String condition = indexed
                    ? index.rowsAfter(floor, lease.lanes())
                    : "relay_seq > " + floor + " and relay_seq <= " + to + " and " + select.inLanes(lease.lanes());
            EventSelect.Page page = select.read(
                    queue.table().sql(),
                    visible
                            + condition
                            + notDone
                            + (floor < highestCheckpoint ? " and " + select.after(checkpoints) : ""),
                    limit);
            List<PendingEvent> events = page.events();
            if (!page.full()) {
                floor = windowed
                        ? Math.max(to, events.isEmpty() ? beforeOldest(settled) : 0)
                        : Math.max(floor, settled);
            } else if (!events.isEmpty()) {
                floor = Math.max(
                        floor, Math.min(settled, events.get(events.size() - 1).seq()));
            }
            long end = System.nanoTime();
            boolean fruitless = events.isEmpty() && head - settled > FRUITLESS_SPAN;
            restsUntil = fruitless ? end + Math.min(LONGEST_REST, REST * (end - start)) : end;
            if (!windowed || !events.isEmpty()) {
                return new EventSelect.Page(events, page.full() || windowed);
            }
        }
        return new EventSelect.Page(List.of(), false);
    }

    private long beforeOldest(long settled) {
        return Math.min(settled, queue.oldest(staging) - 1);
    }

    /** The {@code relay_seq} up to which every row of this worker's lanes has been read. */
    public long floor() {
        return floor;
    }

    /** Whether later reads leave the event out, so that they can start before it is acknowledged. */
    public boolean isBehind(PendingEvent event) {
        return event.seq() <= floor;
    }

    /** Makes the next read return this event, and those after it, again. */
    public void unread(PendingEvent event) {
        floor = Math.min(floor, event.seq() - 1);
    }
}
