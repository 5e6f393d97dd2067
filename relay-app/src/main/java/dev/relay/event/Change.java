package dev.relay.event;

import dev.relay.failure.Failure;
import dev.relay.postgres.TableName;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One change in a mirror's queue. From PostgreSQL the key and the rows are JSON objects, with values as
 * {@code to_jsonb} gives them and types in a {@link Layout}. For MongoDB, see {@link Documents}.
 *
 * @param key empty for a change to the whole table
 * @param before what the source sent of the old row. With CREATE, the former key of a row whose key has changed, under
 *     which the sink finds the unchanged values.
 * @param after the new row. With the DELETE that follows such a CREATE, the new key if it only respells a number.
 * @param unchanged the columns that are left out of {@code after} because PostgreSQL did not resend them
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record Change(
        Op op,
        TableName table,
        String key,
        byte @Nullable [] before,
        byte @Nullable [] after,
        List<String> unchanged,
        long layout,
        Commit commit) {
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
     * @param xid 0 for a copied row, which belongs to none
     * @param lsn the commit's place in the source's log
     */
    public record Commit(long xid, long lsn, long millis) {
        /** For a row that is only read, and for a log's event. */
        public static final Commit NONE = new Commit(0, 0, 0);
    }

    /** A change with no row: a delete by key or, with an empty key, a truncate. */
    public static Change removal(TableName table, String key, long layout, Commit commit) {
        return new Change(key.isEmpty() ? Op.TRUNCATE : Op.DELETE, table, key, null, null, List.of(), layout, commit);
    }

    /** Whether the row takes its unchanged values from the one under its former key. A DELETE of that key follows. */
    public boolean isMove() {
        return op == Op.CREATE && before != null;
    }

    /** Whether {@code after} is a row, which a removal never has. */
    public boolean hasRow() {
        return after != null && op != Op.DELETE;
    }

    /** A barrier touches more than one key, so it is delivered after all earlier changes and before all later ones. */
    public boolean isBarrier() {
        return key.isEmpty() || isMove();
    }

    /** Whether the sink's row is right afterwards, whatever it was before. */
    public boolean isWhole() {
        return unchanged.isEmpty();
    }

    /** The change with all of its row. A move is then a plain CREATE, since nothing is taken from the former key. */
    public Change withWholeRow(byte[] row) {
        return with(op, isMove() ? null : before, row);
    }

    /** Another change of the same key, with nothing left out. */
    public Change with(Op otherOp, byte @Nullable [] otherBefore, byte @Nullable [] otherAfter) {
        return new Change(otherOp, table, key, otherBefore, otherAfter, List.of(), layout, commit);
    }

    public Change withKey(String value) {
        return new Change(op, table, value, before, after, unchanged, layout, commit);
    }

    public Change at(Commit value) {
        return new Change(op, table, key, before, after, unchanged, layout, value);
    }
}
