package dev.relay.source.tables;

import static java.util.Objects.requireNonNull;

import dev.relay.enrich.TransactionWait;
import dev.relay.event.ChangeEvent;
import dev.relay.postgres.Database;
import dev.relay.source.slot.Message;
import dev.relay.source.slot.Tuple;
import dev.relay.source.tables.RowEvaluator.Outcome;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Holds back the stream's rows whose rules need the primary, so that it is asked about many at once. All that follow
 * such a row are held too, which keeps their order.
 */
final class HeldRows {
    private static final int MAX_ROWS = 2_000;
    private static final int MAX_BYTES = 4 << 20;

    /** A row of the stream. For a table with rules, its tuples are in UTF-8, and have what the primary has added. */
    static final class Pending {
        final StreamedTables.Table table;
        final Message.Row row;
        final ChangeEvent.Commit commit;
        final @Nullable String rejection;

        @Nullable
        Outcome before;

        @Nullable
        Outcome after;

        private boolean lacksValues;

        Pending(StreamedTables.Table table, Message.Row row, ChangeEvent.Commit commit, @Nullable String rejection) {
            this.table = table;
            this.row = row;
            this.commit = commit;
            this.rejection = rejection;
            this.before = row.before() == null ? null : new Outcome(row.before(), true, null);
            this.after = row.after() == null ? null : new Outcome(row.after(), true, null);
            this.lacksValues = table.rules() != null
                    && row.after() != null
                    && table.rules().toast().isNeededFor(row.after());
        }

        private boolean needsEvaluation() {
            return table.rules() != null
                    && table.rules().evaluator().isNeeded()
                    && (isNewEvaluated() || isOldEvaluated());
        }

        private boolean isNewEvaluated() {
            return after != null && after.failure() == null;
        }

        /** Where there is a key, {@link MatchingRows} knows whether the old row matched. */
        private boolean isOldEvaluated() {
            return before != null && table.format().schema().keyless();
        }
    }

    private final Database primary;
    private final Runnable keepAlive;
    private final Consumer<Pending> next;
    private final List<Pending> held = new ArrayList<>();

    private long bytes;

    /** {@code keepAlive} runs while this waits for the primary. */
    HeldRows(Database primary, Runnable keepAlive, Consumer<Pending> next) {
        this.primary = primary;
        this.keepAlive = keepAlive;
        this.next = next;
    }

    void add(Pending pending) {
        if (held.isEmpty() && !pending.lacksValues && !pending.needsEvaluation()) {
            next.accept(pending);
            return;
        }
        held.add(pending);
        bytes += requireNonNull(pending.after == null ? pending.before : pending.after)
                .row()
                .size();
        if (held.size() >= MAX_ROWS || bytes > MAX_BYTES) {
            flush();
        }
    }

    void flush() {
        while (!held.isEmpty()) {
            List<Pending> ready = complete();
            byTable(ready, Pending::needsEvaluation).forEach(this::evaluate);
            ready.forEach(next);
            ready.clear();
        }
        bytes = 0;
    }

    /** Reads the large values of as many of the first rows as fit in memory, and returns those rows. */
    private List<Pending> complete() {
        long[] xids = held.stream()
                .filter(row -> row.lacksValues)
                .mapToLong(row -> row.commit.xid())
                .distinct()
                .toArray();
        new TransactionWait(primary).untilVisible(xids);
        List<Pending> ready = held;
        for (List<Pending> rows : byTable(held, row -> row.lacksValues)) {
            if (!ready.contains(rows.get(0))) {
                break;
            }
            ToastReader toast = requireNonNull(rows.get(0).table.rules()).toast();
            List<Tuple> tuples =
                    rows.stream().map(row -> requireNonNull(row.after).row()).toList();
            List<Outcome> outcomes = read(connection -> toast.complete(connection, tuples));
            for (int index = 0; index < outcomes.size(); index++) {
                rows.get(index).after = outcomes.get(index);
                rows.get(index).lacksValues = false;
            }
            if (outcomes.size() < rows.size()) {
                ready = held.subList(0, Math.min(ready.size(), held.indexOf(rows.get(outcomes.size()))));
            }
        }
        return ready;
    }

    private void evaluate(List<Pending> rows) {
        List<Tuple> tuples = new ArrayList<>();
        for (Pending row : rows) {
            if (row.isOldEvaluated()) {
                tuples.add(requireNonNull(row.before).row());
            }
            if (row.isNewEvaluated()) {
                tuples.add(requireNonNull(row.after).row());
            }
        }
        RowEvaluator evaluator = requireNonNull(rows.get(0).table.rules()).evaluator();
        var outcomes =
                read(connection -> evaluator.evaluate(connection, tuples)).iterator();
        for (Pending row : rows) {
            row.before = row.isOldEvaluated() ? outcomes.next() : row.before;
            row.after = row.isNewEvaluated() ? outcomes.next() : row.after;
        }
    }

    private static Collection<List<Pending>> byTable(List<Pending> rows, Predicate<Pending> chosen) {
        Map<RowFormat, List<Pending>> groups = new LinkedHashMap<>();
        rows.stream()
                .filter(chosen)
                .forEach(row -> groups.computeIfAbsent(row.table.format(), first -> new ArrayList<>())
                        .add(row));
        return groups.values();
    }

    private <T> T read(Database.Work<T> work) {
        return primary.retryOnContention(() -> {
            keepAlive.run();
            return primary.read(work);
        });
    }
}
