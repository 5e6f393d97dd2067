package dev.relay.event;

import static java.util.Objects.requireNonNull;

import dev.relay.failure.Failure;
import dev.relay.postgres.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One event, from any source. It is immutable: what delivery decides about it is kept in a {@link PendingEvent}. A log's row is a CREATE. Its values stay the bytes that staging holds until an encoder
 * asks for them.
 *
 * @param key a mirrored row's is a JSON object, and a log's is {@link Row#text(List)} of its key's columns. It is empty
 *     for a change to the whole table.
 * @param before what the source sent of the old row
 * @param after the new row, or the list of an INDEXES
 * @param otherKey for a move, the former key, under which the sink finds the unchanged values. For the DELETE that
 *     follows a move, the new key if it only respells a number.
 * @param unchanged the TOAST columns that {@code after} lacks, because PostgreSQL did not resend them
 * @param seq its {@code relay_seq}, or 0 if it is not from the queue. A crash of staging can give a log's to another row.
 * @param fields the generated columns, then the enrichments
 * @param tombstone an enrichment with {@code missing: delete} found no row, so the sink must delete the key
 * @param counterpart null unless it is half of an update
 */
public record ChangeEvent(
        Op op,
        TableSchema schema,
        String key,
        @Nullable Row before,
        @Nullable Row after,
        @Nullable String otherKey,
        List<String> unchanged,
        Commit commit,
        long seq,
        boolean replay,
        List<EnrichedField> fields,
        boolean tombstone,
        @Nullable Counterpart counterpart) {
    /**
     * The other half of an update that changed the key, and so became a DELETE and a CREATE.
     *
     * @param row for the CREATE in a keyless table, the old row
     */
    public record Counterpart(String key, @Nullable Row row) {}

    /** What happened. The letters are Debezium's. */
    public enum Op {
        READ('r'),
        CREATE('c'),
        UPDATE('u'),
        DELETE('d'),
        TRUNCATE('t'),
        /** A MongoDB collection's indexes, as they are now. See {@link Documents}. */
        INDEXES('i');

        private static final Op[] ALL = values();

        private final char letter;

        Op(char letter) {
            this.letter = letter;
        }

        public char letter() {
            return letter;
        }

        static Op of(int letter) {
            for (Op op : ALL) {
                if (op.letter == letter) {
                    return op;
                }
            }
            throw Failure.needsPerson(
                    "the queue has a row with an unknown op. Delete it: only capture writes to a mirror's queue.");
        }
    }

    /**
     * The source transaction.
     *
     * @param xid 0 for a snapshot's row, which belongs to none
     * @param lsn the commit's place in the source's log
     */
    public record Commit(long xid, long lsn, long millis) {
        /** For a row that is only read, and for a log's event. */
        public static final Commit NONE = new Commit(0, 0, 0);
    }

    /** An event that is no half of an update. */
    public ChangeEvent(
            Op op,
            TableSchema schema,
            String key,
            @Nullable Row before,
            @Nullable Row after,
            @Nullable String otherKey,
            List<String> unchanged,
            Commit commit,
            long seq,
            boolean replay,
            List<EnrichedField> fields,
            boolean tombstone) {
        this(op, schema, key, before, after, otherKey, unchanged, commit, seq, replay, fields, tombstone, null);
    }

    /** A change as capture makes it, with nothing left out of its rows. */
    public static ChangeEvent of(
            Op op, TableSchema schema, String key, @Nullable Row before, @Nullable Row after, Commit commit) {
        return new ChangeEvent(op, schema, key, before, after, null, List.of(), commit, 0, false, List.of(), false);
    }

    /** A change with no row: a delete by key or, with an empty key, a truncate. */
    public static ChangeEvent removal(TableSchema schema, String key, Commit commit) {
        return of(key.isEmpty() ? Op.TRUNCATE : Op.DELETE, schema, key, null, null, commit);
    }

    public TableName table() {
        return schema.table();
    }

    /** Whether the row takes its unchanged values from the one under its former key. A DELETE of that key follows. */
    public boolean isMove() {
        return op == Op.CREATE && otherKey != null;
    }

    /** A barrier touches more than one key, so it is delivered after all earlier changes and before all later ones. */
    public boolean isBarrier() {
        return isMove() || (key.isEmpty() && !schema.isLog());
    }

    public boolean isWhole() {
        return unchanged.isEmpty();
    }

    /** Whether a sink that has this event needs none of its key's earlier ones. Every event of a log counts. */
    public boolean supersedesEarlier() {
        return isWhole() && !schema.isLog();
    }

    /** The key as dead letters store it. A mirror's starts with the table, so a truncate's is the start of all its rows'. */
    public String parkingKey() {
        return schema.isLog() ? key : table() + " " + key;
    }

    /** The {@link #parkingKey} of the row that a move comes from. */
    public Optional<String> formerParkingKey() {
        return isMove() ? Optional.of(table() + " " + otherKey) : Optional.empty();
    }

    /** Another change of the same key in the same place of the queue, with nothing left out or added. */
    public ChangeEvent as(Op otherOp, @Nullable Row otherBefore, @Nullable Row otherAfter) {
        return new ChangeEvent(
                otherOp, schema, key, otherBefore, otherAfter, null, List.of(), commit, seq, replay, List.of(), false);
    }

    /** With more columns' JSON in {@code after}, which then counts as whole. A move becomes a plain CREATE. */
    public ChangeEvent completedBy(Map<String, byte[]> values, Map<String, String> exactTexts) {
        byte[] row = RowJson.with(requireNonNull(after).json(), schema, values);
        Map<String, String> texts = new HashMap<>(exactTexts);
        texts.keySet().retainAll(values.keySet());
        texts.putAll(after.exactTexts());
        return as(op, before, new JsonRow(schema, row, texts))
                .withFields(fields, tombstone)
                .withCounterpart(counterpart);
    }

    /** The CREATE of an update as that update. */
    public ChangeEvent asUpdate() {
        return as(Op.UPDATE, requireNonNull(counterpart).row(), after)
                .withUnchanged(unchanged, null)
                .withFields(fields, tombstone);
    }

    public ChangeEvent withCounterpart(@Nullable Counterpart other) {
        return new ChangeEvent(
                op, schema, key, before, after, otherKey, unchanged, commit, seq, replay, fields, tombstone, other);
    }

    public ChangeEvent withUnchanged(List<String> columns, @Nullable String other) {
        return new ChangeEvent(
                op, schema, key, before, after, other, columns, commit, seq, replay, fields, tombstone, counterpart);
    }

    public ChangeEvent under(TableSchema other) {
        return new ChangeEvent(
                op,
                other,
                key,
                before,
                after,
                otherKey,
                unchanged,
                commit,
                seq,
                replay,
                fields,
                tombstone,
                counterpart);
    }

    /** With another {@code relay_seq}. */
    public ChangeEvent at(long place) {
        return new ChangeEvent(
                op, schema, key, before, after, otherKey, unchanged, commit, place, replay, fields, tombstone);
    }

    public ChangeEvent withKey(String value) {
        return new ChangeEvent(
                op,
                schema,
                value,
                before,
                after,
                otherKey,
                unchanged,
                commit,
                seq,
                replay,
                fields,
                tombstone,
                counterpart);
    }

    ChangeEvent withFields(List<EnrichedField> values, boolean deletes) {
        return new ChangeEvent(
                op, schema, key, before, after, otherKey, unchanged, commit, seq, replay, values, deletes, counterpart);
    }
}
