package dev.relay.cli;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.http.Served;
import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Orders;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A running process takes up a changed file. */
class ReloadIT {
    private static final String MIRROR = """
            m:
              source: {type: tables, url: "$PRIMARY", include: [public.log]}
              sinks:
                - {type: kafka, brokers: "$BROKERS", topic: $TOPIC-m}
            """;
    private static final String WITH_HEADER = Rig.LOG_PIPELINE.replace("$TOPIC", "$TOPIC, headers: {note: note}");
    private static final String INSERT = "insert into log (k, note) values (1, 'n')";

    @Test
    void aChangeWaitsForSetupAndReplacesOnlyItsOwnPipeline() throws Exception {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE + MIRROR)) {
            RelayProcess relay = rig.startWith(rig.file, "run");
            String mirrorsWorker = "select id from relay.workers where pipeline = 'm'";
            eventually(() -> assertThat(rig.staging.column(mirrorsWorker)).hasSize(1));
            List<String> before = rig.staging.column(mirrorsWorker);

            Files.writeString(rig.file, "pipelines: [");
            eventually(() -> assertThat(relay.log()).contains("the changed file is not taken up"));
            rig.configure(Rig.LOG_PIPELINE
                    + MIRROR.replace("$PRIMARY", rig.primary.server().url("postgres")));
            eventually(
                    () -> assertThat(relay.log())
                            .contains(
                                    "is valid again",
                                    "m: its change in the file waits until it works: the source's url leads to another database"));
            rig.configure(WITH_HEADER + MIRROR);
            eventually(() -> assertThat(relay.log()).contains("p: its change in the file waits for relay setup"));
            rig.primary.execute(INSERT);
            rig.awaitPublished(1);
            rig.relay("setup").orThrow();
            rig.primary.execute(INSERT);

            assertThat(rig.awaitPublished(2)).map(event -> event.header("note")).containsExactly(null, "n");
            assertThat(rig.staging.column(mirrorsWorker)).isEqualTo(before);
            eventually(() -> rig.relay("status").orThrow());

            rig.configure(WITH_HEADER);
            eventually(() -> assertThat(rig.staging.column(mirrorsWorker)).isEmpty());
            rig.primary.execute(INSERT);
            rig.configure(WITH_HEADER + MIRROR);
            eventually(() -> assertThat(rig.published(rig.topic + "-m"))
                    .map(Published::key)
                    .containsExactly("{\"id\":1}", "{\"id\":2}", "{\"id\":3}"));
            assertThat(relay.terminate()).isZero();
            assertThat(relay.log()).doesNotContain("disagrees");
            Orders.assertEachRowOnceInOrder(rig);
        }
    }

    @Test
    void aMetricShowsAFileThatIsBrokenOrWaitsForSetup() throws Exception {
        String inForce = "relay_file_in_force";
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE)) {
            Served relay = Served.of(rig.startWith(rig.file, "run", "--http", "127.0.0.1:0"));
            assertThat(relay.metrics()).containsEntry(inForce, 1.0);

            Files.writeString(rig.file, "pipelines: [");
            eventually(() -> assertThat(relay.metrics()).containsEntry(inForce, 0.0));
            rig.configure(Rig.LOG_PIPELINE);
            eventually(() -> assertThat(relay.metrics()).containsEntry(inForce, 1.0));

            rig.configure(WITH_HEADER);
            eventually(() -> assertThat(relay.metrics()).containsEntry(inForce, 0.0));
            rig.relay("setup").orThrow();
            eventually(() -> assertThat(relay.metrics()).containsEntry(inForce, 1.0));
        }
    }

    /** The file is a link that is swapped, as in a ConfigMap. */
    @Test
    void aNewPasswordIsTakenUpOnceTheServerAcceptsIt(@TempDir Path volume) throws Exception {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE)) {
            String role = "r" + rig.staging.name();
            rig.staging.execute("create role %s superuser login password 'old-secret'".formatted(role));
            publish(rig, volume, role, "old-secret");
            try (RelayProcess relay = rig.startWith(volume.resolve("relay.yaml"), "run")) {
                rig.awaitWorkers(1);

                publish(rig, volume, role, "new-secret");
                eventually(() -> assertThat(relay.log()).contains("waits until it works", "refused the login"));
                rig.primary.execute(INSERT);
                rig.awaitPublished(1);
                String start = rig.staging.value("select now()");
                rig.staging.execute("alter role %s password 'new-secret'".formatted(role));
                eventually(() -> assertThat(relay.log()).contains("p: taking up the changed file"));
                rig.primary.execute(INSERT);
                rig.awaitPublished(2);

                String oldSessions =
                        "select count(*) from pg_stat_activity where usename = '%s' and backend_start < '%s'";
                eventually(() -> assertThat(rig.staging.number(oldSessions.formatted(role, start)))
                        .isZero());
                assertThat(relay.terminate()).isZero();
                assertThat(relay.log()).doesNotContain("-secret", "may be left");
            }
            Orders.assertEachRowOnceInOrder(rig);
        }
    }

    private static void publish(Rig rig, Path volume, String role, String password) throws Exception {
        rig.configure(rig.staging.server().url(rig.staging.name(), role, password), Rig.LOG_PIPELINE);
        Path version = Files.copy(rig.file, volume.resolve(password));
        Files.move(
                Files.createSymbolicLink(volume.resolve("link"), version),
                volume.resolve("relay.yaml"),
                StandardCopyOption.ATOMIC_MOVE);
    }
}
