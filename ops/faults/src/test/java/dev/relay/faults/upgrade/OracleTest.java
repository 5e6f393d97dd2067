package dev.relay.faults.upgrade;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class OracleTest {
    private static final Item FIRST = new Item(1, 1, "a", "m");
    private static final Item SECOND = new Item(1, 2, "b", "m");
    private static final Item OTHER_KEY = new Item(2, 3, "c", "m");

    private final Oracle oracle = new Oracle();

    private List<String> kindsFoundIn(Item... topic) {
        oracle.sameHistory("topic", List.of(FIRST, SECOND, OTHER_KEY), List.of(topic));
        return oracle.failures().stream()
                .map(failure -> failure.substring(0, failure.indexOf(':')))
                .toList();
    }

    @Test
    void keysMayOvertakeEachOther() {
        assertThat(kindsFoundIn(OTHER_KEY, FIRST, SECOND)).isEmpty();
    }

    @Test
    void aRepeatAndALossDoNotCancelOut() {
        assertThat(kindsFoundIn(FIRST, SECOND, SECOND)).containsExactlyInAnyOrder("repeated", "lost");
    }

    @Test
    void aChangedValueIsFound() {
        assertThat(kindsFoundIn(FIRST, new Item(1, 2, "b", ""), OTHER_KEY))
                .containsExactlyInAnyOrder("lost", "unexpected");
    }

    @Test
    void aKeyOutOfOrderIsFound() {
        assertThat(kindsFoundIn(SECOND, FIRST, OTHER_KEY)).containsExactly("reordered");
    }

    @Test
    void aWriteThatAScriptHasTwiceIsFound() {
        oracle.noWriteTwice("script", "write_1_ write_11_ write_1_");

        assertThat(oracle.failures()).containsExactly("repeated: write_1_");
    }
}
