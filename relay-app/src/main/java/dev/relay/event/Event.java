package dev.relay.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgJson;
import dev.relay.postgres.PgType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One staged row on its way to one sink. Its values are slices of the bytes that staging sent. */
public final class Event {
    /** What an enrichment that found no row has decided, in rising order of force. */
    public enum Fate {
        PUBLISH,
        DELETE_KEY,
        SKIP
    }

    private final long seq;
    private final boolean replay;
    private final byte[] data;
    private final int[] bounds;

    private boolean wanted;
    private @Nullable String rejection;
    private Fate fate = Fate.PUBLISH;
    private List<Member> members = List.of();
    private long enrichedBytes;
    private boolean follower;
    private boolean needsWhole;
    private @Nullable Event whole;
    private @Nullable Event removal;

    /**
     * Wraps a row.
     *
     * @param wanted whether the sink wants this event and does not have it
     * @param bounds for each column, where its UTF-8 text starts and ends in the data; a start of -1 is NULL
     */
    public Event(long seq, boolean replay, boolean wanted, byte[] data, int[] bounds) {
        this.seq = seq;
        this.replay = replay;
        this.wanted = wanted;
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
        return wanted;
    }

    public void drop() {
        wanted = false;
    }

    /** Sends the event to the dead letters. It keeps the first reason that it is given. */
    public void reject(String reason) {
        rejection = rejection == null ? reason : rejection;
    }

    public @Nullable String rejection() {
        return rejection;
    }

    /** It goes behind its key's dead letters, so nothing is looked up for it. */
    public void markFollower() {
        follower = true;
    }

    public boolean isFollower() {
        return follower;
    }

    public void noteEnrichedBytes(long bytes) {
        enrichedBytes += bytes;
    }

    /** How much its enrichments have read, even if that was too much to keep. */
    public long enrichedBytes() {
        return enrichedBytes;
    }

    /** Asks for the TOAST values that this change lacks. */
    public void needWhole() {
        needsWhole = true;
    }

    public boolean needsWhole() {
        return needsWhole && wanted;
    }

    /** Gives it the same change with those values. */
    public void setWhole(Event filled) {
        whole = filled;
    }

    /** The change with its TOAST values if they have been read, or else this one. */
    public Event wholeIfRead() {
        return whole == null ? this : whole;
    }

    /** The sink gets a delete of the row's key instead. */
    public void replaceByRemoval(Event delete) {
        wanted = false;
        removal = delete;
    }

    /** What the sink gets: this event, the same with its whole row, or a delete. */
    public Event forSink() {
        if (removal != null || whole == null) {
            return removal == null ? this : removal;
        }
        whole.wanted = wanted;
        whole.rejection = rejection;
        whole.fate = fate;
        whole.members = members;
        return whole;
    }

    /** A new event in the same place of the queue, with other values for some columns. */
    Event with(Map<Integer, Optional<byte[]>> replaced) {
        JsonBuffer out = new JsonBuffer(data.length);
        int[] moved = new int[bounds.length];
        for (int column = 0; 2 * column < bounds.length; column++) {
            Optional<byte[]> value = replaced.get(column);
            moved[2 * column] = (value == null ? isNull(column) : value.isEmpty()) ? -1 : out.size();
            if (value != null) {
                value.ifPresent(out::append);
            } else if (!isNull(column)) {
                out.append(data, bounds[2 * column], bounds[2 * column + 1]);
            }
            moved[2 * column + 1] = out.size();
        }
        return new Event(seq, replay, wanted, out.toBytes(), moved);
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

    public boolean hasMember(String name) {
        return members.stream().anyMatch(member -> member.slot().name().equals(name));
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
