package dev.relay.benchmark;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Rows that are written once and drained many times. Every run has a slot of its own, made before the rows, so all
 * decode the same WAL. Contenders take turns, so that a machine that slows down over time favours none.
 */
final class Backlog {
    /** The rows as loaded; {@code lastLsn} lies inside the last transaction. */
    record Rows(int count, String lastLsn) {}

    /** One run, whose capture is already set up. It cleans up after itself. */
    interface Trial {
        Drain run(Rows rows);
    }

    private record Entry(Function<Outbox, Trial> setUp, List<Trial> trials, List<Drain> results) {}

    private final Rig rig;
    private final int size;
    private final int transactionSize;
    private final Map<String, Entry> entries = new LinkedHashMap<>();
    private boolean drained;

    Backlog(Rig rig, int size, int transactionSize) {
        this.rig = rig;
        this.size = size;
        this.transactionSize = transactionSize;
    }

    /**
     * Asking for any contender's results runs them all. Entries with the same contender and work share their runs.
     * A contender that the user left out has none.
     */
    Supplier<Results<Drain>> enter(Contender contender, String work, Function<Outbox, Trial> setUp) {
        if (!rig.includes(contender)) {
            return () -> new Results<>(contender, List.of());
        }
        Entry entry = entries.computeIfAbsent(
                contender.title() + ", " + work, label -> new Entry(setUp, new ArrayList<>(), new ArrayList<>()));
        return () -> {
            if (!drained) {
                drained = true;
                drain();
            }
            return new Results<>(contender, entry.results());
        };
    }

    private void drain() {
        Outbox outbox = rig.newOutbox();
        for (int run = 0; run < rig.runs; run++) {
            entries.values().forEach(entry -> entry.trials().add(entry.setUp().apply(outbox)));
        }
        Report.progress("Writing %,d rows in transactions of %d".formatted(size, transactionSize));
        Rows rows = new Rows(size, outbox.load(size, transactionSize));
        rig.servers.checkpoint();
        for (int run = 0; run < rig.runs; run++) {
            for (Map.Entry<String, Entry> labelled : entries.entrySet()) {
                Drain drain = labelled.getValue().trials().get(run).run(rows);
                labelled.getValue().results().add(drain);
                Report.progress("Run %d, %s: %,.0f events/s".formatted(run + 1, labelled.getKey(), drain.rate()));
            }
        }
        outbox.close();
    }
}
