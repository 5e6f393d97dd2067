package dev.relay.source.tables;

import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * How far a walk over a table has come. Staging stores its {@link #text}.
 *
 * @param partition the OID of the one that is being read, or 0 if the table is read as a whole
 * @param key the last row's, as SQL strings; empty before the first row
 */
record ScanPosition(long partition, List<String> key) {
    private static final Pattern PARTITION = Pattern.compile("partition (\\d+): ");
    private static final Pattern STRING = Pattern.compile("E?(?:'[^']*+')++");

    static ScanPosition parse(String text) {
        Matcher partition = PARTITION.matcher(text);
        return new ScanPosition(
                partition.lookingAt() ? Long.parseLong(partition.group(1)) : 0,
                STRING.matcher(text).results().map(MatchResult::group).toList());
    }

    String text() {
        return (partition == 0 ? "" : "partition " + partition + ": ") + String.join(", ", key);
    }
}
