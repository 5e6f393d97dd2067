package dev.relay.postgres;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.relay.failure.Failure;
import dev.relay.testing.Db;
import dev.relay.testing.SharedServers;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

/** Relay is a role with no rights but to read. The application's statements fail if they wait two seconds for a lock. */
class LockGuardIT {
    private static final String LONG_READ = "select pg_sleep(60) from t";

    private final Db db = Db.on(SharedServers.postgres(18));
    private final String role = "reader_" + db.name();
    private final Database primary;

    LockGuardIT() {
        db.execute("""
                create table t as select 1 as id;
                create role %1$s login replication password 'p';
                grant select on t to %1$s
                """.formatted(role));
        primary = Database.forCommand(
                "the primary",
                PostgresUrl.parse(db.url()).with("user", role).with("password", "p"),
                ConnectionPool.guarded(2));
    }

    @AfterEach
    void close() {
        primary.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"alter table t add column c int", "create index concurrently on t (id)"})
    void aLongReadGivesWayToASchemaChange(String change) throws SQLException {
        CompletableFuture<?> read = inBackground(() -> primary.jdbc(connection -> Sql.rows(connection, LONG_READ)));
        awaitRelay("wait_event = 'PgSleep'");

        asApplication(change);

        assertThatThrownBy(read::join).cause().hasMessageContaining("gave way").matches(LockGuardIT::isContention);
    }

    @Test
    void aSessionThatHoldsAnExportedSnapshotGivesWayAndIsLeftAloneUntilThen() throws SQLException {
        try (Connection sender = primary.replication(Duration.ZERO)) {
            String snapshot = Sql.rows(
                            sender,
                            "CREATE_REPLICATION_SLOT " + role + " TEMPORARY LOGICAL pgoutput (SNAPSHOT 'export')")
                    .get(0)
                    .get(2);
            try (LockGuard.Watch watch = primary.watch(sender)) {
                db.execute("insert into t values (2)");
                String rows = primary.read(connection -> {
                    Sql.execute(
                            connection,
                            "set transaction isolation level repeatable read; set transaction snapshot '" + snapshot
                                    + "'; select pg_sleep(0.8)");
                    return Sql.value(connection, "select count(*) from t");
                });
                assertThat(rows).isEqualTo("1");
                assertThat(watch.gaveWay()).isFalse();

                asApplication("create index concurrently on t (id)");

                assertThat(watch.gaveWay()).isTrue();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"select 1 from t", "select repeat('x', 1000) from t, generate_series(1, 1000000)"})
    void theServerEndsAReadWhoseClientHasStalled(String query) {
        String sessions = "select count(*) from pg_stat_activity where usename = '" + role + "' and pid = ";
        assertThatThrownBy(() -> primary.read(connection -> {
                    PGConnection driver = connection.unwrap(PGConnection.class);
                    var copy = driver.getCopyAPI().copyOut("copy (" + query + ") to stdout");
                    eventually(() -> assertThat(db.number(sessions + driver.getBackendPID()))
                            .isZero());
                    while (copy.readFromCopy() != null) {
                        // What was sent before the end is of no interest.
                    }
                    return Sql.value(connection, "select 1");
                }))
                .matches(LockGuardIT::isContention);
    }

    @Test
    void theServerEndsALongReadWhoseClientHasGone() throws SQLException {
        try (Connection session = primary.session()) {
            CompletableFuture<?> read = inBackground(() -> {
                assertThatThrownBy(() -> Sql.rows(session, LONG_READ)).isInstanceOf(SQLException.class);
                return true;
            });
            awaitRelay("wait_event = 'PgSleep'");
            session.abort(Runnable::run);
            read.join();
        }

        asApplication("alter table t add column c int");

        assertThat(db.column("select c from t")).hasSize(1);
    }

    @Test
    void patientWorkOutlastsALock() throws SQLException {
        AtomicInteger attempts = new AtomicInteger();
        CompletableFuture<String> read;
        try (Connection migration = db.begin("lock table t")) {
            read = inBackground(() -> primary.retryOnContention(() -> {
                attempts.incrementAndGet();
                return primary.read(connection -> Sql.value(connection, "select id from t"));
            }));
            eventually(() -> assertThat(attempts).hasValueGreaterThan(1));
            migration.commit();
        }
        assertThat(read.join()).isEqualTo("1");
    }

    @Test
    void aLongReadThatCannotBeWatchedIsEnded() {
        db.execute("alter role " + role + " connection limit 1");

        assertThatThrownBy(() -> primary.read(connection -> Sql.rows(connection, LONG_READ)))
                .hasMessageContaining("second connection")
                .hasMessageContaining("too many connections for role");
        eventually(() -> assertThat(db.number("select count(*) from pg_stat_activity where usename = '" + role + "'"))
                .isZero());
    }

    private void asApplication(String sql) throws SQLException {
        try (Connection application = db.connect()) {
            Sql.execute(application, "set lock_timeout = '2s'");
            Sql.execute(application, sql);
        }
    }

    private void awaitRelay(String condition) {
        eventually(() -> assertThat(db.number(
                        "select count(*) from pg_stat_activity where usename = '" + role + "' and " + condition))
                .isOne());
    }

    private static <T> CompletableFuture<T> inBackground(Supplier<T> work) {
        return CompletableFuture.supplyAsync(work, task -> new Thread(task).start());
    }

    private static boolean isContention(Throwable thrown) {
        return thrown instanceof Failure failure && failure.isContention();
    }
}
