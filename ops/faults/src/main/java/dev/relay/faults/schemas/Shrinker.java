package dev.relay.faults.schemas;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/**
 * Takes steps and columns out of a failing case for as long as it fails in the same way. A round takes many seconds
 * however small it is, so each tries a dozen smaller cases side by side, under names of their own.
 */
final class Shrinker {
    static final int AT_ONCE = 12;

    record Shrunk(Case smallest, Finding finding) {}

    private final Case original;
    private final Setting setting;
    private final Function<List<Case>, Map<String, Finding>> round;

    Shrinker(Case original, Setting setting, Function<List<Case>, Map<String, Finding>> round) {
        this.original = original;
        this.setting = setting;
        this.round = round;
    }

    /** Starts no round after the time is up. Empty if neither the case nor any part of it failed again. */
    Optional<Shrunk> shrink(Finding.Kind kind, Duration time) {
        Instant deadline = Instant.now().plus(time);
        Optional<Shrunk> best = Optional.empty();
        Set<Integer> removed = Set.of();
        // These are groups of parts that may yet go. One that cannot go as a whole is split.
        Deque<List<Integer>> groups = new ArrayDeque<>(split(original.parts(), AT_ONCE - 1));
        groups.addFirst(List.of());
        while (!groups.isEmpty() && Instant.now().isBefore(deadline)) {
            List<List<Integer>> tried = new ArrayList<>();
            while (tried.size() < AT_ONCE && !groups.isEmpty()) {
                tried.add(groups.removeFirst());
            }
            List<Optional<Finding>> results = run(removed, tried, kind);
            List<List<Integer>> spare = new ArrayList<>();
            for (int i = 0; i < tried.size(); i++) {
                if (results.get(i).isPresent()) {
                    spare.add(tried.get(i));
                } else if (tried.get(i).size() > 1) {
                    groups.addAll(split(tried.get(i), 3));
                }
            }
            if (spare.isEmpty() && best.isEmpty()) {
                break;
            }
            // Groups that can each go may not all go together, so the next round tries ever more of them.
            List<List<Integer>> unions = new ArrayList<>();
            for (int i = 1; i <= spare.size(); i++) {
                unions.add(spare.subList(0, i).stream().flatMap(List::stream).toList());
            }
            List<Optional<Finding>> together = new ArrayList<>();
            if (!spare.isEmpty()) {
                together.add(results.get(tried.indexOf(spare.get(0))));
                together.addAll(run(removed, unions.subList(1, unions.size()), kind));
            }
            int most = together.size() - 1;
            while (most > 0 && together.get(most).isEmpty()) {
                most--;
            }
            if (most >= 0) {
                removed = union(removed, unions.get(most));
                best = Optional.of(
                        new Shrunk(original.without(removed), together.get(most).orElseThrow()));
                groups.addAll(spare.subList(most + 1, spare.size()));
            }
        }
        return best;
    }

    private List<Optional<Finding>> run(Set<Integer> removed, List<List<Integer>> groups, Finding.Kind kind) {
        List<Case> variants = new ArrayList<>();
        for (List<Integer> group : groups) {
            variants.add(CaseGenerator.generate(original.seed(), setting, original.name() + "v" + variants.size())
                    .without(union(removed, group)));
        }
        Map<String, Finding> findings = variants.isEmpty() ? Map.of() : round.apply(variants);
        return variants.stream()
                .map(variant -> Optional.ofNullable(findings.get(variant.name()))
                        .filter(finding -> finding.kind() == kind && !finding.shared())
                        .map(finding -> new Finding(kind, finding.detail().replace(variant.name(), original.name()))))
                .toList();
    }

    private static Set<Integer> union(Set<Integer> some, List<Integer> more) {
        Set<Integer> all = new HashSet<>(some);
        all.addAll(more);
        return all;
    }

    private static List<List<Integer>> split(List<Integer> parts, int most) {
        int count = Math.min(most, parts.size());
        List<List<Integer>> groups = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            groups.add(parts.subList(i * parts.size() / count, (i + 1) * parts.size() / count));
        }
        return groups;
    }
}
