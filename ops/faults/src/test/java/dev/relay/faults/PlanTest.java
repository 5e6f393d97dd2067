package dev.relay.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.faults.Fault.Kind;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PlanTest {
    private static final List<Kind> MAJOR =
            Stream.of(Kind.values()).filter(Kind::isMajor).toList();

    @Test
    void theSeedDecidesThePlan() {
        assertThat(plan(1)).isEqualTo(plan(1)).isNotEqualTo(plan(2));
    }

    @Test
    void aFullRunHasEveryKindOfFault() {
        assertThat(plan(1).faults())
                .hasSize(200 + MAJOR.size())
                .map(Fault::kind)
                .contains(Kind.values());
    }

    private static Plan plan(long seed) {
        return Plan.random(seed, 200, kind -> true).with(seed, MAJOR);
    }
}
