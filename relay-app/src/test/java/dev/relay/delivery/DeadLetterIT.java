package dev.relay.delivery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Json;
import dev.relay.testing.Orders;
import dev.relay.testing.Rig;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.common.config.ConfigResource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Guarantee 6. */
class DeadLetterIT {
    private static final String DEAD =
            "select sink || ':' || (event ->> 'id') from relay.dead_letters order by sink, seq";

    @Test
    void anOversizeRowParksItsKeyAndARetrySendsItAheadOfRowsStillInTheQueue() throws Exception {
        try (Rig rig = new Rig()) {
            rig.kafka.createTopic(rig.topic, 1, Map.of("max.message.bytes", "4000000"));
            rig.withLog(Rig.LOG_PIPELINE);
            rig.primary.execute(
                    "insert into log (k, note) values (1, 'a'), (1, repeat('payload-marker', 150000)), (2, 'b'), (1, 'c')");
            RelayProcess.Result first = rig.drain();
            rig.primary.execute("insert into log (k) values (1), (2)");
            rig.drain();

            assertThat(first.exitCode()).isOne();
            assertThat(first.stderr()).contains("2 events are in dead letters").doesNotContain("payload-marker");
            assertThat(Orders.ids(rig.published())).containsExactly(1L, 3L, 6L);
            assertThat(rig.staging.column(DEAD)).containsExactly("kafka:2", "kafka:4", "kafka:5");
            assertThat(rig.relay("dead", "list", "p").stdout())
                    .containsPattern("kafka +1 +3 .* 2100\\d+ bytes, over the limit of 1048576");
            assertThat(rig.problems()).contains("3 events are in dead letters");

            rig.relay("dead", "retry", "p", "--key", "1").orThrow();
            assertThat(rig.drain().exitCode()).as("a retry that fails again").isOne();
            assertThat(rig.staging.column(DEAD)).hasSize(3);

            rig.primary.execute("insert into log (k) values (1)");
            rig.awaitBacklog(1);
            rig.configure(Rig.LOG_PIPELINE.replace("$TOPIC", "$TOPIC, properties: {max.request.size: 4000000}"));
            rig.relay("dead", "retry", "p", "--all").orThrow();
            rig.drain().orThrow();

            Orders.assertEachRowOnceInOrder(rig);
            assertThat(rig.staging.column(DEAD)).isEmpty();
        }
    }

