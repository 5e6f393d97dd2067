package dev.relay.sink.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.Kafka;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.util.Map;
import org.junit.jupiter.api.Test;

class KafkaOutageIT {
    private static final String IMPATIENT =
            "properties: {max.block.ms: 2000, request.timeout.ms: 1500, delivery.timeout.ms: 2000}";

    @Test
    void aBrokerTooFewForTheTransactionLogIsNamedAsTheCause() throws Exception {
        try (Kafka kafka = Kafka.start(Map.of("transaction.state.log.replication.factor", "3"));
                Rig rig = new Rig(SharedServers.postgres(18), SharedServers.postgres(18), kafka)) {
            rig.primary.execute("create table log (id serial primary key, k int)");
            rig.configure(Rig.LOG_PIPELINE.replace("$TOPIC", "$TOPIC, " + IMPATIENT));

            assertThat(rig.relay("doctor").stdout())
                    .contains("1 broker up, and transaction.state.log.replication.factor is 3", "to at most 1")
                    .doesNotContain("Check that the brokers are up");
        }
    }
}
