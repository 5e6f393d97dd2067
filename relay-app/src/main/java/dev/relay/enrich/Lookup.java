package dev.relay.enrich;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.config.Enrichment;
import dev.relay.event.Column;
import dev.relay.event.Event;
import dev.relay.event.Member;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.postgres.Database;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One enrichment of one worker: a statement per batch, over the batch's distinct keys. */
final class Lookup {
    private static final byte[] NULL = "null".getBytes(UTF_8);
    private static final byte[] EMPTY_ARRAY = "[]".getBytes(UTF_8);
    private static final Pattern INTEGER = Pattern.compile("\\s*[+-]?\\d+\\s*");
    private static final Pattern UUID_LIKE = Pattern.compile("\\{?[0-9A-Fa-f-]{32,39}}?");

    /** Gives the text of an event's first, second… column to match. */
    interface KeyReader {
        @Nullable
        String text(Event event, int part);
    }

    private final Enrichment enrichment;
    private final List<PgType> eventTypes;
    private final KeyReader keys;
    private final @Nullable PgType generated;
    private final Interval replan = new Interval(Duration.ofMinutes(1));
    private @Nullable LookupSql sql;

    Lookup(Enrichment enrichment, List<PgType> eventTypes, KeyReader keys) {
        this(enrichment, eventTypes, keys, null);
    }

    private Lookup(Enrichment enrichment, List<PgType> eventTypes, KeyReader keys, @Nullable PgType generated) {
        this.enrichment = enrichment;
        this.eventTypes = eventTypes;
        this.keys = keys;
        this.generated = generated;
    }

    /** A generated column is a lookup of the event's own row, and is left out if that row has gone. */
    static Lookup ofGenerated(Column column, TableName table, List<Column> id, KeyReader keys) {
        Map<String, String> byId = new LinkedHashMap<>();
        id.forEach(part -> byId.put(part.name(), part.name()));
        String query = "select %s, %s from %s"
                .formatted(Sql.identifiers(byId.keySet()), Sql.identifier(column.name()), table.sql());
        return new Lookup(
                new Enrichment(column.name(), query, byId, false, List.of(), Enrichment.Missing.KEEP, null),
                id.stream().map(Column::type).toList(),
                keys,
                column.type());
    }

    Set<String> matched() {
        return enrichment.match().keySet();
    }

    String name() {
        return enrichment.name();
    }

    LookupSql prepared(Database primary) {
        if (replan.due() || sql == null) {
            String result = "relay_row." + (generated != null ? Sql.identifier(name()) : "*");
            sql = primary.query(handle -> LookupSql.prepare(handle, enrichment, eventTypes, result));
        }
        return sql;
    }

    /** What a lookup found, and what sets the member on each event or rejects it. */
    record Found(long bytes, Runnable apply) {}

    /** Changes no event, so that several lookups can run side by side. */
    Found find(Database primary, List<Event> events, long budget) {
        LookupSql statement = prepared(primary);
        Map<List<String>, Match> matches = new HashMap<>();
        Match keyless = new Match(List.of());
        for (Event event : events) {
            List<String> key = key(event, statement.keyTypes());
            (key == null ? keyless : matches.computeIfAbsent(key, Match::new)).events.add(event);
        }
        try {
            long bytes = matches.isEmpty()
                    ? 0
                    : primary.jdbc(connection ->
                            new LookupRun(connection, statement).find(List.copyOf(matches.values()), budget));
            Member.Slot slot = new Member.Slot(name(), generated, statement.fields());
            return new Found(bytes, () -> {
                matches.values().forEach(match -> apply(match, slot));
                apply(keyless, slot);
            });
        } catch (Failure failed) {
            // The tables may have changed under the statement.
            replan.expire();
            throw failed;
        }
    }

    /** Null if no row can match. */
    private @Nullable List<String> key(Event event, List<PgType> types) {
        String[] key = new String[eventTypes.size()];
        for (int index = 0; index < key.length; index++) {
            String text = keys.text(event, index);
            PgType own = eventTypes.get(index);
            if (text == null || (!own.equals(types.get(index)) && cannotBe(types.get(index), text))) {
                return null;
            }
            key[index] = text;
        }
        return List.of(key);
    }

    /** Spares the primary the common case of an outbox whose other aggregates have another kind of id. */
    private static boolean cannotBe(PgType type, String text) {
        return switch (type.kind()) {
            case INTEGER -> !INTEGER.matcher(text).matches();
            case UUID -> !UUID_LIKE.matcher(text).matches();
            default -> false;
        };
    }

    private void apply(Match match, Member.Slot slot) {
        // An event that an earlier enrichment skips is no dead letter, whatever this one finds.
        match.events.removeIf(event -> event.fate() == Event.Fate.SKIP);
        if (match.problem == null && !enrichment.many() && match.rows.size() > 1) {
            match.problem = "matches " + match.rows.size()
                    + " rows, but is one object. Match on unique columns, or set many: true";
        }
        if (match.problem != null) {
            String reason = "enrichment " + name() + " " + match.problem;
            match.events.forEach(event -> event.reject(Event.ALL_SINKS, reason));
            return;
        }
        if (generated != null && match.rows.isEmpty()) {
            return;
        }
        Member member = new Member(slot, json(match.rows));
        for (Event event : match.events) {
            event.add(member);
            if (match.rows.isEmpty()) {
                event.decide(
                        switch (enrichment.missing()) {
                            case KEEP -> Event.Fate.PUBLISH;
                            case SKIP -> Event.Fate.SKIP;
                            case DELETE -> Event.Fate.DELETE_KEY;
                        });
            }
        }
    }

    private byte[] json(List<byte[]> rows) {
        if (rows.isEmpty()) {
            return enrichment.many() ? EMPTY_ARRAY : NULL;
        }
        if (!enrichment.many()) {
            return rows.get(0);
        }
        JsonBuffer array = new JsonBuffer(rows.size() * (rows.get(0).length + 8));
        for (byte[] row : rows) {
            array.append(array.size() == 0 ? '[' : ',');
            array.append(row);
        }
        array.append(']');
        return array.toBytes();
    }
}
