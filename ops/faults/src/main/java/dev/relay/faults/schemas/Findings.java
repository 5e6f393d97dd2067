package dev.relay.faults.schemas;

import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** What a round has seen: each case's first failure, and how often each feature was used. */
final class Findings {
    private final Map<String, Finding> byCase = new LinkedHashMap<>();
    private final Map<Feature, Integer> used = new EnumMap<>(Feature.class);
    private int steps;
    private int invalidSteps;
    private long nanosBesideRelay;
    private long nanosOnTwin;

    synchronized void fail(Case failed, Finding finding) {
        byCase.putIfAbsent(failed.name(), finding);
    }

    /** Fails the cases that the message names or, if it names none, all of them. */
    void blame(List<Case> suspects, Finding.Kind kind, String message) {
        List<Case> named =
                suspects.stream().filter(one -> one.isNamedIn(message)).toList();
        boolean shared = named.isEmpty() && suspects.size() > 1;
        for (Case one : named.isEmpty() ? suspects : named) {
            // A command's output can have a line for each of many cases.
            String own = message.lines().filter(one::isNamedIn).limit(3).collect(Collectors.joining("\n"));
            fail(one, new Finding(kind, named.size() > 1 ? own : message, shared));
        }
    }

    synchronized List<Case> standing(List<Case> cases) {
        return cases.stream().filter(one -> !byCase.containsKey(one.name())).toList();
    }

    synchronized Map<String, Finding> byCase() {
        return new LinkedHashMap<>(byCase);
    }

    synchronized void count(Set<Feature> features) {
        features.forEach(feature -> used.merge(feature, 1, Integer::sum));
    }

    /** A step is invalid if it fails on the twin too. */
    synchronized void countStep(boolean valid, long besideRelay, long onTwin) {
        steps++;
        invalidSteps += valid ? 0 : 1;
        nanosBesideRelay += besideRelay;
        nanosOnTwin += onTwin;
    }

    /** Adds the counts of a round that has ended. */
    synchronized void addCounts(Findings round) {
        round.used.forEach((feature, count) -> used.merge(feature, count, Integer::sum));
        steps += round.steps;
        invalidSteps += round.invalidSteps;
        nanosBesideRelay += round.nanosBesideRelay;
        nanosOnTwin += round.nanosOnTwin;
    }

    synchronized String tally() {
        StringBuilder text = new StringBuilder();
        String group = "";
        for (Feature feature : Feature.values()) {
            text.append(feature.group().equals(group) ? ", " : "%n%-11s".formatted(feature.group()));
            text.append(feature.member()).append(": ").append(used.getOrDefault(feature, 0));
            group = feature.group();
        }
        return "%s%n%n%,d transactions took %.1f s beside Relay and %.1f s on the twin. PostgreSQL refused %,d of them on both."
                .formatted(text, steps, nanosBesideRelay / 1e9, nanosOnTwin / 1e9, invalidSteps);
    }
}
