package dev.relay;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class MaxRateIT {
    @Test
    @Tag("long")
    void theRateHoldsOverAllProcessesTogether() throws Exception {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE + "  max_rate: 100")) {
            rig.start("run");
            rig.start("run");
            rig.awaitWorkers(2);

            long start = System.nanoTime();
            rig.primary.execute("insert into log (k) select generate_series(1, 600)");
            List<Published> events = rig.awaitPublished(600);

            // Six seconds, less the first batches. With a rate each, the processes would need three.
            assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(5_500));
            assertThat(events).hasSize(600);
        }
    }
}
