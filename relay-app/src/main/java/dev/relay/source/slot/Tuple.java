package dev.relay.source.slot;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgJson;
import dev.relay.postgres.PgType;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.List;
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

    /** Makes a row of so many values, which are added in order. */
    public static final class Builder {
        private final ByteArrayOutputStream data = new ByteArrayOutputStream(256);
        private final int[] bounds;
        private int next;

        public Builder(int columns) {
            this.bounds = new int[2 * columns];
        }

        /** Null is NULL. */
        public void add(byte @Nullable [] value) {
            add(value == null ? NULL : 0, value == null ? 0 : value.length, value);
        }

        public void addUnchanged() {
            add(UNCHANGED, 0, null);
        }

        public void copy(Tuple row, int column) {
            add(row.bounds[2 * column], row.bounds[2 * column + 1], row.data);
        }

        private void add(int from, int to, byte @Nullable [] source) {
            bounds[next++] = from < 0 ? from : data.size();
            if (from >= 0 && source != null) {
                data.write(source, from, to - from);
            }
            bounds[next++] = data.size();
        }

        public Tuple build() {
            return new Tuple(data.toByteArray(), bounds);
        }
    }

    /** A row with these values, of which a null is NULL. */
    public static Tuple of(List<@Nullable String> values) {
        Builder row = new Builder(values.size());
        for (String value : values) {
            row.add(value == null ? null : value.getBytes(UTF_8));
        }
        return row.build();
    }

    /** The same row with each value's bytes replaced. */
    public Tuple map(UnaryOperator<byte[]> change) {
        Builder changed = new Builder(columns());
        for (int column = 0; column < columns(); column++) {
            if (isNull(column)) {
                changed.copy(this, column);
            } else {
                changed.add(change.apply(bytes(column)));
            }
        }
        return changed.build();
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

    public int columns() {
        return bounds.length / 2;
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
