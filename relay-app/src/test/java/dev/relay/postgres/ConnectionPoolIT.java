package dev.relay.postgres;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.relay.testing.Db;
import dev.relay.testing.SharedServers;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ConnectionPoolIT {
    private static final Executor THREADS = task -> new Thread(task).start();

    private final Db db = Db.on(SharedServers.postgres(18));
    private final ConnectionPool pool = ConnectionPool.guarded(4);

    @AfterEach
    void close() {
        pool.close();
    }

    @Test
    void manyDatabasesAndKindsOfWorkShareOneLimitAndIdleConnectionsAreClosed() {
        Db other = Db.on(db.server());
        String sessions =
                "select count(*) from pg_stat_activity where application_name = 'relay' and datname in ('%s', '%s')"
                        .formatted(db.name(), other.name());
        List<Database> users = Stream.of(db, other)
                .map(each -> forWorkers(each, ""))
                .flatMap(workers -> Stream.of(workers, workers.untimed()))
                .toList();

        List<Integer> seen = IntStream.range(0, 16)
                .mapToObj(n -> CompletableFuture.supplyAsync(
                        () -> Integer.valueOf(value(users.get(n % 4), "select (" + sessions + ") from pg_sleep(0.3)")),
                        THREADS))
                .toList()
                .stream()
                .map(CompletableFuture::join)
                .toList();

        assertThat(seen).allSatisfy(count -> assertThat(count).isBetween(1, 4));
        assertThat(db.number(sessions)).isPositive();
        eventually(() -> assertThat(db.number(sessions)).isZero());
    }

    @Test
    void aConnectionThatChangesHandsHasOnlyItsNewUsersSettings() {
        Database workers = forWorkers(db, "set default_transaction_read_only = on;");
        Database command = workers.untimed();
        String settings = """
                select concat_ws(' ', pg_backend_pid(), current_setting('default_transaction_read_only'),
                    current_setting('statement_timeout'), current_setting('work_mem'), current_setting('application_name'))
                """;
        String pid = value(workers, "select pg_backend_pid()");

        command.execute("set work_mem = '77MB'");
        assertThat(value(command, settings)).isEqualTo(pid + " off 0 4MB relay");
        command.execute("set work_mem = '77MB'");
        assertThat(value(workers, settings)).isEqualTo(pid + " on 30s 4MB relay");
    }

    @Test
    void slowWorkNeverTakesTheLastConnection() throws SQLException {
        Database slow = forWorkers(db, "");
        Database quick = forWorkers(db, "");
        db.execute("create table gate as select true as shut");
        String waitAtGate = "do $$ begin while (select shut from gate) loop perform pg_sleep(0.05); end loop; end $$";
        slow.execute("select pg_sleep(1.1)");

        List<CompletableFuture<Void>> waiting = IntStream.range(0, 6)
                .mapToObj(n -> CompletableFuture.runAsync(() -> slow.execute(waitAtGate), THREADS))
                .toList();
        String atGate =
                "select count(*) from pg_stat_activity where datname = current_database() and query like 'do %'";
        try (Connection application = db.connect()) {
            eventually(() -> assertThat(db.number(atGate)).isGreaterThan(1));

            assertThat(value(quick, atGate)).isEqualTo("2");
            Sql.execute(application, "update gate set shut = false");
        }
        waiting.forEach(CompletableFuture::join);
    }

    @Test
    void aWorkerDoesNotKeepAConnectionWaitingBehindALock() throws SQLException {
        Database workers = forWorkers(db, "set lock_timeout = '1min';");
        db.execute("create table t ()");
        String pid = value(workers, "select pg_backend_pid()");
        try (Connection migration = db.begin("lock table t")) {
            assertThatThrownBy(() -> workers.execute("table t")).hasMessageContaining("holds a lock");
            migration.commit();
        }
        assertThat(value(workers, "select pg_backend_pid()")).isEqualTo(pid);
    }

    private Database forWorkers(Db database, String settings) {
        return Database.pooled(
                "the primary", PostgresUrl.parse(database.url()), pool, Duration.ofSeconds(30), settings);
    }

    private static String value(Database database, String sql) {
        return database.jdbc(connection -> Sql.value(connection, sql));
    }
}
