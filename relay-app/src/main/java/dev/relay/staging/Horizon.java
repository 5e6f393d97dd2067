package dev.relay.staging;

import static java.util.stream.Collectors.joining;

import java.util.List;

/**
 * The primary's transactions that had not ended at some moment: those listed, and all after the last.
 *
 * <p>One id would not do. Transactions do not commit in the order of their ids, so the rows from one id on may include a
 * key's older row and lack its newer one.
 *
 * @param xids the oldest first
 */
public record Horizon(List<Long> xids) {
    public long oldest() {
        return xids.get(0);
    }

    /** SQL that is true of the rows that these transactions have written. */
    public String condition() {
        List<Long> open = xids.subList(0, xids.size() - 1);
        String later = "age(xmin) between 0 and age('" + xids.get(open.size()) + "'::xid)";
        // Sql.array would put each id in double quotes, and this goes between such quotes in a shell command.
        String listed = open.stream().map(String::valueOf).collect(joining(",", "{", "}"));
        return open.isEmpty() ? later : "(" + later + " or xmin = any ('" + listed + "'))";
    }
}
