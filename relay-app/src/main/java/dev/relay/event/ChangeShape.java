package dev.relay.event;

import static java.util.Objects.requireNonNull;

import dev.relay.postgres.PgArrays;
import dev.relay.postgres.PgType;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The columns of a mirror's queue, and how a row of it is a {@link Change}. */
public record ChangeShape(Origin origin, LongFunction<Layout> layouts) implements EventShape {
    private static final PgType BIGINT = new PgType(20, "bigint", 'N', ',', null);
    private static final PgType TEXTS = new PgType(1009, "text[]", 'A', ',', PgType.TEXT);

    public static final List<Column> COLUMNS = Stream.concat(
                    Stream.of("op", "schema_name", "table_name", "key", "before", "after", "unchanged")
                            .map(name -> Column.of(name, 1, PgType.TEXT, false)),
                    Stream.of("layout", "xid", "lsn", "committed_ms").map(name -> Column.of(name, 1, BIGINT, false)))
            .toList();

    private static final int OP = 0;
    private static final int SCHEMA = 1;
    private static final int TABLE = 2;
    private static final int KEY = 3;
    private static final int BEFORE = 4;
    private static final int AFTER = 5;
    private static final int UNCHANGED = 6;
    private static final int LAYOUT = 7;
    private static final int XID = 8;
    private static final int LSN = 9;
    private static final int COMMITTED = 10;

    public Change change(Event event) {
        return new Change(
                op(event),
                table(event),
                key(event),
                event.isNull(BEFORE) ? null : event.bytes(BEFORE),
                event.isNull(AFTER) ? null : event.bytes(AFTER),
                unchanged(event),
                event.number(LAYOUT),
                commit(event));
    }

    /** An event that stands in for another, with the op and the rows of a whole change of the same key. */
    public Event rewritten(Event event, Change change) {
        return event.with(Map.of(
                OP, Optional.of(new byte[] {(byte) change.op().letter()}),
                BEFORE, Optional.ofNullable(change.before()),
                AFTER, Optional.ofNullable(change.after()),
                UNCHANGED, Optional.empty()));
    }

    /** Like {@link Change#hasRow}, without copying it. */
    public boolean hasRow(Event event) {
        return !event.isNull(AFTER) && op(event) != Change.Op.DELETE;
    }

    public Change.Commit commit(Event event) {
        return new Change.Commit(event.number(XID), event.number(LSN), event.number(COMMITTED));
    }

    /** For a {@code tables} source only. */
    public Layout layout(Change change) {
        return layouts.apply(change.layout());
    }

    /** Then {@link Documents} reads it, and it has no layout. */
    public boolean isFromMongo(Event event) {
        return layoutId(event) == 0;
    }

    public long layoutId(Event event) {
        return event.number(LAYOUT);
    }

    public Change.Op op(Event event) {
        return Change.Op.of(event.firstByte(OP));
    }

    public String key(Event event) {
        return requireNonNull(event.text(KEY));
    }

    public TableName table(Event event) {
        return new TableName(requireNonNull(event.text(SCHEMA)), requireNonNull(event.text(TABLE)));
    }

    private static List<String> unchanged(Event event) {
        String names = event.text(UNCHANGED);
        return names == null
                ? List.of()
                : PgArrays.parse(TEXTS, names).orElseThrow().items().stream()
                        .map(name -> requireNonNull(((PgArrays.Element) name).text()))
                        .toList();
    }

    @Override
    public List<Column> columns() {
        return COLUMNS;
    }

    @Override
    public List<Integer> keyColumns() {
        return List.of(TABLE, KEY);
    }

    @Override
    public boolean isFetched(int column) {
        return true;
    }

    /** The table, a space and the key. So a truncate's text is the start of each of its table's. */
    @Override
    public String keyText(Event event) {
        return table(event) + " " + event.text(KEY);
    }

    /** Whether the event is one that {@link Change#isBarrier}, without copying its rows. */
    public boolean isBarrier(Event event) {
        return event.firstByte(KEY) < 0 || formerKeyText(event) != null;
    }

    /** Whether it makes the earlier events of its key needless. */
    public boolean isWhole(Event event) {
        return event.isNull(UNCHANGED);
    }

    /** Null unless it is a move. */
    public @Nullable String formerKeyText(Event event) {
        return op(event) == Change.Op.CREATE && !event.isNull(BEFORE) ? table(event) + " " + event.text(BEFORE) : null;
    }
}
