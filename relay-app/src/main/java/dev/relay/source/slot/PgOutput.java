package dev.relay.source.slot;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.event.ChangeEvent;
import dev.relay.postgres.TableName;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Decodes pgoutput's messages. Tuples are slices of the message's own bytes. */
public final class PgOutput {
    /** PostgreSQL counts microseconds from 2000-01-01. */
    private static final long EPOCH_MILLIS = 946_684_800_000L;

    private PgOutput() {}

    public static Message decode(ByteBuffer in) {
        return decode(in, UTF_8);
    }

    /** Values stay as they were sent, and only names are read in the character set. */
    public static Message decode(ByteBuffer in, Charset names) {
        return switch (in.get()) {
            case 'B' -> begin(in);
            case 'C' -> new Message.Commit(in.getLong(in.position() + 9));
            case 'R' -> relation(in, names);
            case 'I' -> row(ChangeEvent.Op.CREATE, in);
            case 'U' -> row(ChangeEvent.Op.UPDATE, in);
            case 'D' -> row(ChangeEvent.Op.DELETE, in);
            case 'T' -> truncate(in);
            default -> new Message.Other();
        };
    }

    private static Message begin(ByteBuffer in) {
        long lsn = in.getLong();
        long millis = EPOCH_MILLIS + in.getLong() / 1000;
        return new Message.Begin(new ChangeEvent.Commit(unsigned(in), lsn, millis));
    }

    private static Message relation(ByteBuffer in, Charset names) {
        long oid = unsigned(in);
        TableName table = new TableName(string(in, names), string(in, names));
        boolean full = in.get() == 'f';
        List<Message.Attribute> attributes = new ArrayList<>();
        for (int left = in.getShort(); left > 0; left--) {
            boolean identifies = (in.get() & 1) != 0;
            attributes.add(new Message.Attribute(string(in, names), unsigned(in), in.getInt(), identifies));
        }
        return new Message.Relation(oid, table, full, attributes);
    }

    private static Message row(ChangeEvent.Op op, ByteBuffer in) {
        long relation = unsigned(in);
        if (in.get() == 'N') {
            return new Message.Row(op, relation, null, tuple(in));
        }
        Tuple before = tuple(in);
        return new Message.Row(op, relation, before, in.hasRemaining() && in.get() == 'N' ? tuple(in) : null);
    }

    private static Tuple tuple(ByteBuffer in) {
        int[] bounds = new int[2 * in.getShort()];
        for (int index = 0; index < bounds.length; index += 2) {
            byte kind = in.get();
            if (kind == 't') {
                int length = in.getInt();
                bounds[index] = in.arrayOffset() + in.position();
                bounds[index + 1] = bounds[index] + length;
                in.position(in.position() + length);
            } else {
                bounds[index] = kind == 'u' ? Tuple.UNCHANGED : Tuple.NULL;
            }
        }
        return new Tuple(in.array(), bounds);
    }

    private static Message truncate(ByteBuffer in) {
        int count = in.getInt();
        in.get();
        return new Message.Truncate(
                Stream.generate(() -> unsigned(in)).limit(count).toList());
    }

    private static long unsigned(ByteBuffer in) {
        return Integer.toUnsignedLong(in.getInt());
    }

    private static String string(ByteBuffer in, Charset charset) {
        int start = in.position();
        int end = start;
        while (in.get(end) != 0) {
            end++;
        }
        in.position(end + 1);
        return new String(in.array(), in.arrayOffset() + start, end - start, charset);
    }
}
