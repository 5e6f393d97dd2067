package dev.relay.faults;

import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** Compares a topic with the rows that the primary committed. Give it each partition's records in their order. */
final class Checker {
    private static final class Account {
        long rows;
        long newestCommitted;
        long newestArrived;
        long lastArrived;
        int partition;
    }

    private final Map<Long, Row> committed = new HashMap<>();
    private final Map<Long, Account> accounts = new HashMap<>();
    private final Map<Long, Long> newestLost = new HashMap<>();
    private final Set<Long> arrived = new HashSet<>();
    private final Tally tally = new Tally();

    /** Throws if an account's versions have a gap, since they would then vouch for no order. */
    Checker(Collection<Row> rows) {
        for (Row row : rows) {
            committed.put(row.id(), row);
            Account account = accounts.computeIfAbsent(row.account(), id -> new Account());
            account.rows++;
            account.newestCommitted = Math.max(account.newestCommitted, row.version());
        }
        accounts.forEach((id, account) -> {
            if (account.rows != account.newestCommitted) {
                throw new IllegalStateException("On the primary, account %d has %d rows but reaches version %d."
                        .formatted(id, account.rows, account.newestCommitted));
            }
        });
    }

    /** An enrichment reads the primary as it is, so it may have seen a commit that a failover then lost. */
    void allowInEnrichment(Row lost) {
        newestLost.merge(lost.account(), lost.version(), Math::max);
    }

    void accept(Arrival arrival) {
        Row row = arrival.row();
        Account account = accounts.get(row.account());
        if (account == null
                || !isFaithful(arrival)
                || arrival.enrichedVersion()
                        > Math.max(account.newestCommitted, newestLost.getOrDefault(row.account(), 0L))) {
            tally.add(Finding.INVENTED, arrival + ", where the primary has " + committed.get(row.id()));
            return;
        }
        if (arrival.enrichedVersion() < row.version()) {
            tally.add(Finding.STALE_ENRICHMENT, arrival);
        }
        if (account.newestArrived == 0) {
            account.partition = arrival.partition();
        }
        if (!arrived.add(row.id())) {
            tally.add(Finding.DUPLICATE, arrival);
        } else if (row.version() < account.newestArrived || arrival.partition() != account.partition) {
            tally.add(
                    Finding.REORDERED,
                    arrival + ", after version " + account.newestArrived + " in partition " + account.partition);
        }
        account.newestArrived = Math.max(account.newestArrived, row.version());
        account.lastArrived = row.version();
    }

    /** Compares a mirror with its source, by key. */
    static void compare(Map<String, String> source, Map<String, String> mirror, Tally tally) {
        source.forEach((id, row) -> {
            if (!row.equals(mirror.get(id))) {
                tally.add(mirror.containsKey(id) ? Finding.STALE_LAST : Finding.LOST, "row " + id);
            }
        });
        mirror.keySet().stream()
                .filter(id -> !source.containsKey(id))
                .forEach(id -> tally.add(Finding.INVENTED, "row " + id));
    }

    private boolean isFaithful(Arrival arrival) {
        Row row = arrival.row();
        return row.equals(committed.get(row.id()))
                && arrival.key().equals(Long.toString(row.account()))
                && arrival.id().equals(Long.toString(row.id()));
    }

    /** Call once, after the last record. */
    Tally finish() {
        committed.values().stream()
                .filter(row -> !arrived.contains(row.id()))
                .forEach(row -> tally.add(Finding.LOST, row));
        accounts.forEach((id, account) -> {
            if (account.lastArrived > 0 && account.lastArrived < account.newestCommitted) {
                tally.add(
                        Finding.STALE_LAST,
                        "account %d ends on version %d of %d"
                                .formatted(id, account.lastArrived, account.newestCommitted));
            }
        });
        return tally;
    }
}
