package dev.relay.faults.schemas;

import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One transaction of the application, or one statement outside any.
 *
 * <p>Text that belongs to an optional column is marked with that column's number, so that the shrinker can take the
 * column out of a whole script. Steps and columns draw their numbers from one counter.
 */
record Step(int part, Phase phase, List<String> marked, Set<Feature> features) {
    private static final Pattern MARK = Pattern.compile("«(\\d+)\\|([^»]*)»");

    static String mark(int part, String text) {
        return "«" + part + "|" + text + "»";
    }

    List<String> statements() {
        return without(Set.of()).marked.stream()
                .map(sql -> MARK.matcher(sql).replaceAll("$2"))
                .toList();
    }

    List<Integer> columns() {
        return MARK.matcher(String.join("", marked))
                .results()
                .map(mark -> Integer.valueOf(mark.group(1)))
                .toList();
    }

    Step without(Set<Integer> columns) {
        List<String> rest = marked.stream()
                .map(sql -> MARK.matcher(sql)
                        .replaceAll(mark -> columns.contains(Integer.valueOf(mark.group(1)))
                                ? ""
                                : Matcher.quoteReplacement(mark.group())))
                .filter(sql -> !sql.isEmpty())
                .toList();
        return new Step(part, phase, rest, features);
    }
}
