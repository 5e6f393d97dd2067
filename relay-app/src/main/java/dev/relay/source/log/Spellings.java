package dev.relay.source.log;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.relay.event.Column;
import dev.relay.event.PendingEvent;
import dev.relay.postgres.Database;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jdbi.v3.core.Handle;

/**
 * Restores the text of values that were staged while a column changed type. For example, until a worker widens it, a
 * bigint column stages the primary's new text {@code 007} as 7. Each such value is read from the primary again, or its
 * event becomes a dead letter. Thread-safe.
 */
final class Spellings {
    private static final int BATCH = 5_000;

    /** A row of {@code relay.retyped_columns}. */
    private record Retyped(String name, String oldType, long afterSeq, long throughSeq) {}

    /** Nothing is left to restore in this revision, and no row after this {@code relay_seq} has an unknown spelling. */
    record Restored(long revision, long lastUnknown) {}

    private final Database primary;
    private final Database staging;
    private volatile Restored restored = new Restored(-1, 0);

    Spellings(Database primary, Database staging) {
        this.primary = primary;
        this.staging = staging;
    }

    /** If there was anything to restore, the pipeline's revision rises, so that batches read before are dropped. */
    Restored restore(Registration registration) {
        Restored known = restored;
        if (known.revision() == registration.revision()) {
            return known;
        }
        String pipeline = registration.name();
        boolean more = true;
        while (more) {
            more = staging.inTransaction(handle -> restoreBatch(handle, pipeline));
        }
        long lastUnknown = staging.one(
                "select coalesce(max(seq), 0) from relay.unknown_spellings where pipeline = ?", long.class, pipeline);
        if (lastUnknown > 0 && registration.queue().oldest(staging) > lastUnknown) {
            staging.update(
                    "delete from relay.unknown_spellings where pipeline = ? and seq <= ?", pipeline, lastUnknown);
        }
        known = new Restored(registration.revision(), lastUnknown);
        restored = known;
        return known;
    }

    /** Returns false if there was nothing to do. */
    private boolean restoreBatch(Handle handle, String pipeline) throws SQLException {
        List<Retyped> pending = staging.list("""
                select column_name, old_type, after_seq, through_seq from relay.retyped_columns
                where pipeline = ? order by 1 for update""", Retyped.class, pipeline);
        if (pending.isEmpty()) {
            return false;
        }
        Registration registration = new Registry(staging).reread(pipeline);
        List<Column> id = registration.idColumns().stream()
                .flatMap(name -> column(registration, name).stream())
                .toList();
        Set<Column> retypedId = pending.stream()
                .flatMap(each -> atRisk(registration, each).stream())
                .filter(id::contains)
                .collect(toSet());
        // The id comes first, so that the other columns are looked up by its true spelling.
        Retyped retyped = pending.stream()
                .min(Comparator.comparing(
                        each -> atRisk(registration, each).filter(id::contains).isEmpty()))
                .orElseThrow();
        Optional<Column> column = atRisk(registration, retyped);
        List<SourceValues.Staged> rows = column.isEmpty() ? List.of() : staged(handle, registration, retyped, id);
        if (rows.isEmpty()) {
            handle.execute("""
                delete from relay.retyped_columns where pipeline = ? and column_name = ?
                """, pipeline, retyped.name());
            handle.execute("update relay.pipelines set revision = revision + 1 where name = ?", pipeline);
            return true;
        }
        List<SourceValues.Found> found =
                new SourceValues(primary, registration, id, retypedId).find(column.orElseThrow(), rows);
        apply(handle, registration, retyped, rows, found);
        handle.execute("""
                update relay.retyped_columns set after_seq = ? where pipeline = ? and column_name = ?
                """, rows.get(rows.size() - 1).seq(), pipeline, retyped.name());
        return true;
    }

    private static Optional<Column> column(Registration registration, String name) {
        return Column.find(registration.columns(), name).map(registration.columns()::get);
    }

    /**
     * The column, if staging may have changed its values. A boolean column also accepts the text of other types, such
     * as 1. The others change a value only if the new type is text.
     */
    private static Optional<Column> atRisk(Registration registration, Retyped retyped) {
        return column(registration, retyped.name())
                .filter(column -> column.replicated() && !column.withheld())
                .filter(column -> retyped.oldType().equals("boolean")
                        ? column.type().kind() != PgType.Kind.BOOLEAN
                        : column.type().kind() == PgType.Kind.TEXT);
    }

