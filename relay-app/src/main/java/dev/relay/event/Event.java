package dev.relay.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgJson;
import dev.relay.postgres.PgType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One staged row on its way to the sinks. Its values are slices of the bytes that staging sent. */
public final class Event {
    /** What an enrichment that found no row has decided, in rising order of force. */
    public enum Fate {
        PUBLISH,
        DELETE_KEY,
        SKIP
    }

    public static final long ALL_SINKS = -1;

    private final long seq;
    private final boolean replay;
    private final byte[] data;
    private final int[] bounds;

    private long waitingSinks;
    private long rejectingSinks;
    private String rejection = "";
    private Fate fate = Fate.PUBLISH;
    private List<Member> members = List.of();

    /**
     * Wraps a row.
     *
     * @param waitingSinks a bit for each of the pipeline's sinks that wants this event and does not have it
     * @param bounds for each column, where its UTF-8 text starts and ends in the data; a start of -1 is NULL
     */
    public Event(long seq, boolean replay, long waitingSinks, byte[] data, int[] bounds) {
        this.seq = seq;
        this.replay = replay;
        this.waitingSinks = waitingSinks;
        this.data = data;
        this.bounds = bounds;
    }

    /** Its place in the queue. A staging crash can give it to another row, so it never leaves Relay. */
    public long seq() {
        return seq;
    }

    public boolean replay() {
        return replay;
    }

    public boolean isNull(int column) {
        return bounds[2 * column] < 0;
    }

    public @Nullable String text(int column) {
        int from = bounds[2 * column];
        return from < 0 ? null : new String(data, from, bounds[2 * column + 1] - from, UTF_8);
    }

    /** -1 if the text is empty or NULL. */
    int firstByte(int column) {
        return isNull(column) || bounds[2 * column] == bounds[2 * column + 1] ? -1 : data[bounds[2 * column]] & 0xFF;
    }

    /** Of a bigint that is not NULL. Each change has several, so they are read without making a string. */
    long number(int column) {
        boolean negative = firstByte(column) == '-';
        long value = 0;
        for (int at = bounds[2 * column] + (negative ? 1 : 0); at < bounds[2 * column + 1]; at++) {
            value = 10 * value + (data[at] - '0');
        }
        return negative ? -value : value;
    }

    byte[] bytes(int column) {
        return Arrays.copyOfRange(data, bounds[2 * column], bounds[2 * column + 1]);
    }

    void writeJson(int column, PgType type, JsonBuffer out) {
        if (isNull(column)) {
            out.append("null");
        } else {
            PgJson.write(type, data, bounds[2 * column], bounds[2 * column + 1], out);
        }
    }

    public int size() {
        return data.length;
    }

    public boolean wanted() {
        return waitingSinks != 0;
    }

    public boolean waitsFor(int sink) {
        return (waitingSinks & (1L << sink)) != 0;
    }

    public void notWantedBy(int sink) {
        waitingSinks &= ~(1L << sink);
    }

    /** Sends the event to the dead letters of the sinks whose bits are set. */
    public void reject(long sinks, String reason) {
        rejectingSinks |= sinks;
        rejection = reason;
    }

    public @Nullable String rejection(int sink) {
        return (rejectingSinks & (1L << sink)) == 0 ? null : rejection;
    }

    public Fate fate() {
        return fate;
    }

    public void decide(Fate decided) {
        if (decided.compareTo(fate) > 0) {
            fate = decided;
        }
    }

    public void add(Member member) {
        if (members.isEmpty()) {
            members = new ArrayList<>(2);
        }
        members.add(member);
    }

    /** The generated columns, then the enrichments. */
    public List<Member> members() {
        return members;
    }

    /** Adds the members to a JSON object that is being written. */
    public void writeMembers(JsonBuffer out) {
        for (Member member : members) {
            out.appendLabel(member.slot().label());
            out.append(member.json());
        }
    }
}
