package dev.relay.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.awaitility.Awaitility;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PostgresIT {
    @ParameterizedTest
    @ValueSource(ints = {15, 18})
    void keepsItsDataThroughACrashAndLosesItToARestore(int version) throws SQLException {
        try (Postgres postgres = Postgres.start(version, Map.of("datestyle", "SQL, DMY"))) {
            String database = postgres.createDatabase();
            assertThat(query(postgres, database, "show server_version")).startsWith(version + ".");
            assertThat(query(
                            postgres,
                            database,
                            "select setting from pg_file_settings where name = 'datestyle' and applied"))
                    .isEqualTo("SQL, DMY");
            postgres.execute(database, "create table t as select 1 as n");
            postgres.backUp();
            postgres.execute(database, "insert into t values (2)");

            postgres.crash();
            assertThatThrownBy(() -> postgres.connect(database)).isInstanceOf(SQLException.class);
            postgres.start();
            assertThat(postgres.log()).contains("automatic recovery in progress");
            assertThat(query(postgres, database, "select sum(n) from t")).isEqualTo("3");

            postgres.restore();
            assertThat(query(postgres, database, "select sum(n) from t")).isEqualTo("1");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {15, 18})
    void aPairKeepsItsDataThroughASwitchoverAndLosesWhatADetachedStandbyMissed(int version) throws SQLException {
        try (PostgresPair pair = PostgresPair.start(version, Map.of())) {
            Postgres first = pair.primary();
            String database = first.createDatabase();
            first.execute(database, "create table t as select 1 as n");
            if (version >= 17) {
                pair.holdLogicalSlotsForStandby(true);
                first.execute(database, "select pg_create_logical_replication_slot('s', 'pgoutput', failover => true)");
                CompletableFuture<Void> synced = CompletableFuture.runAsync(pair::awaitStandby);
                Awaitility.await().atMost(Duration.ofSeconds(60)).until(() -> {
                    first.execute(database, "select pg_replication_slot_advance('s', pg_current_wal_lsn())");
                    return synced.isDone();
                });
            }

            pair.switchOver();
            assertThat(query(pair.primary(), database, "select count(*) from pg_replication_slots"))
                    .isEqualTo(version >= 17 ? "1" : "0");
            pair.primary().execute(database, "update t set n = n + 1");
            pair.primary().execute(database, "select pg_drop_replication_slot(slot_name) from pg_replication_slots");
            pair.rejoin();
            pair.primary().execute(database, "insert into t values (3)");
            pair.awaitStandby();
            pair.detachStandby();
            pair.primary().execute(database, "insert into t values (4)");
            pair.primary().crash();
            pair.promote();

            assertThat(pair.primary()).isSameAs(first);
            assertThat(query(first, database, "select sum(n) from t")).isEqualTo("5");
            assertThat(query(first, database, "select pg_walfile_name(pg_current_wal_lsn())"))
                    .startsWith("00000003");
        }
    }

    private static String query(Postgres postgres, String database, String sql) throws SQLException {
        try (Connection connection = postgres.connect(database);
                ResultSet rows = connection.createStatement().executeQuery(sql)) {
            rows.next();
            return rows.getString(1);
        }
    }
}
