package dev.relay.delivery;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.TcpProxy;
import dev.relay.testing.Orders;
import dev.relay.testing.Rig;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class PauseIT {
    private static final String TWO_SINKS =
            Rig.LOG_PIPELINE + "    - {type: kafka, name: audit, brokers: \"$BROKERS\", topic: $TOPIC.audit}\n";

    @Test
    void aPausedSinkGetsNothingMoreAcrossARestartWhileTheOtherFlows() throws Exception {
        try (Rig rig = new Rig().withLog(TWO_SINKS)) {
            RelayProcess relay = rig.start("run", "--workers", "2");
            AtomicBoolean writing = new AtomicBoolean(true);
            CompletableFuture<Void> writer = CompletableFuture.runAsync(
                    () -> {
                        while (writing.get()) {
                            rig.primary.execute(
                                    "insert into log (k) select n from generate_series(1, 5) n; select pg_sleep(0.01)");
                        }
                    },
                    work -> new Thread(work).start());
            rig.awaitPublished(50);

            assertThat(rig.relay("pause", "p", "--sink", "kafka").orThrow().stdout())
                    .isEqualTo("p: the sink kafka is paused.\n");
            int sent = rig.published().size();
            writing.set(false);
            writer.join();
            assertThat(relay.terminate()).isZero();
            rig.primary.execute("insert into log (k) values (1)");
            long rows = rig.primary.number("select count(*) from log");
            RelayProcess.Result drain = rig.drain();

            assertThat(drain.exitCode()).isOne();
            assertThat(drain.stderr()).contains("relay resume p");
            assertThat(rig.published(rig.topic + ".audit")).hasSize((int) rows);
            assertThat(rig.published()).hasSize(sent);
            JsonNode sinks = rig.status().path("sinks");
            assertThat(sinks)
                    .map(sink -> sink.path("name").asText() + " " + sink.path("paused"))
                    .containsExactlyInAnyOrder("kafka true", "audit false");
            // It counts from the lane that is furthest behind, and the two workers stopped at different rows.
            String backlog = "select events from relay.sink_backlog where sink = '%s'";
            assertThat(rig.staging.number(backlog.formatted("kafka"))).isBetween(rows - sent, rows);
            assertThat(rig.staging.number(backlog.formatted("audit"))).isZero();

            rig.start("run");
            assertThat(rig.relay("resume", "p").orThrow().stdout())
                    .contains("kafka is resumed", "audit was not paused");
            eventually(() -> Orders.assertEachRowOnceInOrder(rig));
        }
    }

    @Test
    void aSinkThatIsDownIsAProblemOnlyWhileItIsNotPaused() throws Exception {
        try (Rig rig = new Rig();
                TcpProxy warehouse = TcpProxy.to(rig.staging.server().port())) {
            warehouse.refuse();
            rig.withLog("""
                    p:
                      source: {type: log, url: "$PRIMARY", table: log, key: [k]}
                      sinks: [{type: sql, url: "%s", schema: warehouse}]
                    """.formatted(warehouse.route(rig.staging.url())));
            rig.start("run");
            eventually(() -> assertThat(rig.problems()).contains(":" + warehouse.port()));

            rig.relay("pause", "p").orThrow();
            eventually(() -> assertThat(rig.relay("status").orThrow().stdout())
                    .containsPattern("note: worker .*:" + warehouse.port()));

            rig.relay("resume", "p").orThrow();
            eventually(() -> assertThat(rig.problems()).contains(":" + warehouse.port()));
        }
    }
}
