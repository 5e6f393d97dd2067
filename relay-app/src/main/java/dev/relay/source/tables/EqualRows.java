package dev.relay.source.tables;

import static java.util.stream.Collectors.toMap;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Row;
import dev.relay.event.TableSchema;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.RowCounts;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Passes changes to their target, and gives keys to the rows of keyless tables. Equal rows are numbered from 1, and a
 * delete takes the highest. The counts are committed with the changes, so a change that is delivered twice has one key.
 * The keys of a filtered table's {@link MatchingRows} are counted in the same way, each 0 or 1 times.
 */
final class EqualRows {
    private static final int HELD_CHANGES = 2_000;
    private static final int HELD_BYTES = 4 << 20;

    private record Held(SourceChange read, boolean keyless, boolean filtered, boolean replay, List<String> done) {
        Hash hash() {
            return new Hash(change().table().toString(), keyless ? change().key() : MatchingRows.hash(change().key()));
        }

        ChangeEvent change() {
            return read.change();
        }
    }

    private record Hash(String relation, String hash) {}

    private final CaptureWriter captureWriter;
    private final ChangeTarget target;
    private final ArrayKeys arrayKeys;
    private final MatchingRows matching;
    private final List<Held> held = new ArrayList<>();

    private long bytes;

    /** The key of the last keyless row that was deleted. The CREATE of an update comes right after its DELETE. */
    private String deleted = "";

    EqualRows(CaptureWriter captureWriter, ChangeTarget target) {
        this.captureWriter = captureWriter;
        this.target = target;
        this.arrayKeys = new ArrayKeys(captureWriter);
        this.matching = new MatchingRows(captureWriter);
    }

    ArrayKeys arrayKeys() {
        return arrayKeys;
    }

    static String key(String hash, long number) {
        return "{\"" + TableSchema.ROW_KEY + "\":\"" + hash + "-" + number + "\"}";
    }

    /** The hash that {@link #key} was given. Of any other key, some text that is no hash. */
    static String hashIn(String key) {
        return key.replaceFirst("^\\{\"" + TableSchema.ROW_KEY + "\":\"(.*)-\\d+\"}$", "$1");
    }

    /** Counts are looked up for many changes at once, so all that follow a keyless one are held back with it. */
    void add(SourceChange read, boolean keyless, boolean replay, List<String> done) {
        arrayKeys.note(read);
        Held next = new Held(read, keyless, false, replay, done);
        if (held.isEmpty() && !keyless) {
            stage(read.change(), next);
        } else {
            hold(next);
        }
    }

    /** For a table with a key and a condition. A row that does not meet it comes as a delete. */
    void addFiltered(SourceChange read, boolean replay, List<String> done) {
        arrayKeys.note(read);
        hold(new Held(read, false, true, replay, done));
    }

    private void stage(ChangeEvent change, Held as) {
        target.add(change, as.read().rejection(), as.replay(), as.done());
    }

    private void hold(Held next) {
        held.add(next);
        Row row = next.change().after() == null
                ? next.change().before()
                : next.change().after();
        bytes += row == null ? 0 : row.size();
        if (held.size() >= HELD_CHANGES || bytes > HELD_BYTES) {
            flush();
        }
    }

    /** Whether a keyless table has a row with one of these keys. */
    boolean hasAny(TableName table, Set<String> keys) {
        flush();
        RowCounts counts = new RowCounts(captureWriter.pipeline().name(), table);
        return counts.absent(captureWriter, keys).size() < keys.size();
    }

    /** A table's counts start again with a truncate or a snapshot. */
    void forget(TableName table) {
        arrayKeys.forget(table);
        flush();
        captureWriter.update("""
                delete from relay.equal_rows where pipeline = ? and relation = ?
                """, captureWriter.pipeline().name(), table.toString());
    }

    /** Must come before the capture writer's commit. */
    void flush() {
        arrayKeys.flush();
        if (!held.isEmpty()) {
            stageHeld();
        }
        target.flush();
    }

    private void stageHeld() {
        Map<Hash, Long> counts = takeCounts(held.stream()
                .filter(next -> next.keyless() || next.filtered())
                .map(Held::hash)
                .distinct()
                .toList());
        for (Held next : held) {
            ChangeEvent change = next.change();
            boolean deletes = change.op() == ChangeEvent.Op.DELETE;
            if (next.keyless()) {
                long count = counts.getOrDefault(next.hash(), 0L);
                // A row that the first snapshot has not reached has no count yet.
                counts.put(next.hash(), deletes ? Math.max(0, count - 1) : count + 1);
                change = change.withKey(key(change.key(), deletes ? Math.max(1, count) : count + 1));
                ChangeEvent.Counterpart other = change.counterpart();
                if (deletes) {
                    deleted = change.key();
                } else if (other != null) {
                    change = change.withCounterpart(new ChangeEvent.Counterpart(deleted, other.row()));
                }
            } else if (next.filtered()) {
                Hash hash = next.hash();
                change = counts.getOrDefault(hash, 0L) > 0
                        ? change
                        : matching.ofUnmatched(next.read()).orElse(null);
                // A key with a dead letter counts, so that its next change is sent and clears the letter.
                counts.put(hash, change == null || (deletes && next.read().rejection() == null) ? 0L : 1L);
            }
            if (change != null) {
                stage(change, next);
            }
        }
        held.clear();
        bytes = 0;
        putCounts(counts);
    }

    private Map<Hash, Long> takeCounts(List<Hash> hashes) {
        return captureWriter.inTransaction(handle -> handle.createQuery("""
                delete from relay.equal_rows e using unnest(:relations, :hashes::uuid[]) wanted (relation, hash)
                where (e.pipeline, e.relation, e.hash) = (:pipeline, wanted.relation, wanted.hash)
                returning e.relation, e.hash, count
                """)
                .bind("pipeline", captureWriter.pipeline().name())
                .bindArray(
                        "relations",
                        String.class,
                        hashes.stream().map(Hash::relation).toList())
                .bindArray(
                        "hashes", String.class, hashes.stream().map(Hash::hash).toList())
                .map((row, context) -> Map.entry(new Hash(row.getString(1), row.getString(2)), row.getLong(3)))
                .collect(toMap(Map.Entry::getKey, Map.Entry::getValue)));
    }

    private void putCounts(Map<Hash, Long> counts) {
        captureWriter.update(
                """
                insert into relay.equal_rows
                select ?, * from unnest(?, ?::uuid[], ?) given (relation, hash, count) where count > 0
                """,
                captureWriter.pipeline().name(),
                counts.keySet().stream().map(Hash::relation).toArray(String[]::new),
                counts.keySet().stream().map(Hash::hash).toArray(String[]::new),
                counts.values().toArray(Long[]::new));
    }
}
