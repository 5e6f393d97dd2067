package dev.relay.source.tree;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class PageSizeTest {
    private final PageSize size = new PageSize();

    /** Returns the size after some pages to a sink with this fixed delay and rate. */
    private int settled(double delaySeconds, double eventsPerSecond) {
        for (int page = 0; page < 30; page++) {
            size.adjust((long) (1e9 * (delaySeconds + size.events() / eventsPerSecond)));
        }
        return size.events();
    }

    @Test
    void aPageTakesAtMostHalfASecond() {
        assertThat(settled(0.01, 100_000)).isEqualTo(5_000);
        assertThat(settled(0.01, 100)).isBetween(19, 49);
    }

    @Test
    void aSinkThatIsSlowToAnswerStillGetsLargePages() {
        assertThat(settled(1, 1_000)).isBetween(256, 1_000);
    }

    @Test
    void anOutageIsNotTakenForTheSinksUsualDelay() {
        settled(600, 100);

        assertThat(settled(0.01, 100)).isBetween(19, 99);
    }
}
