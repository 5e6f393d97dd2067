package dev.relay.source.slot;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgJson;
import dev.relay.postgres.PgType;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A row's values as UTF-8 text: for each column, where it starts and ends in the data. */
public final class Tuple {
    static final int NULL = -1;
    static final int UNCHANGED = -2;

    private final byte[] data;
    private final int[] bounds;

    Tuple(byte[] data, int[] bounds) {
        this.data = data;
        this.bounds = bounds;
    }

    /** A row with these values, of which a null is NULL. */
    public static Tuple of(List<@Nullable String> values) {
        ByteArrayOutputStream data = new ByteArrayOutputStream();
        int[] bounds = new int[2 * values.size()];
        for (int column = 0; column < values.size(); column++) {
            String value = values.get(column);
            bounds[2 * column] = value == null ? NULL : data.size();
            data.writeBytes(Objects.toString(value, "").getBytes(UTF_8));
            bounds[2 * column + 1] = data.size();
        }
        return new Tuple(data.toByteArray(), bounds);
    }

    /** The same row with each value's bytes replaced. */
    public Tuple map(UnaryOperator<byte[]> change) {
        ByteArrayOutputStream changed = new ByteArrayOutputStream(data.length);
        int[] moved = bounds.clone();
        for (int column = 0; column < bounds.length / 2; column++) {
            if (!isNull(column)) {
                moved[2 * column] = changed.size();
                changed.writeBytes(change.apply(bytes(column)));
                moved[2 * column + 1] = changed.size();
            }
        }
        return new Tuple(changed.toByteArray(), moved);
    }

    /** Of a value that is not NULL. */
    public byte[] bytes(int column) {
        return Arrays.copyOfRange(data, bounds[2 * column], bounds[2 * column + 1]);
    }

    /** Reads a line of COPY's text format, undoing its escapes in place. */
    public static Tuple ofCopy(byte[] line, int columns) {
        int[] bounds = new int[2 * columns];
        int at = 0;
        for (int index = 0; index < bounds.length; index += 2) {
            boolean isNull = line[at] == '\\' && line[at + 1] == 'N';
            bounds[index] = isNull ? NULL : at;
            // Most values have no escape, and need not be moved.
            while (line[at] != '\\' && (line[at] > '\n' || line[at] < '\t')) {
                at++;
            }
            int end = at;
            while (line[at] != '\t' && line[at] != '\n') {
                byte next = line[at++];
                line[end++] = next == '\\' ? unescape(line[at++]) : next;
            }
            bounds[index + 1] = end;
            at++;
        }
        return new Tuple(line, bounds);
    }

    private static byte unescape(byte letter) {
        int control = "btnvfr".indexOf(letter);
        return control < 0 ? letter : (byte) ('\b' + control);
    }

    public boolean isNull(int column) {
        return bounds[2 * column] < 0;
    }

    public boolean isUnchanged(int column) {
        return bounds[2 * column] == UNCHANGED;
    }

    /** Takes the values that were not resent from the old row, which is a slice of the same message. */
    public void fillFrom(Tuple before) {
        for (int index = 0; index < bounds.length; index += 2) {
            if (bounds[index] == UNCHANGED && before.bounds[index] >= 0) {
                System.arraycopy(before.bounds, index, bounds, index, 2);
            }
        }
    }

    public @Nullable String text(int column) {
        int from = bounds[2 * column];
        return from < 0 ? null : new String(data, from, bounds[2 * column + 1] - from, UTF_8);
    }

    public void writeJson(int column, PgType type, JsonBuffer out) {
        if (bounds[2 * column] < 0) {
            out.append("null");
        } else {
            PgJson.writeTrusted(type, data, bounds[2 * column], bounds[2 * column + 1], out);
        }
    }

    /** Whether the value's JSON says less than its text. */
    public boolean losesAsJson(int column, PgType type) {
        return !isNull(column) && PgJson.loses(type, data, bounds[2 * column], bounds[2 * column + 1]);
    }

    public int size() {
        return data.length;
    }
}
