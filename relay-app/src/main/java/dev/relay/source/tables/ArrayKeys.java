package dev.relay.source.tables;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.event.ChangeEvent;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.SnapshotRequest;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;

/**
 * Notices rows that share a key in the sinks. JSON drops an array's bounds, so <code>{1,2}</code> and
 * <code>[0:1]={1,2}</code> are two keys to PostgreSQL and one to a sink. Such a key gets a snapshot, which either sends
 * the one row that is left, or finds two and rejects the second.
 */
final class ArrayKeys {
    static final String SHARED = "two rows have this key in JSON, which cannot show an array's bounds, nor tell a"
            + " dimension or a NULL in an array of jsonb from a document. Give one of the rows another key, or delete it";

    private static final int HELD_ROWS = 5_000;

    /** All parts of the statement see the table as it was before it. */
    private static final String STORE = """
            with change as (
                select *, md5(text)::uuid as key
                from unnest(:keys, :values::uuid[], :deletes, :rejections) with ordinality given (text, value, deletes, rejected, place)),
            last as (select distinct on (key, value) key, value, deletes from change order by key, value, place desc),
            deleted as (delete from relay.array_keys known using last
                        where (pipeline, relation, known.key, known.value) = (:pipeline, :relation, last.key, last.value) and deletes),
            added as (insert into relay.array_keys select :pipeline, :relation, key, value from last where not deletes
                      on conflict do nothing)
            select min(text) from change group by key
            having not bool_or(rejected) and (count(distinct value) > 1 or min(value::text)::uuid <> any (
                select known.value from relay.array_keys known where (pipeline, relation, known.key) = (:pipeline, :relation, change.key)))
            """;

    /** A change without its row. */
    private record Noted(String key, String value, boolean deletes, boolean rejected) {}

    private final CaptureWriter captureWriter;
    private final String pipeline;
    private final Map<TableName, List<Noted>> held = new HashMap<>();

    ArrayKeys(CaptureWriter captureWriter) {
        this.captureWriter = captureWriter;
        this.pipeline = captureWriter.pipeline().name();
    }

    void note(SourceChange read) {
        String exactKey = read.exactKey();
        if (exactKey != null) {
            ChangeEvent change = read.change();
            List<Noted> changes = held.computeIfAbsent(change.table(), table -> new ArrayList<>());
            changes.add(new Noted(
                    change.key(),
                    UUID.nameUUIDFromBytes(exactKey.getBytes(UTF_8)).toString(),
                    change.after() == null,
                    read.rejection() != null));
            if (changes.size() >= HELD_ROWS) {
                flush();
            }
        }
    }

    /** For a table that is emptied. */
    void forget(TableName table) {
        flush();
        captureWriter.update(
                "delete from relay.array_keys where pipeline = ? and relation = ?", pipeline, table.toString());
    }

    /** For keys whose rows a snapshot is about to send. */
    void forget(TableName table, Collection<String> keys) {
        flush();
        captureWriter.update("""
                delete from relay.array_keys where pipeline = ? and relation = ?
                and key = any (array(select md5(text)::uuid from unnest(?::text[]) text))
                """, pipeline, table.toString(), keys.toArray(String[]::new));
    }

    /** Must come before the capture writer's commit. */
    void flush() {
        held.forEach((table, changes) -> {
            List<String> shared = captureWriter.inTransaction(handle -> handle.createQuery(STORE)
                    .bind("pipeline", pipeline)
                    .bind("relation", table.toString())
                    .bindArray("keys", String.class, each(changes, Noted::key))
                    .bindArray("values", String.class, each(changes, Noted::value))
                    .bindArray("deletes", Boolean.class, each(changes, Noted::deletes))
                    .bindArray("rejections", Boolean.class, each(changes, Noted::rejected))
                    .mapTo(String.class)
                    .list());
            if (!shared.isEmpty()) {
                captureWriter.snapshots().add(SnapshotRequest.ofKeys(table, shared, List.of(), false));
            }
        });
        held.clear();
    }

    private static <T> List<T> each(List<Noted> changes, Function<Noted, T> part) {
        return changes.stream().map(part).toList();
    }
}
