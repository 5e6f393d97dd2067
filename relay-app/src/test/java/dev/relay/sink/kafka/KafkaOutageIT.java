package dev.relay.sink.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.KafkaCluster;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.util.Map;
import org.junit.jupiter.api.Tag;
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

    @Test
    @Tag("long")
    void aTopicUnderMinInSyncReplicasIsNamedWithTheBrokerThatItLacks() throws Exception {
        try (KafkaCluster cluster = KafkaCluster.start(3, Map.of("min.insync.replicas", "3"));
                Rig rig = new Rig(
                        SharedServers.postgres(18),
                        SharedServers.postgres(18),
                        cluster.members().get(0).broker())) {
            cluster.createTopic(rig.topic, 1);
            rig.withLog(
                    Rig.LOG_PIPELINE.replace("$BROKERS", cluster.brokers()).replace("$TOPIC", "$TOPIC, " + IMPATIENT));
            rig.start("run");
            rig.awaitWorkers(1);
            cluster.members().get(2).broker().stop();
            rig.primary.execute("insert into log (k) values (1)");

            String cause = "2 of 3 replicas in sync, and min.insync.replicas is 3. Bring back the brokers [2]";
            Rig.eventually(() -> assertThat(rig.problems()).contains(cause));
            Rig.eventually(() -> assertThat(rig.relay("doctor").stdout()).contains(cause));
        }
    }
}
