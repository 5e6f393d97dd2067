package dev.relay.sink.kafka;

import static dev.relay.testing.Rig.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.relay.cli.Sinks;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import javax.tools.ToolProvider;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.FeatureUpdate;
import org.apache.kafka.clients.admin.UpdateFeaturesOptions;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A broker that creates no topics, grants only what it is told to, takes OAuth, and has the transactions of Kafka 3. */
class StrictBrokerIT {
    private static final String LOG = """
            p:
              source: {type: log, url: "$PRIMARY", table: log, key: [k]}
              sinks: [%s]
            """;

    private static OAuthKafka kafka;
    private final Rig rig = new Rig(SharedServers.postgres(18), SharedServers.postgres(18), kafka.secured.broker());

    @BeforeAll
    static void start() throws Exception {
        kafka = new OAuthKafka();
        try (Admin admin = kafka.secured.broker().admin()) {
            FeatureUpdate older = new FeatureUpdate((short) 1, FeatureUpdate.UpgradeType.SAFE_DOWNGRADE);
            admin.updateFeatures(Map.of("transaction.version", older), new UpdateFeaturesOptions())
                    .all()
                    .get();
        }
        allow(AclOperation.WRITE, ResourceType.TRANSACTIONAL_ID, "relay-");
    }

    private static void allow(AclOperation operation, ResourceType type, String prefix) {
        kafka.secured.allow("relay", operation, new ResourcePattern(type, prefix, PatternType.PREFIXED));
    }

    @AfterEach
    void close() throws IOException {
        rig.close();
    }

    @AfterAll
    static void stop() {
        kafka.close();
    }

    @Test
    @Tag("long")
    void aRowWhoseTopicIsMissingDeniedOrDeletedHoldsUpOnlyItsKeyUntilThatIsMended() throws Exception {
        List.of("ok_1", "ok_2", "denied").forEach(name -> rig.kafka.createTopic(topic(name), 1, Map.of()));
        allow(AclOperation.WRITE, ResourceType.TOPIC, topic("ok"));
        rig.withLog(LOG.formatted(kafka.sink("$TOPIC.{note}")));
        rig.primary.execute("""
                insert into log (k, note) select n, 'ok_missing' || n from generate_series(1, 1000) n;
                insert into log (k, note) values (1, 'ok_1'), (1001, 'denied'), (1002, 'ok.1'), (1003, 'ok_2');
                insert into log (k, note) select 2000, 'ok_1' from generate_series(1, 200)
                """);
        rig.start("run");
        awaitRecords("ok_1", 200, Rig.PATIENCE);
        rig.awaitBacklog(0);
        assertThat(reason(1)).contains(topic("ok_missing1") + " does not exist", "Create it");
        assertThat(reason(1001)).contains("Allow it Write");
        assertThat(reason(1002)).contains("cannot have it beside " + topic("ok_1"));

        rig.kafka.createTopic(topic("ok_missing1"), 1, Map.of());
        allow(AclOperation.WRITE, ResourceType.TOPIC, topic("denied"));
        awaitRecords("ok_1", 201, Rig.PATIENCE);
        awaitRecords("ok_missing1", 1, Rig.PATIENCE);
        awaitRecords("denied", 1, Rig.PATIENCE);

        try (Admin admin = rig.kafka.admin()) {
            admin.deleteTopics(List.of(topic("ok_2"))).all().get();
        }
        rig.primary.execute("insert into log (k, note) values (2000, 'ok_1'), (1003, 'ok_2'), (2000, 'ok_1')");
        // The producer by itself would wait for at least 15 seconds.
        awaitRecords("ok_1", 203, Duration.ofSeconds(14));
        eventually(() -> assertThat(reason(1003)).contains("does not exist"));
    }

