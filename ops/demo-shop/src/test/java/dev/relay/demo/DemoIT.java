package dev.relay.demo;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.Scratch;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Starts the demo's class rather than ops/demo, which could run a second Maven inside this one. */
class DemoIT {
    private final Path temporary = Scratch.create("demo-test").path();

    @Test
    void onceExitsWithZeroAfterCheckingEveryEvent() throws IOException {
        ChildProcess demo = start("--once");

        assertThat(demo.awaitExit(Duration.ofMinutes(2))).as(demo.log()).isZero();
        assertThat(demo.stdout())
                .contains("psql postgresql://", "kcat -C", "committed after a higher id", "All 12 events arrived")
                .contains("The seller's 2 ads arrived again");
        assertThat(temporary).isEmptyDirectory();
    }

    @Test
    void aSignalLeavesNoProcessAndNoFile() throws IOException {
        ChildProcess demo = start();
        await().atMost(Duration.ofMinutes(2))
                .failFast(demo::requireAlive)
                .until(() -> demo.stdout().contains("event out"));
        URI page = URI.create(demo.stdout().replaceFirst("(?s).*?The status page is at (\\S+).*", "$1"));
        assertThat(page.toURL().openStream()).asString(UTF_8).contains("<title>Relay</title>");
        List<ProcessHandle> children =
                ProcessHandle.of(demo.pid()).orElseThrow().children().toList();

        demo.terminate();

        assertThat(children).as("Kafka and Relay").hasSize(2).noneMatch(ProcessHandle::isAlive);
        assertThat(temporary).isEmptyDirectory();
        assertThat(demo.log()).isEmpty();
    }

    @Test
    @Tag("long")
    void theFailuresThatItSuggestsAreSurvivedAndEveryEventStillArrives() throws IOException {
        ChildProcess demo = start();
        awaitNew(demo, "event out");

        runHint(demo, "rename to pictures");
        awaitNew(demo, "The shop could not write");
        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThat(demo.stdout()).containsPattern("relay log .*ad_images"));
        runHint(demo, "rename to ad_images");
        awaitNew(demo, "event out");

        runHint(demo, "kill -9");
        awaitNew(demo, "Relay has ended with code 137");
        awaitNew(demo, "$ relay run");
        List<String> written = Pattern.compile("row in +state_id (\\d+)")
                .matcher(demo.stdout())
                .results()
                .map(row -> "\"state_id\":" + row.group(1) + ",")
                .toList();
        awaitNew(demo, "ads arrived again");
        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThat(demo.stdout()).contains(written));
        demo.terminate();
        assertThat(temporary).isEmptyDirectory();
    }

    private static void awaitNew(ChildProcess demo, String text) {
        int seen = demo.stdout().length();
        await().atMost(Duration.ofMinutes(2))
                .failFast(demo::requireAlive)
                .untilAsserted(() -> assertThat(demo.stdout().substring(seen)).contains(text));
    }

    private static void runHint(ChildProcess demo, String text) {
        String command = demo.stdout()
                .lines()
                .filter(line -> line.contains(text))
                .findFirst()
                .orElseThrow();
        ChildProcess shell = new ChildProcess(new ProcessBuilder("sh", "-c", command));
        assertThat(shell.awaitExit()).as(shell.log()).isZero();
    }

    private ChildProcess start(String... arguments) throws IOException {
        // Under root, PostgreSQL runs as another user, who must be able to pass through.
        Files.setPosixFilePermissions(temporary, PosixFilePermissions.fromString("rwxr-xr-x"));
        Path target = RelayProcess.repository().resolve("ops/demo-shop/target");
        ProcessBuilder demo = new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Djava.io.tmpdir=" + temporary,
                "-Drelay.root=" + RelayProcess.repository(),
                "-cp",
                target.resolve("classes") + ":" + Files.readString(target.resolve("classpath")),
                Demo.class.getName());
        demo.command().addAll(List.of(arguments));
        return new ChildProcess(demo);
    }
}
