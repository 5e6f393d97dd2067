package dev.relay.http;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.cli.Main;
import dev.relay.cli.Sinks;
import dev.relay.sandbox.ChildProcess;
import dev.relay.testing.Json;
import java.util.List;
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
    void theContainersConfigurationsAreValid() {
        Map<String, String> environment =
                Map.of("STAGING_URL", "postgresql://u@staging/relay", "PRIMARY_URL", "postgresql://u@primary/shop");
        for (String file : List.of("ops/compose/relay.yaml", "ops/kubernetes/relay.yaml")) {
            assertThat(Sinks.configFile().read(Shipped.path(file), environment).pipelines())
                    .hasSize(1);
        }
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
                        .isRegularFile());
    }
}