    @Test
    void aMirrorNeedsReadOnlyToVerifyAndToTruncateACompactedTopic() {
        rig.kafka.createTopic(topic("plain"), 1, Map.of());
        rig.kafka.createTopic(topic("compacted"), 2, ByKey.COMPACTED);
        allow(AclOperation.WRITE, ResourceType.TOPIC, rig.topic);
        rig.primary.execute("""
                create table plain (id int primary key); create table compacted (like plain including all);
                create table missing (like plain including all); create table "no topic" (like plain including all);
                insert into plain values (1); insert into compacted values (1), (2)
                """);
        rig.setUp("""
                m:
                  source: {type: tables, url: "$PRIMARY", include: ["public.*"]}
                  sinks: [%s]
                """.formatted(kafka.sink("$TOPIC.{table}")));
        rig.primary.execute("truncate plain, missing, \"no topic\"");
        rig.start("run");
        awaitRecords("plain", 2, Rig.PATIENCE);
        rig.awaitBacklog(0);
        eventually(() -> rig.relay("status").orThrow());
        String unreadable = "does not let this user read " + topic("compacted");
        Result doctor = rig.relay("doctor").orThrow();
        assertThat(doctor.stdout() + doctor.stderr()).contains(unreadable, "\"no topic\" will be dead letters");
        assertThat(rig.relay("verify", "m").stderr()).contains(unreadable);

        rig.primary.execute("truncate compacted; insert into compacted values (2)");
        eventually(() -> assertThat(rig.problems()).contains(unreadable, "Allow the user Read"));
        allow(AclOperation.READ, ResourceType.TOPIC, topic("compacted"));

        rig.awaitBacklog(0);
        assertThat(new ByKey(rig, topic("compacted")).rows()).isEqualTo(ByKey.source(rig, "compacted"));

        // A topic that may still not be read can only be emptied and filled.
        rig.primary.execute("insert into plain values (2)");
        assertThat(rig.relay("recover", "m", "--force").orThrow().stdout())
                .contains(topic("plain"), "a truncate and a new copy");
        awaitRecords("plain", 5, Rig.PATIENCE);
        assertThat(rig.published(topic("plain")).stream()
                        .map(record -> record.json().get("op").asText()))
                .containsExactly("r", "t", "c", "t", "r");
        allow(AclOperation.READ, ResourceType.TOPIC, rig.topic);
        rig.relay("verify", "m").orThrow();
    }

    @Test
    void eachAbortBeginsANewEpochButNotForAWorkerThatIsFenced() throws Exception {
        rig.kafka.createTopic(rig.topic, 1, ByKey.COMPACTED);
        rig.configure(Rig.LOG_PIPELINE);
        KafkaSinkConfig config = (KafkaSinkConfig) Sinks.configFile()
                .read(rig.file, Map.of())
                .pipeline("p")
                .sinks()
                .get(0);
        String id = KafkaClients.transactionalId(7, config.name());
        try (Transactions transactions = new Transactions(new KafkaClients(config), 7, 1 << 20);
                Admin admin = rig.kafka.admin()) {
            for (int aborts = 1; aborts <= 20; aborts++) {
                assertThat(write(transactions, null)).isNotNull();
                assertThat(admin.describeTransactions(List.of(id))
                                .description(id)
                                .get()
                                .producerEpoch())
                        .isEqualTo(aborts);
            }
            assertThat(write(transactions, "before")).isNull();

            admin.fenceProducers(List.of(id)).all().get();

            assertThatThrownBy(() -> write(transactions, null)).isInstanceOf(RuntimeException.class);
            assertThatThrownBy(() -> write(transactions, "after")).isInstanceOf(RuntimeException.class);
        }
        assertThat(rig.published()).map(Published::key).containsExactly("before");
    }

    private Exception write(Transactions transactions, String key) {
        transactions.begin();
        transactions.send(new ProducerRecord<>(rig.topic, key == null ? null : key.getBytes(UTF_8), new byte[1]), 1);
        return transactions.end();
    }

    @Test
    void aWrongOAuthSecretIsNamedButNotShown() {
        rig.primary.execute("create table log (id int primary key, k int)");
        rig.configure(LOG.formatted(kafka.sink("$TOPIC").replace(OAuthKafka.SECRET, "hunter3")));

        Result doctor = rig.relay("doctor");

        assertThat(doctor.stdout() + doctor.stderr())
                .contains("has no OAuth token")
                .doesNotContain("hunter");
    }

    @Test
    void relayClasspathAddsALoginPlugIn(@TempDir Path classes) throws IOException {
        Path source = Files.writeString(
                classes.resolve("PlugIn.java"),
                "public class PlugIn extends org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler {}");
        assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, "-proc:none", source.toString()))
                .isZero();
        rig.primary.execute("create table log (id int primary key, k int)");
        rig.configure(LOG.formatted(kafka.sink("$TOPIC.{k}").replaceFirst("[\\w.]+LoginCallbackHandler", "PlugIn")));

        assertThat(rig.relay("doctor").stdout()).contains("PlugIn", "add its jar to RELAY_CLASSPATH");
        RelayProcess.run(Map.of("RELAY_CLASSPATH", classes.toString()), "doctor", "-c", rig.file.toString())
                .orThrow();
    }

    private String topic(String name) {
        return rig.topic + "." + name;
    }

    private String reason(int key) {
        return String.join(
                "", rig.staging.column("select error from relay.dead_letters where key = '" + key + "' order by seq"));
    }

    private void awaitRecords(String name, int count, Duration patience) {
        Awaitility.await()
                .atMost(patience)
                .untilAsserted(
                        () -> assertThat(rig.published(topic(name)).size()).isEqualTo(count));
    }
}
