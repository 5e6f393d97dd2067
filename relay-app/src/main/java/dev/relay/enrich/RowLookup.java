package dev.relay.enrich;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.relay.event.Column;
import dev.relay.event.EnrichedField;
import dev.relay.event.PendingEvent;
import dev.relay.failure.Findings;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgJson;
import dev.relay.postgres.PgType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads what replication did not send of an event's own row: its generated columns, and the TOAST values that an update
 * left unchanged. What the primary no longer has is left out.
 */
final class RowLookup implements OwnRowLookup {
    /** The primary reads the values of at most so many rows in vain, once the budget is spent. */
    private static final int FETCH_ROWS = 200;

    /** Gives the key of an event's own row. */
    interface Events {
        /** Null if a part of it is NULL. */
        @Nullable
        List<String> key(PendingEvent event);
    }

    private record Wanted(Column column, OwnTable.Present present, EnrichedField.Slot slot) {}

    private final PrimaryReads reads;
    private final OwnTable table;
    private final List<Column> columns;
    private final Events source;

    /** The columns are those that may have to be read. */
    RowLookup(PrimaryReads reads, OwnTable table, List<Column> columns, Events source) {
        this.reads = reads;
        this.table = table;
        this.columns = columns;
        this.source = source;
    }

    /** What a message calls this lookup. The user never wrote it, so it is no "enrichment". */
    @Override
    public String subject() {
        return "reading " + (table.isLog() ? "the generated columns" : "generated columns or unchanged TOAST values")
                + " of " + table.name();
    }

    @Override
    public Matches.Found find(List<PendingEvent> events, long budget) {
        Set<String> unchanged = new HashSet<>();
        events.stream()
                .filter(PendingEvent::needsWhole)
                .forEach(event -> unchanged.addAll(event.staged().unchanged()));
        return table.read(current -> {
            if (current.isEmpty()) {
                return new Matches(events, event -> null).found(budget, match -> {});
            }
            List<Wanted> wanted = wanted(current.get(), unchanged);
            Matches matches = new Matches(events, source::key);
            LookupRun.serve(reads, statement(current.get(), wanted, budget), matches.keyed(), budget);
            if (!table.isLog() && !table.key().isEmpty() && current.get().key().hasArrays()) {
                List<Match> missing = matches.keyed().stream()
                        .filter(match -> match.served && match.problem == null && match.values.isEmpty())
                        .toList();
                LookupRun.serve(reads, statement(current.get().byJson(), wanted, budget), missing, budget);
            }
            return matches.found(budget, match -> apply(match, wanted));
        });
    }

    private List<Wanted> wanted(OwnTable.Current current, Set<String> unchanged) {
        List<Wanted> wanted = new ArrayList<>();
        for (Column column : columns) {
            OwnTable.Present now = current.columns().get(column.name());
            // A sink reads a TOAST value by the type that the event has for it. A member brings its own.
            // Only capture can mask a value.
            if (now != null
                    && column.mask() == null
                    && (column.generated()
                            || (unchanged.contains(column.name())
                                    && now.type().kind() == column.type().kind()))) {
                wanted.add(new Wanted(column, now, new EnrichedField.Slot(column.name(), now.type(), Map.of())));
            }
        }
        return wanted;
    }

