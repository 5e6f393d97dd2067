package dev.relay.faults;

import dev.relay.sandbox.TopicReader;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Puts the ledger's topic through the checker at the end of a run. */
final class LedgerAudit {
    /**
     * @param sentAmidFaults the records that were sent before the last fault was healed
     * @param neverHad the records of rows that a failover lost, and that status announced
     */
    record Outcome(long events, long records, long sentAmidFaults, long neverHad, Tally tally) {}

    private final Checker checker;
    private final Map<Row, Boolean> lostInFailover = new HashMap<>();
    private final Map<Long, Row> committed = new HashMap<>();
    private final List<Integer> droppedSpares;
    private final Instant healedAt;
    private final long events;
    private long records;
    private long sentAmidFaults;
    private long neverHad;

    private LedgerAudit(Ledger ledger, List<Failovers.Fork> forks, Instant healedAt) {
        List<Row> rows = ledger.committedRows();
        rows.forEach(row -> committed.put(row.id(), row));
        droppedSpares = ledger.droppedSpares();
        this.healedAt = healedAt;
        events = rows.size();
        checker = new Checker(rows);
        forks.forEach(fork -> fork.lastRows().forEach(row -> lostInFailover.put(row, fork.announced())));
        rows.forEach(lostInFailover::remove);
        lostInFailover.keySet().forEach(checker::allowInEnrichment);
    }

    /** A row that a failover lost counts as invented, unless status announced that such rows were delivered. */
    static Outcome of(TopicReader topic, Ledger ledger, List<Failovers.Fork> forks, Instant healedAt) {
        LedgerAudit audit = new LedgerAudit(ledger, forks, healedAt);
        try (topic) {
            topic.readToEnd(audit::accept);
        }
        return new Outcome(audit.events, audit.records, audit.sentAmidFaults, audit.neverHad, audit.checker.finish());
    }

    private void accept(ConsumerRecord<byte[], byte[]> record) {
        records++;
        sentAmidFaults += record.timestamp() < healedAt.toEpochMilli() ? 1 : 0;
        Arrival arrival = RowJson.arrival(record);
        if (lostInFailover.getOrDefault(arrival.row(), false)) {
            neverHad++;
        } else {
            checker.accept(record.headers().lastHeader("relay_replay") == null ? arrival : withDroppedColumns(arrival));
        }
    }

    /** A backfill cannot send a column that has been dropped since the row was written. */
    private Arrival withDroppedColumns(Arrival replay) {
        Row row = committed.get(replay.row().id());
        return row != null && row.without(droppedSpares).equals(replay.row().without(droppedSpares))
                ? new Arrival(replay.partition(), replay.key(), replay.id(), row, replay.enrichedVersion())
                : replay;
    }
}
