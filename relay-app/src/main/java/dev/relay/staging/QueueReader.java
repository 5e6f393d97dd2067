package dev.relay.staging;

import dev.relay.event.Event;
import dev.relay.postgres.Database;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;

/** One worker's way through the queue. Reads are for one thread at a time; {@link #record} may run beside them. */
public final class QueueReader implements Ledger {
    /** How many numbers one read may pass over, so that other workers' backlog cannot make it time out. */
    private static final long WINDOW = 1_000_000;

    /** A read that passes over so many numbers and finds nothing is slowing down a huge transaction that is being staged. */
    private static final long FRUITLESS_SPAN = 20_000;

    /** Until that commits, the next read waits this many times as long as the last one took. */
    private static final int REST = 20;

    private static final long LONGEST_REST = Duration.ofSeconds(5).toNanos();

    private final Database staging;
    private final Registration pipeline;
    private final QueueTable queue;
    private final Lease lease;
    private final EventSelect select;
    private final Supplier<Frontier> frontier;

    /** Every row of this worker's lanes up to here has been read, and no other can appear. */
    private long floor;

    private boolean rewound = true;
    private long restsUntil = System.nanoTime();

    public QueueReader(Database staging, Registration pipeline, Lease lease, EventSelect select, boolean barriers) {
        this.staging = staging;
        this.pipeline = pipeline;
        this.queue = pipeline.queue();
        this.lease = lease;
        this.select = select;
        this.frontier = pipeline.isLog()
                ? new Horizon(staging, queue)::frontier
                : () -> Frontier.ofMirror(staging, pipeline, barriers);
    }

    /** Makes the next read start at the oldest row. */
    public void rewind() {
        rewound = true;
    }

    /** The next events of this worker's lanes. Those that {@link #isBehind} is not true of are read again until deleted. */
    public EventSelect.Page read(EventSelect.Limit limit) {
        Frontier now = frontier.get();
        long head = now.head();
        long settled = now.settled();
        if (rewound) {
            floor = beforeOldest(settled);
            rewound = false;
        } else if (settled == floor && System.nanoTime() - restsUntil < 0) {
            return new EventSelect.Page(List.of(), false);
        }
        while (head > floor) {
            long start = System.nanoTime();
            boolean windowed = settled > floor + WINDOW;
            String condition = "relay_seq > " + floor + " and relay_seq <= " + (windowed ? floor + WINDOW : head);
            EventSelect.Page page =
                    select.read(queue.table().sql(), condition + " and " + select.inLanes(lease.lanes()), limit);
            List<Event> events = page.events();
            if (!page.full()) {
                floor = windowed ? Math.max(floor + WINDOW, beforeOldest(settled)) : settled;
            } else if (!events.isEmpty()) {
                floor = Math.min(settled, events.get(events.size() - 1).seq());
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

    /** Whether later reads leave the event out, so that they can start before it is deleted. */
    public boolean isBehind(Event event) {
        return event.seq() <= floor;
    }

    /** Makes the next read return this event, and those after it, again. */
    public void unread(Event event) {
        floor = Math.min(floor, event.seq() - 1);
    }

    @Override
    public void record(Outcome outcome) {
        if (outcome.isRoutine()) {
            // Losing a delete in a crash only repeats events, so it need not wait for the disk.
            staging.jdbc(connection -> delete(connection, "off", outcome.seqs()));
            return;
        }
        lease.whileHeld(handle -> {
            DeadLetters letters = new DeadLetters(staging, pipeline);
            letters.park(handle.getConnection(), outcome.letters());
            letters.supersede(handle, outcome.superseding());
            if (outcome.complete()) {
                delete(handle.getConnection(), "on", outcome.seqs());
            } else {
                markDone(handle.getConnection(), outcome);
            }
        });
    }

    private boolean delete(Connection connection, String synchronousCommit, long[] seqs) throws SQLException {
        try (PreparedStatement delete =
                connection.prepareStatement("""
                select set_config('synchronous_commit', ?, true);
                delete from %s where relay_seq = any (?) and (select relay.is_alive(?))
                """.formatted(queue.table().sql()))) {
            delete.setString(1, synchronousCommit);
            delete.setObject(2, seqs);
            delete.setLong(3, lease.id());
            return delete.execute();
        }
    }

    private void markDone(Connection connection, Outcome outcome) throws SQLException {
        try (PreparedStatement update =
                connection.prepareStatement("""
                update %s set relay_done = array(select distinct unnest(relay_done || done.relay_sinks))
                from (select ?::text[]) done (relay_sinks)
                where relay_seq = any (?) and (relay_done @> done.relay_sinks) is not true
                """.formatted(queue.table().sql()))) {
            update.setObject(1, outcome.doneSinks().toArray(String[]::new));
            update.setObject(2, outcome.seqs());
            update.executeUpdate();
        }
    }
}
