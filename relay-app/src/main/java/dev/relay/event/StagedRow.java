package dev.relay.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgJson;
import dev.relay.postgres.PgType;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A row of a queue. Its values are slices of the bytes that staging sent.
 *
 * @param bounds for each column, where its UTF-8 text starts and ends in the data; a start of -1 is NULL
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record StagedRow(long seq, boolean replay, byte[] data, int[] bounds) {
    boolean isNull(int column) {
        return bounds[2 * column] < 0;
    }

    @Nullable
    String text(int column) {
        int from = bounds[2 * column];
        return from < 0 ? null : new String(data, from, bounds[2 * column + 1] - from, UTF_8);
    }

    byte @Nullable [] bytes(int column) {
        return isNull(column) ? null : Arrays.copyOfRange(data, bounds[2 * column], bounds[2 * column + 1]);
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

    void writeJson(int column, PgType type, JsonBuffer out) {
        if (isNull(column)) {
            out.append("null");
        } else {
            PgJson.write(type, data, bounds[2 * column], bounds[2 * column + 1], out);
        }
    }
}
