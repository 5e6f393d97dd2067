package dev.relay.faults.upgrade;

import static java.util.stream.Collectors.groupingBy;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** Compares whole values with what was written, and prints a line for each comparison. */
final class Oracle {
    private static final Pattern WRITE = Pattern.compile("write_\\d+_");
    private static final int EXAMPLES = 3;

    private final List<String> failures = new ArrayList<>();

    /** Each expected item must be there as often as it is expected, in any order, and no other. */
    void sameItems(String place, List<Item> expected, List<Item> found) {
        report(place, found.size(), differences(expected, found));
    }

    /** The same, and in order within each key. */
    void sameHistory(String place, List<Item> expected, List<Item> found) {
        List<String> differences = differences(expected, found);
        if (differences.isEmpty()) {
            Map<Integer, List<Item>> byKey = found.stream().collect(groupingBy(Item::id));
            expected.stream().collect(groupingBy(Item::id)).forEach((id, items) -> {
                if (!items.equals(byKey.get(id))) {
                    differences.add("reordered: key " + id);
                }
            });
        }
        report(place, found.size(), differences);
    }

    /** Each write's note has a name of its own, so a script that has one twice repeats a change. */
    void noWriteTwice(String place, String script) {
        Set<String> seen = new HashSet<>();
        List<String> repeats = WRITE.matcher(script)
                .results()
                .filter(write -> !seen.add(write.group()))
                .map(write -> "repeated: " + write.group())
                .toList();
        report(place, seen.size(), repeats);
    }

    private static List<String> differences(List<Item> expected, List<Item> found) {
        Map<Item, Integer> surplus = new HashMap<>();
        expected.forEach(item -> surplus.merge(item, -1, Integer::sum));
        Set<Item> known = Set.copyOf(surplus.keySet());
        found.forEach(item -> surplus.merge(item, 1, Integer::sum));
        List<String> differences = new ArrayList<>();
        surplus.forEach((item, count) -> {
            if (count != 0) {
                String kind = count < 0 ? "lost" : known.contains(item) ? "repeated" : "unexpected";
                differences.add(kind + ": key " + item.id() + " " + item);
            }
        });
        return differences;
    }

    private void report(String place, int compared, List<String> differences) {
        System.out.printf("  %-52s %,7d compared, %,d wrong%n", place, compared, differences.size());
        differences.stream().limit(EXAMPLES).forEach(example -> System.out.println("    " + example));
        failures.addAll(differences);
    }

    List<String> failures() {
        return failures;
    }
}
