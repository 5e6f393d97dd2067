package dev.relay.http;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.cli.Main;
import dev.relay.cli.Sinks;
import dev.relay.sandbox.ChildProcess;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What can be checked of the files in ops without a container engine or a cluster. */
class DeploymentIT {
    @Test
    void everyAlertRuleIsTestedAndPasses() {
        String tests = "ops/monitoring/alerts.test.yaml";
        try (ChildProcess promtool = new ChildProcess(new ProcessBuilder(
                "promtool", "test", "rules", Shipped.path(tests).toString()))) {
            assertThat(promtool.awaitExit()).as(promtool.log()).isZero();
        }
        assertThat(Shipped.values(tests, "alertname"))
                .containsAll(Shipped.values("ops/monitoring/alerts.yaml", "alert"));
    }

    @Test
    void theKubernetesFileIsValid() {
        Map<String, String> environment =
                Map.of("STAGING_URL", "postgresql://u@staging/relay", "PRIMARY_URL", "postgresql://u@primary/shop");
        assertThat(Sinks.configFile()
                        .read(Shipped.path("ops/kubernetes/relay.yaml"), environment)
                        .pipelines())
                .hasSize(1);
    }

    @Test
    void theComposeFileStreamsTheDemoShop() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute(Shipped.text("schema/demo-shop.sql"));
            Files.writeString(
                    rig.file,
                    Shipped.text("ops/compose/relay.yaml")
                            .replace("${STAGING_URL}", rig.staging.url())
                            .replace("${PRIMARY_URL}", rig.primary.url())
                            .replace("${MASK_KEY}", "trial")
                            .replace("kafka:9092", rig.kafka.brokers())
                            .replaceAll("topic(\\.prefix)?: ", "$0" + rig.topic + "-"));
            rig.relay("setup").orThrow();
            rig.primary.execute("""
                    insert into ads (account_id, subject, price) values (1, 'Road bike', 240);
                    insert into action_states (ad_id, action, state) values (lastval(), 'new', 'accepted')
                    """);

            rig.drain().orThrow();

            assertThat(values(rig, "ad-events").map(event -> event.path("ad")))
                    .containsExactly(Json.parse("{\"id\": 1, \"subject\": \"Road bike\", \"price\": 240.00}"));
            assertThat(values(rig, "ads")).containsExactly(Json.parse("""
                    {"id": 1, "account_id": 1, "subject": "Road bike", "price": 240.00,
                     "seller": {"id": 1, "name": "Corner Cycles"}, "images": []}
                    """));
            assertThat(values(rig, "shop.public.ads")
                            .map(change -> change.at("/after/price").asText()))
                    .containsExactly("240.00");
            assertThat(values(rig, "shop.public.accounts")
                            .map(change -> change.at("/after/email").asText()))
                    .hasSize(3)
                    .allMatch(email -> email.matches("[0-9a-f]{64}"));
        }
    }

    private static Stream<JsonNode> values(Rig rig, String topic) {
        return rig.published(rig.topic + "-" + topic).stream().map(Published::json);
    }

    @Test
    void theContainersCommandsAreRelays() {
        Stream<JsonNode> image = Shipped.text("ops/Dockerfile")
                .lines()
                .filter(line -> line.startsWith("CMD "))
                .map(line -> Json.parse(line.substring("CMD ".length())));
        Stream<JsonNode> pods = Stream.of("setup.yaml", "workers.yaml")
                .flatMap(file -> Shipped.values("ops/kubernetes/" + file, "args").stream());

        assertThat(Stream.concat(image, pods)
                        .map(words -> words.valueStream().map(JsonNode::asText).toArray(String[]::new))
                        .map(words -> Main.commandLine()
                                .parseArgs(words)
                                .subcommand()
                                .commandSpec()
                                .name()))
                .containsExactly("run", "setup", "run");
    }

    @Test
    void everyFileThatComposeMountsExists() {
        assertThat(Shipped.values("ops/compose.yaml", "volumes").stream().flatMap(JsonNode::valueStream))
                .isNotEmpty()
                .allSatisfy(mount -> assertThat(
                                Shipped.path("ops/" + mount.asText().replaceFirst(":.*", "")))
                        .exists());
    }
}