    @Test
    void discardingTheFirstLetterOfAKeySendsThoseBehindIt() throws Exception {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE.replace("$TOPIC", "\"$TOPIC.{note}\""))) {
            rig.primary.execute(
                    "insert into log (k, note) values (1, E'no \\u009b topic'), (1, 'a'), (1, 'a'), (2, '?')");
            rig.drain();

            String shown =
                    rig.relay("dead", "show", "p", "--key", "1").orThrow().stdout();
            assertThat(shown).doesNotContain("\u009b");
            assertThat(shown.lines().map(Json::parse))
                    .map(line -> line.path("event"))
                    .isEqualTo(rig.primary.json("select to_jsonb(log) from log where k = 1 order by id"));
            assertThat(shown.lines().map(Json::parse))
                    .map(line -> line.path("error").asText().startsWith("waits behind"))
                    .containsExactly(false, true, true);

            rig.relay("dead", "discard", "p", "--key", "1", "--first").orThrow();
            assertThat(rig.relay("dead", "discard", "p", "--key", "1", "--first")
                            .orThrow()
                            .stderr())
                    .contains("nothing was discarded");
            RelayProcess relay = rig.start("run", "--until-empty", "--log-level", "debug");
            assertThat(relay.awaitExit()).isOne();
            assertThat(relay.log()).contains("DEBUG p (sink kafka): a batch of 2 is done");
            assertThat(Orders.ids(rig.published(rig.topic + ".a"))).containsExactly(2L, 3L);
            assertThat(rig.staging.column(DEAD)).containsExactly("kafka:4");
        }
    }

    @Test
    void aCommandThatNamesASinkLeavesTheLettersOfOtherSinksAlone() throws Exception {
        try (Rig rig = new Rig()
                .withLog(Rig.LOG_PIPELINE
                        + "    - {type: kafka, name: audit, brokers: \"$BROKERS\", topic: $TOPIC.audit}\n")) {
            rig.staging.execute("""
                    insert into relay.dead_letters (pipeline, sink, key, event, error, seq, replay)
                    select 'p', sink, '1', jsonb_build_object('id', id), 'refused', id, false
                    from unnest('{audit,kafka}'::text[]) sink, generate_series(1, 2) id
                    """);

            assertThat(rig.relay("dead", "list", "p", "--sink", "audit").stdout())
                    .containsPattern("audit +1 +2 ")
                    .doesNotContain("kafka");
            assertThat(rig.relay("dead", "show", "p", "--key", "1", "--sink", "audit")
                            .stdout()
                            .lines())
                    .map(line -> Json.parse(line).path("sink").asText())
                    .containsExactly("audit", "audit");
            assertThat(rig.relay("dead", "discard", "p", "--all", "--sink", "adit")
                            .exitCode())
                    .isOne();

            rig.relay("dead", "discard", "p", "--key", "1", "--first", "--sink", "audit")
                    .orThrow();
            assertThat(rig.staging.column(DEAD)).containsExactly("audit:2", "kafka:1", "kafka:2");
            assertThat(rig.staging.column("select sink from relay.retries")).containsExactly("audit");

            rig.relay("dead", "discard", "p", "--all", "--sink", "kafka").orThrow();
            assertThat(rig.staging.column(DEAD)).containsExactly("audit:2");
            assertThat(rig.staging.column("select sink from relay.retries")).containsExactly("audit");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void onlyTheEventsThatTheBrokerRefusesAreParked(boolean fencing) throws Exception {
        try (Rig rig = new Rig()) {
            rig.kafka.createTopic(rig.topic, 3, Map.of("max.message.bytes", "20000", "cleanup.policy", "compact"));
            rig.withLog(Rig.LOG_PIPELINE.replace("$TOPIC", "$TOPIC, fencing: " + fencing));
            rig.primary.execute("""
                    insert into log (k, note)
                    select nullif(n, 1700), repeat('x', case when n in (500, 1200) then 30000 else 50 end) from generate_series(1, 2000) n
                    """);

            assertThat(rig.drain().exitCode()).isOne();

            assertThat(rig.staging.column(DEAD)).containsExactly("kafka:500", "kafka:1200", "kafka:1700");
            assertThat(rig.staging.column("select error from relay.dead_letters order by seq"))
                    .satisfiesExactly(
                            error -> assertThat(error).contains("over the limit of 20000"),
                            error -> assertThat(error).contains("over the limit of 20000"),
                            error -> assertThat(error).contains("without key"));
            List<Long> ids = Orders.ids(rig.published());
            assertThat(fencing ? ids : Set.copyOf(ids)).hasSize(1997).doesNotContain(500L, 1200L, 1700L);
        }
    }

    @Test
    void aForbiddenTopicNameParksTheKeyForThatSinkAlone() throws Exception {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE + """
                    - {type: kafka, name: routed, brokers: "$BROKERS", topic: "$TOPIC.{note}"}
                """)) {
            rig.primary.execute(
                    "insert into log (k, note) values (1, 'no; spaces'), (1, 'fine'), (2, 'fine'), (3, null)");
            rig.start("run");
            Rig.eventually(
                    () -> assertThat(rig.staging.column(DEAD)).containsExactly("routed:1", "routed:2", "routed:4"));
            assertThat(rig.relay("dead", "list", "p", "--key", "1").stdout())
                    .contains(".no; spaces\" is not a topic name")
                    .doesNotContain("NULL");

            assertThat(rig.relay("dead", "discard", "p").exitCode()).isEqualTo(2);
            rig.relay("dead", "discard", "p", "--key", "3").orThrow();
            rig.staging.execute("update relay.dead_letters set event = jsonb_set(event, '{note}', '\"fine\"')");
            rig.relay("dead", "retry", "p").orThrow();
            rig.primary.execute("insert into log (k, note) values (1, 'fine'), (3, 'fine')");

            Rig.eventually(() -> assertThat(rig.published(rig.topic + ".fine")).hasSize(5));
            assertThat(Orders.ids(rig.published(rig.topic + ".fine")))
                    .containsExactlyInAnyOrder(1L, 2L, 3L, 5L, 6L)
                    .containsSubsequence(1L, 2L, 5L);
            Orders.assertEachRowOnceInOrder(rig);
        }
    }

    @Test
    void aRetryBesideLiveTrafficKeepsEachKeysOrder() throws Exception {
        try (Rig rig = new Rig()) {
            rig.kafka.createTopic(rig.topic, 1, Map.of("max.message.bytes", "500000"));
            rig.withLog(Rig.LOG_PIPELINE);
            rig.start("run", "--workers", "2");
            String rows = "insert into log (k) select n % 4 from generate_series(1, 8000) n";
            rig.primary.execute(
                    "insert into log (k, note) select n, repeat('x', 600000) from generate_series(0, 2) n; " + rows);
            Rig.eventually(() -> assertThat(rig.staging.column(DEAD)).hasSize(6003));
            try (Admin admin = rig.kafka.admin()) {
                AlterConfigOp raise =
                        new AlterConfigOp(new ConfigEntry("max.message.bytes", "1000000"), AlterConfigOp.OpType.SET);
                admin.incrementalAlterConfigs(
                                Map.of(new ConfigResource(ConfigResource.Type.TOPIC, rig.topic), List.of(raise)))
                        .all()
                        .get();
            }

            rig.primary.execute(rows);
            rig.relay("dead", "retry", "p", "--all").orThrow();
            for (int round = 0; round < 5; round++) {
                rig.primary.execute(rows);
            }

            Rig.eventually(() -> assertThat(rig.published()).hasSize(56_003));
            Orders.assertEachRowOnceInOrder(rig);
        }
    }
}
