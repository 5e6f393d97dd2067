package dev.relay.source.log;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.Postgres;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DurabilityIT {
    /** The sandbox's 15 ignores a subscription's options, and its 18 passes them on. */
    @ParameterizedTest
    @CsvSource({"15, local", "18, off"})
    void stagingThatCrashesJustAfterItsApplyWorkerHasRestartedLosesNoRow(int version, String commits) throws Exception {
        try (Postgres staging =
                        Postgres.startLocal(version, Map.of("wal_writer_delay", "1500ms", "autovacuum", "off"));
                Rig rig = new Rig(SharedServers.postgres(version), staging, SharedServers.kafka())
                        .withLog(Rig.LOG_PIPELINE)) {
            // The first row wakes the WAL writer, which then leaves the second alone for a while.
            for (int row = 1; row <= 2; row++) {
                rig.primary.execute("insert into log (k) values (1)");
                rig.awaitBacklog(row);
            }
            String written = rig.primary.value("select pg_current_wal_lsn()");
            rig.staging.execute("select pg_terminate_backend(pid) from pg_stat_subscription");
            eventually(() -> assertThat(rig.primary.value(
                            "select confirmed_flush_lsn >= '%s' from pg_replication_slots where database = current_database()"
                                    .formatted(written)))
                    .isEqualTo("t"));
            staging.crash();
            staging.start();

            assertThat(rig.staging.column("select id from log order by id")).containsExactly("1", "2");
            assertThat(rig.staging.value("select subsynccommit from pg_subscription"))
                    .isEqualTo(commits);
            rig.staging.execute("alter subscription %s disable"
                    .formatted(rig.staging.value("select subname from pg_subscription")));
        }
    }
}
