package dev.relay.staging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.cli.Sinks;
import dev.relay.config.Config;
import dev.relay.postgres.Database;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What two workers must never deliver at once. */
class MirrorOrderIT {
    private static final String PIPELINE = """
            m:
              source: {type: tables, url: "$PRIMARY"}
              sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC, properties: {max.request.size: 1000}}]
            """;

    @Test
    void aRetryAndATruncateGoInTurnAndANumbersSpellingsShareALane() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute(
                    "create table t (id int primary key, body text); insert into t values (1, repeat('x', 2000))");
            assertThat(rig.setUp(PIPELINE).drain().stderr()).contains("dead letter");
            rig.relay("dead", "retry", "m", "--all").orThrow();
            rig.primary.execute("truncate t");
            rig.relay("backfill", "m").orThrow();
            long truncate = rig.staging.number("select relay_seq from relay.queue_m where barrier");

            Config config = Sinks.configFile().read(rig.file, Map.of());
            Database staging = Database.direct("staging", config.staging());
            Registration mirror = new Registry(staging).get("m");
            try (Heartbeat heartbeat = new Heartbeat(staging, "test")) {
                SinkRecord sink = new SinkRecord(staging, mirror, "kafka");
                Lease lease = new Lease(sink, new LeaseId(staging, heartbeat));
                lease.enlist();
                EventSelect select = new EventSelect(
                        staging,
                        config.pipeline("m"),
                        config.pipeline("m").sinks().get(0),
                        mirror.queueFormat(config.pipeline("m"), staging));
                lease.claim(Lease.LANES, select);
                RetryReader retries = new RetryReader(sink, lease, select);
                EventSelect.Limit limit = new EventSelect.Limit(10, 1 << 20);
                assertThat(retries.read(limit)).hasSize(1);
                assertThat(ReadLimit.ofMirror(sink, true).head()).isEqualTo(truncate - 1);

                rig.staging.execute("delete from relay.retries");
                rig.relay("dead", "retry", "m", "--all").orThrow();
                assertThat(retries.read(limit)).isEmpty();
                assertThat(ReadLimit.ofMirror(sink, true).head()).isEqualTo(truncate);

                rig.staging.execute("delete from relay.queue_m");
                rig.primary.execute("create table u (id numeric primary key); insert into u values (7), (70.5)");
                rig.relay("setup").orThrow();
                rig.primary.execute("update u set id = id * 1.0; update u set id = id * 1.0");
                rig.relay("backfill", "m", "--table", "u").orThrow();
                for (int lane = 0; lane < Lease.LANES; lane++) {
                    assertThat(rig.staging.column("select count(*) from relay.queue_m where table_name = 'u' and "
                                    + select.inLanes(1L << lane) + " group by (key::jsonb -> 'id')::numeric"))
                            .as("all spellings of a number are in one lane")
                            .isSubsetOf("6");
                }
            }
        }
    }
}
