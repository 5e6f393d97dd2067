package dev.relay.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.util.function.LongUnaryOperator;
import org.junit.jupiter.api.Test;

class HealthCheckerTest {
    private static final Duration LIMIT = Duration.ofSeconds(10);

    private final HealthChecker checker = new HealthChecker();
    private final Tally tally = new Tally();

    @Test
    void healthyPastTheLimitIsCounted() {
        watch(second -> second, second -> 7);
        hear(10, true);
        hear(20, false);
        hear(30, true);

        assertThat(checker.overdue()).hasSize(2);
        assertThat(falselyHealthy()).isEqualTo(1);
    }

    @Test
    void changesThatHaveJustLeftTheSourceMayWaitInStagingUpToTheLimit() {
        watch(second -> second, second -> 7);
        hear(20, false, true);
        hear(24, true);
        hear(34, true);
        assertThat(falselyHealthy()).isEqualTo(1);
    }

    @Test
    void healthyBetweenTwoReportsOfTheSameWaitAtTheSourceIsCounted() {
        watch(second -> second, second -> 7);
        hear(20, false, true);
        hear(24, true);
        hear(28, false, true);
        assertThat(falselyHealthy()).isEqualTo(1);
    }

    @Test
    void aPipelineThatMovesMayBeHealthy() {
        watch(second -> second, second -> second / 12);
        hear(30, true);

        assertThat(falselyHealthy()).isZero();
    }

    @Test
    void aPipelineWithNothingToSendMayBeHealthy() {
        watch(second -> 100, second -> 7);
        hear(30, true);

        assertThat(falselyHealthy()).isZero();
    }

    @Test
    void aReadingThatEndsAfterTheStandstillIsNotJudged() {
        watch(second -> second, second -> second <= 30 ? 7 : second);
        hear(30, true);

        assertThat(falselyHealthy()).isZero();
    }

    @Test
    void healthyAtTheEndWithALossIsCounted() {
        tally.add(Finding.LOST, "a row");
        hear(30, true);

        assertThat(falselyHealthy()).isEqualTo(1);
    }

    private void watch(LongUnaryOperator commits, LongUnaryOperator topicEnd) {
        for (long second = 0; second <= 40; second++) {
            checker.observe(Instant.ofEpochSecond(second), commits.applyAsLong(second), topicEnd.applyAsLong(second));
        }
    }

    private void hear(long second, boolean healthy) {
        hear(second, healthy, false);
    }

    private void hear(long second, boolean healthy, boolean waitsAtSource) {
        checker.hear(new HealthChecker.Verdict(
                Instant.ofEpochSecond(second), Instant.ofEpochSecond(second + 2), healthy, waitsAtSource, LIMIT));
    }

    private long falselyHealthy() {
        checker.finish(tally);
        return tally.count(Finding.FALSELY_HEALTHY);
    }
}
