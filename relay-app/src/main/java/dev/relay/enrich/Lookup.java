package dev.relay.enrich;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.config.Enrichment;
import dev.relay.event.Column;
import dev.relay.event.EnrichedField;
import dev.relay.event.PendingEvent;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.failure.Interval;
import dev.relay.postgres.Database;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One enrichment of one worker: a statement per batch, over the batch's distinct keys. */
final class Lookup {
    private static final byte[] NULL = "null".getBytes(UTF_8);
    private static final byte[] EMPTY_ARRAY = "[]".getBytes(UTF_8);
    private static final Pattern INTEGER = Pattern.compile("\\s*[+-]?\\d+\\s*");
    private static final Pattern UUID_LIKE = Pattern.compile("\\{?[0-9A-Fa-f-]{32,39}}?");

    private static final long BPCHAR = 1042;

    /** Events that share a result hold it once, until a sink writes it for each. So they may be this many budgets' worth. */
    private static final int SHARED_BUDGETS = 8;

    private final PrimaryReads reads;
    private final Enrichment enrichment;
    private final List<Column> matched;
    private final List<Integer> indexes;
    private final Interval replan = new Interval(Duration.ofMinutes(1));
    private @Nullable LookupSql sql;

    /** {@code indexes} are those of the table's columns that the enrichment matches. */
    Lookup(Database primary, Enrichment enrichment, TableSchema table, List<Integer> indexes) {
        this.reads = new PrimaryReads(primary);
        this.enrichment = enrichment;
        this.matched = table.columnsAt(indexes);
        this.indexes = indexes;
    }

    /** The values of some columns of an event's new row, or null if one is NULL. */
    static @Nullable List<String> inputs(PendingEvent event, List<Integer> columns) {
        return requireNonNull(event.current().after()).unmasked().inputs(columns);
    }

    /** The events' columns. */
    List<Column> matched() {
        return matched;
    }

    /** What a message calls this lookup. */
    String subject() {
        return "enrichment " + enrichment.name();
    }

    private LookupSql prepared() {
        if (replan.due() || sql == null) {
            // If this fails, the next attempt must not fall back on the old statement, whose error reads differently.
            sql = null;
            List<PgType> types = matched.stream().map(Column::type).toList();
            sql = reads.connected(handle -> LookupSql.prepare(handle, reads, enrichment, types));
        }
        return sql;
    }

    /** Tries the query on the primary. It is a problem if that fails, and a warning if it scans a large table. */
    void check(Findings findings) {
        LookupSql checked = prepared();
        checked.scannedTables()
                .forEach(table -> findings.warning(subject() + " reads all of " + table
                        + " for every batch. Create an index on the columns that it matches."));
        // Only a run shows which tables a function reads, and so whether row security hides their rows.
        String query = checked.statement().tables();
        reads.connected(handle -> {
            try {
                return reads.seeingAllRows(handle.getConnection(), query, same -> {
                    Sql.execute(same, "set local statement_timeout = '500ms'");
                    return Sql.rows(same, "select length(q::text) from (" + query + " limit 1) q");
                });
            } catch (SQLException error) {
                if (SqlFailures.timedOut(error) || SqlFailures.causedByData(error)) {
                    return List.of();
                }
                throw error;
            }
        });
    }

    Matches.Found find(List<PendingEvent> events, long budget) {
        LookupSql prepared = prepared();
        try {
            Matches matches =
                    new Matches(events, event -> key(event, prepared.statement().keys()));
            LookupRun.serve(reads, prepared.statement(), matches.keyed(), budget);
            MatchMasks masks = new MatchMasks(enrichment, matched, indexes, prepared.fields());
            EnrichedField.Slot slot =
                    new EnrichedField.Slot(enrichment.name(), null, masks.fields(), enrichment.many());
            return matches.found(SHARED_BUDGETS * budget, match -> apply(match, slot, masks));
        } catch (LookupRun.Outdated changed) {
            replan.expire();
            return find(events, budget);
        } catch (Failure failed) {
            // The tables may have changed under the statement. If so, preparing it again fails with the remedy.
            replan.expire();
            if (failed.kind() == Failure.Kind.NEEDS_PERSON) {
                prepared();
            }
            throw failed;
        }
    }

    /** Null if no row can match. */
    private @Nullable List<String> key(PendingEvent event, KeyList keys) {
        List<String> key = inputs(event, indexes);
        for (int index = 0; key != null && index < key.size(); index++) {
            long own = matched.get(index).type().oid();
            PgType given = keys.parts().get(index).given();
            if (own != given.oid() && cannotBe(given, key.get(index))) {
                return null;
            }
            if (own == BPCHAR && given.oid() != BPCHAR) {
                // The padding of a char(n) is no part of its value, and a foreign key ignores it too.
                key = new ArrayList<>(key);
                key.set(index, withoutPadding(key.get(index)));
            }
        }
        return key;
    }

    private static String withoutPadding(String text) {
        int end = text.length();
        while (end > 0 && text.charAt(end - 1) == ' ') {
            end--;
        }
        return text.substring(0, end);
    }

    /** Spares the primary the common case of an outbox whose other aggregates have another kind of id. */
    private static boolean cannotBe(PgType type, String text) {
        return switch (type.kind()) {
            case INTEGER -> !INTEGER.matcher(text).matches();
            case UUID -> !UUID_LIKE.matcher(text).matches();
            default -> false;
        };
    }

    private void apply(Match match, EnrichedField.Slot slot, MatchMasks masks) {
        // An event that an earlier enrichment skips is no dead letter, whatever this one finds.
        match.events.removeIf(PendingEvent::isSkipped);
        match.events.forEach(event -> event.noteEnrichedBytes(match.bytes));
        if (match.problem == null && !enrichment.many() && match.values.size() > 1) {
            match.problem = "matches " + match.values.size()
                    + " rows, but is one object. Match on unique columns, or set many: true";
        }
        if (match.problem != null) {
            String reason = subject() + " " + match.problem;
            match.events.forEach(event -> event.reject(reason));
            return;
        }
        EnrichedField member = new EnrichedField(slot, json(masks.apply(match), match.bytes));
        for (PendingEvent event : match.events) {
            event.add(member);
            if (match.values.isEmpty() && enrichment.missing() == Enrichment.Missing.SKIP) {
                event.skip();
            } else if (match.values.isEmpty() && enrichment.missing() == Enrichment.Missing.DELETE) {
                event.makeTombstone();
            }
        }
    }

    private byte[] json(List<byte @Nullable []> rows, long bytes) {
        if (rows.isEmpty()) {
            return enrichment.many() ? EMPTY_ARRAY : NULL;
        }
        if (!enrichment.many()) {
            return requireNonNull(rows.get(0));
        }
        JsonBuffer array = new JsonBuffer((int) bytes + rows.size() + 1);
        for (byte[] row : rows) {
            array.append(array.size() == 0 ? '[' : ',');
            array.append(requireNonNull(row));
        }
        array.append(']');
        return array.toBytes();
    }
}
