package dev.relay.faults;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class TortureIT {
    @Test
    void aShortRunBreaksNoGuarantee() {
        assertThat(TortureCommand.execute("--seed=1", "--faults=21", "--events=50000"))
                .isZero();
    }
}
