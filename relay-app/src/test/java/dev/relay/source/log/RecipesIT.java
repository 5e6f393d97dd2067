package dev.relay.source.log;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.testing.Page;
import dev.relay.testing.Rig;
import org.junit.jupiter.api.Test;

class RecipesIT {
    private static final String TABLE =
            "create table action_states (id int primary key, account_id int, created_at timestamptz, note text)";
    private static final String PIPELINE = """
            ad-events:
              source: {type: log, url: "$PRIMARY", table: action_states, key: [account_id]}
              sinks:
                - {type: kafka, brokers: "$BROKERS", topic: $TOPIC}
                - {type: kafka, name: refusals, brokers: "$BROKERS", topic: $TOPIC.refusals}
            """;

    @Test
    void oneDayIsReplayedToOneSink() throws Exception {
        try (Rig rig = new Rig()) {
            rig.primary.execute(TABLE + """
                    ; insert into action_states
                    select n, 1, '2026-04-30 00:00Z'::timestamptz + n * interval '1 hour' from generate_series(1, 72) n
                    """);
            rig.setUp(PIPELINE);

            assertThat(Page.of("backfill")
                            .recipe("Replay one day to one sink")
                            .lines()
                            .map(line ->
                                    Logs.runLine(rig, line).orThrow().stdout().strip()))
                    .containsExactly("ad-events: would queue 24 rows.", "ad-events: queued 24 rows.");
            rig.drain().orThrow();

            assertThat(Logs.ids(rig, "refusals")).isEqualTo(Logs.range(24, 47));
            assertThat(rig.published()).isEmpty();
        }
    }

    @Test
    void onePersonIsErasedFromTheQueueAndTheDeadLetters() throws Exception {
        try (Rig rig = new Rig()) {
            rig.primary.execute(TABLE);
            rig.setUp(PIPELINE);
            rig.primary.execute(
                    "insert into action_states select n, 41 + n, now(), repeat('x', 2000000) from generate_series(1, 2) n");
            assertThat(Logs.refusal(rig.drain())).contains("dead letters");
            rig.relay("dead", "retry", "ad-events", "--all").orThrow();
            rig.primary.execute("insert into action_states values (3, 42), (4, 44)");
            rig.awaitBacklog(2);

            rig.staging.execute(Page.of("maintenance").recipe("Erase one person's rows"));

            assertThat(rig.staging.column("select account_id from action_states"))
                    .containsExactly("44");
            assertThat(rig.staging.column("select key from relay.dead_letters")).containsExactly("43", "43");
            assertThat(rig.staging.column("select key from relay.retries")).containsExactly("43", "43");
        }
    }
}
