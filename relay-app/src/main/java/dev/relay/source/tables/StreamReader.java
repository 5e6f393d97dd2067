package dev.relay.source.tables;

import static java.util.Objects.requireNonNull;

import dev.relay.event.ChangeEvent;
import dev.relay.failure.Interval;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.Lsn;
import dev.relay.source.slot.Message;
import dev.relay.staging.CaptureWriter;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Stages the slot's transactions, several to a commit, and confirms them to the primary once they are durable. */
final class StreamReader implements AutoCloseable {
    private static final long STEP_NANOS = Duration.ofMillis(100).toNanos();
    private static final long LONGEST_STEP_NANOS = Duration.ofSeconds(1).toNanos();
    private static final long SHORTEST_PAUSE = Duration.ofMillis(1).toNanos();
    private static final long LONGEST_PAUSE = Duration.ofMillis(50).toNanos();

    /** Each commit waits for the disk, so under load changes gather for a time that grows with the size of the last commit. */
    private static final long LINGER_PER_CHANGE_NANOS = 50_000;

    private final Wal wal;
    private final CaptureWriter captureWriter;
    private final RowStager stager;
    private final StreamedTables tables;
    private final boolean sharesWal;
    private final Interval idleAdvance = new Interval(Duration.ofMillis(200));

    private ChangeEvent.@Nullable Commit open;
    private long position;
    private long confirmed;
    private long changes;
    private long lastChanges;
    private long lastCommit;
    private long lastMessage = System.nanoTime();

    /** Where staging {@code sharesWal} with the primary, storing a position moves the WAL on, so an idle one is only confirmed. */
    StreamReader(TableWatch watch, CaptureWriter captureWriter, boolean sharesWal) {
        this.position =
                Optional.ofNullable(captureWriter.position()).map(Lsn::parse).orElse(0L);
        this.wal = Wal.open(watch.catalog().primary(), watch.formats().encoding(), captureWriter.pipeline(), position);
        this.captureWriter = captureWriter;
        this.stager = new RowStager(watch, captureWriter);
        this.tables = new StreamedTables(watch);
        this.sharesWal = sharesWal;
    }

    /** Whether the capture writer holds nothing uncommitted. */
    boolean isSettled() {
        return open == null && changes == 0;
    }

    /** Reads for a moment. Returns true, with all committed, on reaching a limit: the first transaction from there on is not staged. */
    boolean step(long limit) {
        long start = System.nanoTime();
        // A step runs on to the end of a transaction, unless that is long in coming.
        for (long now = start;
                now - start < (open == null ? STEP_NANOS : LONGEST_STEP_NANOS);
                now = System.nanoTime()) {
            Message message = wal.next();
            if (message instanceof Message.Begin begin && begin.commit().lsn() >= limit) {
                commit(limit);
                return true;
            } else if (message != null) {
                lastMessage = now;
                apply(message);
            } else if (open == null && wal.reached() >= limit) {
                commit(limit);
                return true;
            } else {
                pause(now);
            }
        }
        if (open == null && changes > 0) {
            commit(position);
        }
        captureWriter.keepAlive();
        return false;
    }

    private void pause(long now) {
        if (open == null
                && changes > 0
                && now - lastCommit >= Math.min(STEP_NANOS, lastChanges * LINGER_PER_CHANGE_NANOS)) {
            commit(position);
            return;
        }
        if (isSettled() && wal.reached() > confirmed && idleAdvance.due()) {
            commit(wal.reached());
        }
        LockSupport.parkNanos(Math.max(SHORTEST_PAUSE, Math.min((now - lastMessage) / 256, LONGEST_PAUSE)));
    }

    private void apply(Message message) {
        if (message instanceof Message.Row row) {
            stage(row, requireNonNull(open));
            // Even a row that is dropped may have asked for a snapshot, and that request must be committed.
            changes++;
        } else if (message instanceof Message.Begin begin) {
            open = begin.commit();
        } else if (message instanceof Message.Commit commit) {
            open = null;
            position = commit.endLsn();
        } else if (message instanceof Message.Relation relation) {
            tables.add(relation);
        } else if (message instanceof Message.Truncate truncate) {
            truncate(truncate.relations(), requireNonNull(open));
            changes++;
        }
    }

    private void stage(Message.Row row, ChangeEvent.Commit commit) {
        StreamedTables.Table table = tables.ofRow(row.relation(), commit);
        if (table.taken()) {
            stager.add(table, row, commit);
        }
    }

    private void truncate(List<Long> oids, ChangeEvent.Commit commit) {
        // The partitions of one table may be named one by one.
        Set<TableName> emptied = new HashSet<>();
        for (long oid : oids) {
            StreamedTables.Table table = tables.of(oid, commit);
            if (table.taken() && emptied.add(table.format().schema().table())) {
                stager.truncate(table.format(), commit);
                tables.truncated(oid, oids, commit);
            }
        }
    }

    private void commit(long reached) {
        position = Math.max(position, reached);
        if (changes > 0 || !sharesWal) {
            stager.flush();
            captureWriter.commit(Lsn.text(position));
        }
        wal.confirm(position);
        confirmed = position;
        lastChanges = changes;
        lastCommit = System.nanoTime();
        changes = 0;
    }

    @Override
    public void close() {
        wal.close();
    }
}
