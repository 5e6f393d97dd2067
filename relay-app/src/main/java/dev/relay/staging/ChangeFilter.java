package dev.relay.staging;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.relay.config.SinkConfig;
import dev.relay.event.ChangeEvent;
import dev.relay.event.ChangeEvent.Op;
import dev.relay.event.JsonRow;
import dev.relay.event.PendingEvent;
import dev.relay.event.Row;
import dev.relay.event.RowJson;
import dev.relay.event.TableSchema;
import dev.relay.postgres.Database;
import dev.relay.staging.FilterScope.Scope;
import dev.relay.staging.FilterSql.Verdict;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A mirror sink's {@code where}. As far as it tests a row's values, it says which rows the sink holds, so a row that is
 * deleted or stops matching is deleted there. The rest of it, as on the table or the op, only chooses changes. One thread.
 */
public final class ChangeFilter {
    private static final List<Op> WRITES = List.of(Op.UPDATE, Op.CREATE, Op.READ);

    private final SinkConfig config;

    private final FilterSql sql;
    private final FilterScope scopes;
    private final boolean testsBefore;
    private final List<Op> distinctWrites;

    public ChangeFilter(Database staging, Registration pipeline, SinkConfig config) {
        String where = requireNonNullElse(config.where(), "true");
        this.config = config;

        this.sql = new FilterSql(staging, pipeline.queue(), where);
        this.scopes = new FilterScope(staging, where);
        this.testsBefore = FilterSql.mentions(where, "before");
        this.distinctWrites = FilterSql.mentions(where, "op") ? WRITES : List.of(Op.UPDATE);
    }

    /** Empty if the sink's condition is simply applied as the queue is read. */
    public static Optional<ChangeFilter> ifNeeded(Database staging, Registration pipeline, SinkConfig sink) {
        return !pipeline.isLog() && isNeededFor(sink)
                ? Optional.of(new ChangeFilter(staging, pipeline, sink))
                : Optional.empty();
    }

    static boolean isNeededFor(SinkConfig sink) {
        String where = sink.where();
        return where != null && Stream.of("before", "after", "key").anyMatch(name -> FilterSql.mentions(where, name));
    }

    /** Those of the source's rows that the sink should hold. One on which the condition fails is among them. */
    public List<ChangeEvent> matching(List<ChangeEvent> rows) {
        if (config.where() == null) {
            return rows;
        }
        List<Verdict> verdicts = sql.test(rows);
        return IntStream.range(0, rows.size())
                .filter(index ->
                        verdicts.get(index).holds() || verdicts.get(index).error() != null)
                .mapToObj(rows::get)
                .toList();
    }

    /**
     * Comes before anything is read from the primary. It drops the changes that cannot match, and asks for the TOAST
     * values of the others: the condition may test them, and a row that comes to match must arrive whole.
     */
    public void narrow(List<PendingEvent> events) {
        for (PendingEvent event : events) {
            if (event.wanted()) {
                Scope scope = scopes.of(event.staged(), event.staged().op());
                if (scope == Scope.NEVER) {
                    event.drop();
                } else if (scope == Scope.SOME_ROWS) {
                    event.needWhole();
                }
            }
        }
    }

    /** Comes once their own rows are read. Each change is left for the sink, dropped, replaced by a delete, or rejected. */
    public void apply(List<PendingEvent> batch) {
        List<PendingEvent> events = new ArrayList<>();
        List<ChangeEvent> rows = new ArrayList<>();
        for (PendingEvent event : batch) {
            if (event.wanted() && event.rejection() == null && !event.isFollower()) {
                events.add(event);
                rows.add(asTested(event));
            }
        }
        List<Verdict> verdicts = sql.test(rows);
        List<ChangeEvent> dependent = IntStream.range(0, rows.size())
                .filter(index -> scopes.of(rows.get(index), rows.get(index).op()) == Scope.SOME_ROWS)
                .mapToObj(rows::get)
                .toList();
        Set<Long> wasIn =
                belonging(dependent, change -> change.op() == Op.DELETE || testsBefore ? change.before() : null);
        Set<Long> isIn = belonging(dependent, change -> testsBefore ? change.after() : null);
        for (int index = 0; index < events.size(); index++) {
            PendingEvent event = events.get(index);
            ChangeEvent change = rows.get(index);
            Verdict verdict = verdicts.get(index);
            Action action = verdict.holds() ? Action.SEND : verdict.error() == null ? Action.DROP : Action.REJECT;
            if (scopes.of(change, change.op()) == Scope.SOME_ROWS) {
                action = change.after() != null && change.op() != Op.INDEXES
                        ? forWrite(event, change, action, wasIn.contains(event.seq()), isIn.contains(event.seq()))
                        : forRemoval(event, change, action, wasIn.contains(event.seq()));
            }
            switch (action) {
                case SEND -> {}
                case DROP -> event.drop();
                case DELETE -> event.replace(removal(change));
                case REJECT -> event.reject(EventSelect.WHERE_FAILS + verdict.error());
            }
        }
    }

