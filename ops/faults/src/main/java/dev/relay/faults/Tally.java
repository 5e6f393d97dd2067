package dev.relay.faults;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The checker's counts, with the first few examples of each broken guarantee. */
final class Tally {
    private static final int EXAMPLES = 3;

    private final Map<Finding, Long> counts = new EnumMap<>(Finding.class);
    private final List<String> examples = new ArrayList<>();

    void add(Finding finding, Object example) {
        if (counts.merge(finding, 1L, Long::sum) <= EXAMPLES && finding.breaksGuarantee()) {
            examples.add(finding + ": " + example);
        }
    }

    long count(Finding finding) {
        return counts.getOrDefault(finding, 0L);
    }

    boolean clean() {
        return cleanExcept(Finding.DUPLICATE);
    }

    boolean cleanExcept(Finding excused) {
        return counts.keySet().stream().noneMatch(finding -> finding.breaksGuarantee() && finding != excused);
    }

    @Override
    public String toString() {
        List<String> lines = new ArrayList<>(examples);
        for (Finding finding : Finding.values()) {
            lines.add(String.format(Locale.ROOT, "  %-17s %,9d", finding, count(finding)));
        }
        return String.join("\n", lines);
    }
}