    private static List<SourceValues.Staged> staged(
            Handle handle, Registration registration, Retyped retyped, List<Column> id) throws SQLException {
        String parts = id.stream()
                .map(part -> "coalesce(" + Sql.identifiers(part.names()) + ")::text")
                .collect(joining(", "));
        String column = Sql.identifier(retyped.name());
        String sql =
                """
                select relay_seq, %s from %s where relay_seq > %d and relay_seq <= %d and %s is not null order by relay_seq limit %d
                """.formatted(parts, registration.queueSql(), retyped.afterSeq(), retyped.throughSeq(), column, BATCH);
        return Sql.rows(handle.getConnection(), sql).stream()
                .map(row ->
                        new SourceValues.Staged(Long.parseLong(requireNonNull(row.get(0))), row.subList(1, row.size())))
                .toList();
    }

    /**
     * The primary's value is the true spelling if the old type would read it as what is staged. If the change of type
     * rewrote the row with another value, the event is older than that change, and is right as it is.
     */
    private static void apply(
            Handle handle,
            Registration registration,
            Retyped retyped,
            List<SourceValues.Staged> rows,
            List<SourceValues.Found> found)
            throws SQLException {
        Sql.execute(handle.getConnection(), """
                with verdict (seq, spellings, older) as materialized (
                    select queued.relay_seq,
                           array_agg(distinct found.value) filter (where relay.staged_text(found.value, %3$s) = queued.%2$s),
                           count(found.seq) = 1 and bool_and(found.rewritten)
                    from %1$s queued
                    left join unnest(%6$s::int8[], %7$s::text[], %8$s::bool[]) found (seq, value, rewritten)
                        on found.seq = queued.relay_seq
                    where queued.relay_seq = any (%5$s::int8[])
                    group by queued.relay_seq),
                restored as (
                    update %1$s queued set %2$s = verdict.spellings[1] from verdict
                    where queued.relay_seq = verdict.seq and cardinality(verdict.spellings) = 1
                      and queued.%2$s <> verdict.spellings[1])
                insert into relay.unknown_spellings
                select %4$s, seq, %9$s from verdict where cardinality(spellings) > 1 or spellings is null and not older
                on conflict do nothing
                """.formatted(
                        registration.queueSql(),
                        Sql.identifier(retyped.name()),
                        Sql.literal(retyped.oldType()),
                        Sql.literal(registration.name()),
                        SourceValues.Staged.seqs(rows),
                        Sql.literal(Sql.array(found.stream().map(row -> String.valueOf(row.seq())))),
                        Sql.literal(Sql.array(found.stream().map(SourceValues.Found::value))),
                        Sql.literal(Sql.array(found.stream().map(row -> String.valueOf(row.rewritten())))),
                        Sql.literal(retyped.name())));
    }

    /** A retried dead letter has left the queue, so it is sent as the operator has left it. */
    void rejectUnknown(Registration registration, List<PendingEvent> events) {
        if (events.isEmpty() || events.get(0).seq() > restore(registration).lastUnknown()) {
            return;
        }
        String sql = """
                select seq, column_name from relay.unknown_spellings unknown
                where pipeline = ? and seq between ? and ? and exists (select from %s where relay_seq = unknown.seq)
                """.formatted(registration.queueSql());
        long last = events.get(events.size() - 1).seq();
        Map<Long, String> unknown = new HashMap<>();
        staging.rows(
                        sql,
                        row -> Map.entry(row.getLong(1), row.getString(2)),
                        registration.name(),
                        events.get(0).seq(),
                        last)
                .forEach(row -> unknown.put(row.getKey(), row.getValue()));
        for (PendingEvent event : events) {
            String column = unknown.get(event.seq());
            if (column != null) {
                event.reject("the column " + column
                        + " changed its type, so its value may be respelled, as 007 to 7, and the primary no longer shows how it was written."
                        + " Check or correct it in relay.dead_letters, then retry");
            }
        }
    }
}
