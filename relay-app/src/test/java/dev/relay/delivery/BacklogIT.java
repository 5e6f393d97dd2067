package dev.relay.delivery;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.TopicReader;
import dev.relay.testing.Orders;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

/** Backlogs that are large, or that the planner knows nothing of. */
class BacklogIT {
    /** The rows go straight into the queue, compressed, as replication would leave them. */
    private static final String STAGE = """
            set session_replication_role = replica;
            insert into log (id, k, note) select n, n %% 1000, %s from generate_series(1, %d) n
            """;

    @Test
    void largeRowsBehindSmallOnesDrainInASmallHeap() throws Exception {
        try (Rig rig = new Rig()
                .withLog(Rig.LOG_PIPELINE.replace(
                        "$TOPIC", "$TOPIC, value: note, properties: {compression.type: lz4}"))) {
            // A stored value is compressed once, not for each row.
            rig.staging.execute("create table large as select repeat('x', 18000) as note");
            rig.staging.execute(
                    STAGE.formatted("case when n <= 20000 then 'x' else (select note from large) end", 170_000));

            try (RelayProcess relay = RelayProcess.start(
                    Map.of("JAVA_OPTS", "-Xmx96m"), "run", "--until-empty", "-c", rig.file.toString())) {
                assertThat(relay.awaitExit(Duration.ofMinutes(4)))
                        .as(relay.log())
                        .isZero();
            }

            AtomicLong bytes = new AtomicLong();
            try (TopicReader reader = rig.kafka.tail(rig.topic)) {
                reader.readToEnd(record -> bytes.addAndGet(record.value().length));
            }
            assertThat(bytes).hasValue(20_000 + 150_000 * 18_000L);
        }
    }

    @Test
    void aRowLargerThanTheHeapBecomesADeadLetterWithoutBeingFetched() throws Exception {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE)) {
            rig.staging.execute(STAGE.formatted("repeat('x', case n when 2 then 70000000 else 1 end)", 3));

            try (RelayProcess relay = RelayProcess.start(
                    Map.of("JAVA_OPTS", "-Xmx48m"), "run", "--until-empty", "-c", rig.file.toString())) {
                assertThat(relay.awaitExit()).as(relay.log()).isOne();
            }

            assertThat(Orders.ids(rig.published())).containsExactly(1L, 3L);
            assertThat(rig.staging.value("select length(event ->> 'note') || ' ' || error from relay.dead_letters"))
                    .startsWith("70000000 the row is 70000000 bytes as text, over Relay's limit of 33554432");
        }
    }

    /** Work is counted in rows and statements, not timed. An open transaction keeps every dead row in the index. */
    @Test
    void neitherEmptyStatisticsNorAnOpenTransactionMakeBatchesSmallOrCostly() throws Exception {
        try (Postgres server = Postgres.start(15, Map.of());
                Rig rig = new Rig(server, server, SharedServers.kafka()).withLog(Rig.LOG_PIPELINE)) {
            rig.staging.execute("alter table log set (autovacuum_enabled = false); analyze log");
            RelayProcess relay = rig.start("run");
            rig.primary.execute("insert into log (k) values (0)");
            rig.awaitPublished(1);
            String statistic =
                    "select %s from pg_stat_user_tables t join pg_stat_user_indexes i using (relid) where t.relname = 'log'";
            long sequentialReads = rig.staging.number(statistic.formatted("seq_tup_read"));

            try (Connection open =
                    rig.staging.begin("set transaction isolation level repeatable read; select pg_current_xact_id()")) {
                rig.staging.execute(STAGE.formatted("'x'", 200_000));
                List<Published> events = rig.awaitPublished(200_001);
                assertThat(relay.terminate()).isZero();
                open.rollback();

                long transactions = events.get(events.size() - 1).raw().offset() - events.size() + 2;
                assertThat(transactions).as("each commit takes an offset").isLessThan(40);
            }
            Rig.eventually(() -> assertThat(rig.staging.number(statistic.formatted("n_tup_del")))
                    .isEqualTo(200_001));
            assertThat(rig.staging.number(statistic.formatted("seq_tup_read"))).isEqualTo(sequentialReads);
            assertThat(rig.staging.number(statistic.formatted("i.idx_tup_fetch")))
                    .isLessThan(3 * 200_000);
        }
    }

    @Test
    void sixteenWorkersDoNotEachPassOverTheWholeBacklog() throws Exception {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE)) {
            int rows = 2 * 65_536;
            RelayProcess relay = rig.start("run", "--workers", "16");
            rig.awaitWorkers(16);
            Rig.eventually(() -> assertThat(rig.staging.column("select count(*) from relay.lanes group by owner"))
                    .containsOnly("4"));
            rig.primary.execute("insert into log (k) select n %% 1000 from generate_series(1, %d) n".formatted(rows));
            rig.awaitPublished(rows);
            assertThat(relay.terminate()).isZero();

            Orders.assertEachRowOnceInOrder(rig);
            String statistic = "select %s from pg_stat_user_tables where relname = 'log'";
            Rig.eventually(() -> assertThat(rig.staging.number(statistic.formatted("n_tup_del")))
                    .isEqualTo(rows));
            assertThat(rig.staging.number(statistic.formatted("idx_tup_fetch + seq_tup_read")))
                    .as(
                            "3 to list, read and delete a row, and some for reads before the commit has settled; without the index, 17")
                    .isLessThan(9L * rows);
        }
    }

    @Test
    void aHugeTransactionThatIsStillBeingStagedHoldsUpNoOtherRow() throws Exception {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE);
                Connection open = rig.staging.begin(STAGE.formatted("'x'", 30_000))) {
            rig.start("run");
            rig.awaitWorkers(1);
            for (int replay = 1; replay <= 2; replay++) {
                rig.staging.execute("insert into log (id, k) values (-%d, 0)".formatted(replay));
                assertThat(rig.awaitPublished(replay)).hasSize(replay);
            }
            open.commit();
            assertThat(rig.awaitPublished(30_002)).hasSize(30_002);
        }
    }

    @Test
    void anIdleWorkerWritesNoWal() throws Exception {
        try (Postgres staging = Postgres.start(18, Map.of("autovacuum", "off"));
                Postgres primary = Postgres.start(18, Map.of());
                Rig rig = new Rig(primary, staging, SharedServers.kafka()).withLog(Rig.LOG_PIPELINE)) {
            rig.start("run");
            rig.awaitWorkers(1);

            // Every write takes a transaction id. Seven seconds span two heartbeats.
            AtomicReference<String> last = new AtomicReference<>();
            await().during(Duration.ofSeconds(7)).atMost(Rig.PATIENCE).until(() -> {
                String next = rig.staging.value("select pg_snapshot_xmax(pg_current_snapshot())");
                return next.equals(last.getAndSet(next));
            });
        }
    }
}
