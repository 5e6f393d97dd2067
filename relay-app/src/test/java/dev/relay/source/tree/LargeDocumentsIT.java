package dev.relay.source.tree;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.testing.Rig;
import org.junit.jupiter.api.Test;

class LargeDocumentsIT {
    @Test
    void aBacklogOfChangesToOneLargeDocumentSendsItOnce() throws Exception {
        try (Rig rig = new Rig();
                DocumentTopic topic = new DocumentTopic(rig)) {
            rig.primary.execute(Ads.TABLES);
            rig.setUp(Ads.PIPELINE).start("run");
            topic.awaitEqual(Ads.ORACLE);
            awaitQueued(rig, 0);
            rig.relay("pause", "ads").orThrow();

            for (int change = 1; change <= 25; change++) {
                rig.primary.execute("update photos set url = repeat('x', 800000) || " + change + " where id = 1");
                awaitQueued(rig, change);
            }
            rig.relay("resume", "ads").orThrow();

            awaitQueued(rig, 0);
            assertThat(topic.awaitEqual(Ads.ORACLE).size()).isOne();
        }
    }

    private static void awaitQueued(Rig rig, long events) {
        eventually(() -> assertThat(rig.staging.number("select count(*) from relay.queue_ads"))
                .isEqualTo(events));
    }
}
