package dev.relay.faults.schemas;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class CaseGeneratorTest {
    @Test
    void aSeedAlwaysGivesTheSameCase() {
        for (long seed = 0; seed < 100; seed++) {
            assertThat(generate(seed)).usingRecursiveComparison().isEqualTo(generate(seed));
        }
    }

    @Test
    void aThousandCasesHaveEveryFeature() {
        Set<Feature> unused = EnumSet.range(Feature.POSTGRES_15, Feature.PARTITION_TRUNCATE);
        for (long seed = 0; seed < 1000; seed++) {
            unused.removeAll(Setting.of(seed, null, true, Set.of()).features());
            generate(seed).steps().forEach(step -> unused.removeAll(step.features()));
        }
        assertThat(unused).isEmpty();
    }

    @Test
    void shrinkingLeavesOnlyTheStepsThatTheFailureNeeds() {
        Case original = generate(3);
        Set<Integer> needed = Set.of(
                original.steps().get(2).part(),
                original.steps().get(original.steps().size() - 1).part());
        Shrinker shrinker = new Shrinker(original, Setting.of(3, null, true, Set.of()), variants -> {
            Map<String, Finding> findings = new HashMap<>();
            variants.stream()
                    .filter(variant -> variant.parts().containsAll(needed))
                    .forEach(variant -> findings.put(variant.name(), new Finding(Finding.Kind.MISSING_ROW, "")));
            return findings;
        });

        Case smallest = shrinker.shrink(Finding.Kind.MISSING_ROW, Duration.ofMinutes(1))
                .orElseThrow()
                .smallest();

        assertThat(smallest.parts()).containsExactlyInAnyOrderElementsOf(needed);
    }

    private static Case generate(long seed) {
        return CaseGenerator.generate(seed, Setting.of(seed, null, true, Set.of()));
    }
}