    /**
     * The first value says that the row exists. The others are the text of the types' output functions, as in the stream,
     * which a cast does not always give. The primary holds back what is over the budget, since rows arrive many at a time.
     */
    private static LookupRun.Statement statement(OwnTable.Current table, List<Wanted> wanted, long budget) {
        Function<Function<Integer, String>, String> each =
                part -> IntStream.range(0, wanted.size()).boxed().map(part).collect(joining());
        String text = """
                select case when fits then n else -n end, ''%s
                from (select *, size <= %d and sum(size) over (rows unbounded preceding) - size <= %d as fits
                      from (select n%s, 0::int8%s as size
                            from (select n%s
                                  from (select relay_key.n%s from %s join %s on %s order by 1 offset 0) matched
                                  offset 0) written) sized) guarded
                """.formatted(
                        each.apply(index -> ", case when fits then v%d end".formatted(index)),
                        LookupRun.MAX_RESULT_BYTES,
                        budget,
                        each.apply(index -> ", v" + index),
                        each.apply(index -> " + coalesce(octet_length(v%d), 0)".formatted(index)),
                        each.apply(index -> ", case when num_nulls(v%1$d) = 0 then format('%%s', v%1$d) end as v%1$d"
                                .formatted(index)),
                        each.apply(index -> ", " + wanted.get(index).present().sql() + " as v" + index),
                        table.key().from(),
                        table.from(),
                        table.matches());
        return new LookupRun.Statement(text, table.key(), table.tables(), null, FETCH_ROWS);
    }

    private void apply(Match match, List<Wanted> wanted) {
        int width = wanted.size() + 1;
        boolean ambiguous = IntStream.range(width, match.values.size())
                .anyMatch(index -> !Arrays.equals(match.values.get(index), match.values.get(index % width)));
        if (ambiguous && table.isLog()) {
            match.problem = "finds " + match.values.size() / width + " rows with this id. Make the id unique";
        }
        if (match.problem != null) {
            boolean generated = wanted.stream().anyMatch(each -> each.column().generated());
            String reason = "the row's " + (generated ? "generated columns" : "TOAST values")
                    + " cannot be read, as the lookup " + match.problem;
            match.events.forEach(event -> event.reject(reason));
            return;
        }
        // If two rows of a mirror have one key, capture notices, and copies the key or the table again.
        if (match.values.isEmpty() || ambiguous) {
            return;
        }
        Map<String, byte[]> toasted = new HashMap<>();
        Map<String, String> exactTexts = new HashMap<>();
        for (int index = 0; index < wanted.size(); index++) {
            Wanted each = wanted.get(index);
            byte[] json = json(each.present().type(), match.values.get(index + 1));
            if (each.column().generated()) {
                EnrichedField member = new EnrichedField(each.slot(), json);
                match.events.stream()
                        .filter(event -> event.current().fields().stream()
                                .noneMatch(field ->
                                        field.slot().name().equals(each.column().name())))
                        .forEach(event -> event.add(member));
            } else {
                toasted.put(each.column().name(), json);
                byte[] text = match.values.get(index + 1);
                if (text != null && PgJson.loses(each.present().type(), text, 0, text.length)) {
                    exactTexts.put(each.column().name(), new String(text, UTF_8));
                }
            }
        }
        match.events.stream().filter(PendingEvent::needsWhole).forEach(event -> {
            Map<String, byte[]> missing = new HashMap<>(toasted);
            missing.keySet().retainAll(event.staged().unchanged());
            event.replace(event.current().completedBy(missing, exactTexts));
        });
    }

    private static byte[] json(PgType type, byte @Nullable [] text) {
        JsonBuffer out = new JsonBuffer(text == null ? 4 : text.length + 2);
        if (text == null) {
            out.append("null");
        } else {
            PgJson.writeTrusted(type, text, 0, text.length, out);
        }
        return out.toBytes();
    }

    /** Tries the read of the generated columns. It is a problem if that fails, and a warning if it scans a large table. */
    void check(Findings findings) {
        Optional<LookupRun.Statement> tried =
                table.lastSeen().map(current -> statement(current, wanted(current, Set.of()), 0));
        tried.ifPresent(statement -> reads.connected(handle -> reads.seeingAllRows(
                        handle.getConnection(),
                        statement.tables(),
                        same -> Plan.of(same, statement.text(), statement.keys())
                                .scannedTables(handle)))
                .forEach(scanned -> findings.warning(subject() + " scans all of " + scanned
                        + " for every batch. Create an index on "
                        + table.key().stream().map(Column::name).collect(joining(", ")) + ".")));
    }
}