    private enum Action {
        SEND,
        DROP,
        DELETE,
        REJECT
    }

    /** {@code plain} is what the condition says of the change as it stands. */
    private Action forWrite(PendingEvent event, ChangeEvent change, Action plain, boolean wasIn, boolean isIn) {
        if (plain == Action.REJECT || isIn || !scopes.of(change, Op.DELETE).isOpen()) {
            return plain;
        }
        if (wasIn) {
            return Action.DELETE;
        }
        // The sink has no row for an insert or a first copy. A key that is only respelled may be the same key there.
        boolean mayBeHeld = change.op() == Op.UPDATE
                ? !isKnownOut(change)
                : change.replay()
                        || (config.takesPartialRows() && event.staged().isMove());
        return plain == Action.DROP && mayBeHeld ? Action.DELETE : plain;
    }

    /** For a delete, and for a change to a whole table. */
    private Action forRemoval(PendingEvent event, ChangeEvent change, Action plain, boolean wasIn) {
        if (plain == Action.SEND
                || WRITES.stream().noneMatch(op -> scopes.of(change, op).isOpen())) {
            return plain;
        }
        // The delete that ends a move in place must keep the new key that it names.
        if (wasIn || change.op() != Op.DELETE || event.staged().otherKey() != null) {
            return Action.SEND;
        }
        return isKnownOut(change) ? Action.DROP : Action.DELETE;
    }

    /**
     * Whether an old row that does not match shows that the sink lacks it. It is only relied on for a condition on
     * {@code before}, which may be choosing transitions. For others a needless delete is safer: the sink may have taken
     * the row before DDL, or the passing of time, made it stop matching.
     */
    private boolean isKnownOut(ChangeEvent change) {
        Row before = change.before();
        return testsBefore
                && before != null
                && RowJson.split(before.json()).size()
                        == change.schema().columns().size();
    }

    /** The changes whose old or new row matches when it is at rest: freshly written, or updated to the same values. */
    private Set<Long> belonging(List<ChangeEvent> rows, Function<ChangeEvent, @Nullable Row> state) {
        List<ChangeEvent> tried = new ArrayList<>();
        for (ChangeEvent change : rows) {
            Row values = state.apply(change);
            for (Op op : change.op() == Op.DELETE ? distinctWrites : List.of(change.op())) {
                if (values != null) {
                    tried.add(change.as(op, null, values));
                }
                if (values != null && testsBefore) {
                    tried.add(change.as(op, values, values));
                }
            }
        }
        List<Verdict> verdicts = sql.test(tried);
        Set<Long> matching = new HashSet<>();
        IntStream.range(0, tried.size())
                .filter(index -> verdicts.get(index).holds())
                .forEach(index -> matching.add(tried.get(index).seq()));
        return matching;
    }

    /** The change with all that has been read of its row, and without the other key of a move. */
    private static ChangeEvent asTested(PendingEvent event) {
        ChangeEvent change = event.current();
        if (change.fields().isEmpty()) {
            return change.otherKey() == null ? change : change.as(change.op(), change.before(), change.after());
        }
        Map<String, byte[]> generated = new HashMap<>();
        change.fields().forEach(field -> generated.put(field.slot().name(), field.json()));
        return change.completedBy(generated, Map.of());
    }

    /** It has only the key, since the row's values are not for this sink. */
    private static ChangeEvent removal(ChangeEvent change) {
        TableSchema schema = change.schema();
        return change.as(
                Op.DELETE,
                schema.isCollection() ? null : new JsonRow(schema, change.key().getBytes(UTF_8)),
                null);
    }
}
