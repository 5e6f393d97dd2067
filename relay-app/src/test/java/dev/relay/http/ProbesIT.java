package dev.relay.http;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.TcpProxy;
import dev.relay.testing.Rig;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class ProbesIT {
    @Test
    void withoutStagingTheProcessIsAliveButNotReadyAndItsMetricsStillCome() throws IOException {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE);
                TcpProxy staging = TcpProxy.to(rig.staging.server().port())) {
            rig.primary.execute("insert into log (k) values (1)");
            rig.awaitBacklog(1);
            rig.staging.execute("update log set relay_at = now() - interval '10 min'");
            rig.configure(staging.route(rig.staging.url()), Rig.LOG_PIPELINE);
            Served relay = Served.start(rig);
            eventually(() -> {
                assertThat(relay.get("/status").statusCode()).isEqualTo(200);
                assertThat(relay.metrics()).containsEntry("relay_backlog_events{pipeline=\"p\"}", 0.0);
                assertThat(relay.metrics().get("relay_latency_seconds_sum{pipeline=\"p\"}"))
                        .isBetween(600.0, 800.0);
            });

            staging.refuse();
            eventually(() -> {
                assertThat(relay.metrics())
                        .containsEntry("relay_events_total{pipeline=\"p\",sink=\"kafka\"}", 1.0)
                        .containsEntry("relay_healthy{pipeline=\"p\"}", 0.0)
                        .doesNotContainKeys("relay_backlog_events{pipeline=\"p\"}", "relay_workers{pipeline=\"p\"}");
                assertThat(Troubles.stuck(relay.status("p"))).contains("staging");
            });
            assertThat(relay.get("/readyz").statusCode()).isEqualTo(503);
            assertThat(relay.get("/healthz").statusCode()).isEqualTo(200);

            staging.resume();
            eventually(() -> assertThat(relay.get("/readyz").statusCode()).isEqualTo(200));
            eventually(() -> assertThat(relay.get("/status").statusCode()).isEqualTo(200));
            assertThat(relay.process().terminate()).isZero();
        }
    }
}
