package dev.relay.source.tree;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.PostgresPair;
import dev.relay.testing.Db;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("long")
class DocumentsFailoverIT {
    @Test
    void aSwitchoverSendsNothingAgainAndALaggingStandbyIsRecoveredFrom() throws IOException {
        try (PostgresPair pair = PostgresPair.start(18, Map.of());
                Rig rig = new Rig(pair.primary(), SharedServers.postgres(18), SharedServers.kafka());
                DocumentTopic topic = new DocumentTopic(rig)) {
            String database = rig.primary.name();
            rig.primary.execute(Shop.SCHEMA);
            rig.primary.execute(Shop.rows(1));
            rig.setUp(Shop.PIPELINE.replace("$PRIMARY", pair.url(database))).start("run");
            topic.awaitEqual(Shop.ORACLE);
            pair.awaitStandby();

            pair.switchOver();
            Db second = new Db(pair.primary(), database);
            second.execute("update notes set order_id = 12");
            assertThat(topic.awaitEqual(second, Shop.ORACLE))
                    .extracting(Published::key)
                    .containsOnly("{\"id\":11}", "{\"id\":12}");

            pair.rejoin();
            pair.awaitStandby();
            pair.detachStandby();
            second.execute("update order_tags set order_id = 13; insert into orders (id) values (19)");
            topic.awaitEqual(second, Shop.ORACLE);
            pair.primary().crash();
            pair.promote();
            eventually(() -> assertThat(rig.problems()).contains("relay recover shop"));
            rig.relay("recover", "shop").orThrow();
            Db third = new Db(pair.primary(), database);
            assertThat(topic.awaitEqual(third, Shop.ORACLE))
                    .extracting(Published::key)
                    .containsOnly("{\"id\":11}", "{\"id\":13}", "{\"id\":19}");

            // The links must be those of the new primary, where the tag never moved.
            third.execute("update tags set label = 'present'");
            assertThat(topic.awaitEqual(third, Shop.ORACLE))
                    .extracting(Published::key)
                    .containsOnly("{\"id\":11}");
        }
    }
}
