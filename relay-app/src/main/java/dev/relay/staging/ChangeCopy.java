package dev.relay.staging;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.event.ChangeEvent;
import dev.relay.event.ChangeFormat;
import dev.relay.event.Column;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;

/** Collects changes in COPY's binary format, which needs no escaping, and sends them a chunk at a time. */
final class ChangeCopy {
    private static final int CHUNK_BYTES = 512 << 10;
    private static final byte[] HEADER = Arrays.copyOf("PGCOPY\n\377\r\n".getBytes(ISO_8859_1), 19);

    private final String sql;
    private ByteBuffer chunk = empty();

    ChangeCopy(TableName queue) {
        this.sql = "copy %s (%s, barrier, relay_replay, relay_done) from stdin (format binary)"
                .formatted(
                        queue.sql(),
                        Sql.identifiers(
                                ChangeFormat.COLUMNS.stream().map(Column::name).toList()));
    }

    private static ByteBuffer empty() {
        return ByteBuffer.allocate(CHUNK_BYTES + (64 << 10)).put(HEADER);
    }

    /** Returns whether the chunk is full. */
    boolean add(ChangeEvent change, boolean replay, List<String> done) {
        room(7).putShort((short) (ChangeFormat.COLUMNS.size() + 3)).putInt(1).put((byte)
                change.op().letter());
        text(change.table().schema());
        text(change.table().name());
        text(change.key());
        bytes(ChangeFormat.before(change));
        bytes(ChangeFormat.after(change));
        text(change.isWhole() ? null : Sql.array(change.unchanged().stream()));
        number(change.schema().version());
        number(change.commit().xid());
        number(change.commit().lsn());
        number(change.commit().millis());
        bytes(ChangeFormat.details(change));
        flag(change.isBarrier());
        flag(replay);
        bytes(done.isEmpty() ? null : array(done));
        return chunk.position() >= CHUNK_BYTES;
    }

    /** One dimension, no NULLs, the type, the length and the lower bound; then the elements. */
    private static byte[] array(List<String> texts) {
        List<byte[]> elements = texts.stream().map(text -> text.getBytes(UTF_8)).toList();
        ByteBuffer array = ByteBuffer.allocate(
                20 + elements.stream().mapToInt(element -> 4 + element.length).sum());
        array.putInt(1)
                .putInt(0)
                .putInt((int) PgType.TEXT.oid())
                .putInt(elements.size())
                .putInt(1);
        elements.forEach(element -> array.putInt(element.length).put(element));
        return array.array();
    }

    private void text(@Nullable String value) {
        bytes(value == null ? null : value.getBytes(UTF_8));
    }

    private void bytes(byte @Nullable [] value) {
        if (value == null) {
            room(4).putInt(-1);
        } else {
            room(4 + value.length).putInt(value.length).put(value);
        }
    }

    private void number(long value) {
        room(12).putInt(8).putLong(value);
    }

    private void flag(boolean value) {
        bytes(value ? new byte[] {1} : null);
    }

    private ByteBuffer room(int bytes) {
        if (chunk.remaining() < bytes) {
            chunk = ByteBuffer.allocate(chunk.position() + bytes + (64 << 10)).put(chunk.flip());
        }
        return chunk;
    }

    boolean isEmpty() {
        return chunk.position() == HEADER.length;
    }

    long send(Connection connection) throws SQLException {
        room(2).putShort((short) -1);
        CopyIn copy = connection.unwrap(PGConnection.class).getCopyAPI().copyIn(sql);
        copy.writeToCopy(chunk.array(), 0, chunk.position());
        chunk = chunk.capacity() > 2 * CHUNK_BYTES ? empty() : chunk.position(HEADER.length);
        return copy.endCopy();
    }
}
