package dev.relay.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.cli.Sinks;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;

class DefinitionTest {
    private static final Path FILES = Path.of("src/test/resources/dev/relay/config");

    private final Config config = Sinks.configFile().read(FILES.resolve("released-keys.yaml"), Map.of());

    /** If it differed, every process would take an unchanged file for a changed one after an upgrade, and stop. */
    @Test
    void everyKeyIsRecordedAsTheFirstReleaseRecordedIt() {
        String recorded = config.pipelines().stream()
                .map(pipeline -> "--- # " + pipeline.name() + "\n"
                        + Definition.of(pipeline).yaml())
                .collect(joining());

        assertThat(FILES.resolve("released-definitions.yaml")).content(UTF_8).isEqualTo(recorded);
    }

    @Test
    void noPasswordIsPrinted() {
        assertThat(config.toString()).contains("ssl.key.password").doesNotContain("hunter2");
    }
}
