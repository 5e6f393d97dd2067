package dev.relay.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;

class CommandLineIT {
    static Stream<String> commands() {
        return Main.commandLine().getSubcommands().keySet().stream();
    }

    @ParameterizedTest
    @MethodSource("commands")
    void eachHelpHasAnExampleOfItsOwnThatParses(String name) {
        assertThat(Rig.command(name, "--help").orThrow().stdout()).contains("Example: ");
        CommandLine relay = Main.commandLine();
        String footer =
                relay.getSubcommands().get(name).getCommandSpec().usageMessage().footer()[0];
        Matcher example = Pattern.compile("relay (" + name + "[^)]*)").matcher(footer);
        assertThat(example.find()).as(footer).isTrue();

        relay.parseArgs(Pattern.compile("\"[^\"]*\"|\\S+")
                .matcher(example.group(1))
                .results()
                .map(word -> word.group())
                .toArray(String[]::new));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"postgresql://me:hunter2@a/b", "--sorce=postgresql://me:hunter2@a/b", "--force=password=hunter2"
            })
    void aMisplacedAddressIsNotRepeated(String argument) {
        Result result = Rig.command("init", "--table", "t", "--source", "s", argument);

        assertThat(result.exitCode()).isEqualTo(2);
        assertThat(result.stderr()).contains("(an address)").doesNotContain("hunter2");
    }

    @Test
    void bashCompletesCommandsAndOptions() {
        assertThat(bash("""
                source <("$0" completion)
                offer() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMP_LINE="$*"; _complete_relay; echo "${COMPREPLY[@]}"; }
                offer relay bac
                offer relay run --unt
                """, "").lines().map(String::strip)).containsExactly("backfill", "--until-empty");
    }

    @Test
    void accentsInArgumentsSurviveTheCLocale(@TempDir Path directory) {
        assertThat(bash("""
                file=$1/$(printf 'caf\\303\\251.yaml')
                echo 'stagin: x' > "$file"
                LC_ALL=C "$0" status -c "$file" 2>&1
                rm "$file"
                """, directory.toString())).contains("café.yaml, line 1");
    }

    @Test
    void theVersionIsTheBuilds() {
        assertThat(RelayProcess.run("--version").orThrow().stdout()).matches("relay \\d+\\.\\d+\\S*\n");
    }

    @Test
    void withJsonLogsEachLineIsAnObjectTheLastErrorToo() throws Exception {
        try (Rig rig = new Rig().configure(Rig.LOG_PIPELINE)) {
            rig.primary.execute("create table log (id int primary key, k int)");
            List<JsonNode> setup = lines(RelayProcess.run("setup", "--log-format", "json", "-c", rig.file.toString()));
            List<JsonNode> failed = lines(RelayProcess.run(Map.of("RELAY_LOG_FORMAT", "json"), "run", "-c", "\"a\nb"));

            assertThat(setup).anyMatch(line -> line.path("message").asText().contains("creating the slot"));
            assertThat(setup)
                    .allSatisfy(
                            line -> assertThat(Instant.parse(line.path("time").asText()))
                                    .isAfter(Instant.EPOCH));
            assertThat(failed).singleElement().satisfies(line -> {
                assertThat(line.path("level").asText()).isEqualTo("ERROR");
                assertThat(line.path("message").asText()).startsWith("\"a\nb does not exist");
            });
        }
    }

    @Test
    void withJsonLogsAMistakeInUsageIsAnObjectToo() {
        List<Result> results = List.of(
                RelayProcess.run("run", "--workers", "many", "--log-format=json"),
                RelayProcess.run(Map.of("RELAY_LOG_FORMAT", "json"), "run", "--many"));

        assertThat(results).allSatisfy(result -> {
            assertThat(result.exitCode()).isEqualTo(2);
            assertThat(lines(result)).singleElement().satisfies(line -> {
                assertThat(line.path("level").asText()).isEqualTo("ERROR");
                assertThat(line.path("message").asText()).contains("many", "relay run --help");
            });
        });
    }

    private static List<JsonNode> lines(Result result) {
        return result.stderr().lines().map(Json::parse).toList();
    }

    private static String bash(String script, String argument) {
        try (ChildProcess bash = new ChildProcess(
                new ProcessBuilder("bash", "-c", script, RelayProcess.launcher().toString(), argument))) {
            bash.awaitExit();
            return bash.stdout();
        }
    }
}
