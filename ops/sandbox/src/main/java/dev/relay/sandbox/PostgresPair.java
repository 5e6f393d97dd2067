package dev.relay.sandbox;

import static dev.relay.sandbox.Postgres.PASSWORD;
import static dev.relay.sandbox.Postgres.SUPERUSER;

import java.sql.Connection;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.awaitility.Awaitility;

/**
 * A primary and its asynchronous standby, as local processes. Each server keeps its port when the roles swap. From
 * PostgreSQL 17 on, the standby synchronises failover slots.
 */
public final class PostgresPair implements AutoCloseable {
    private static final String DATABASE = "postgres";
    private static final String SLOT = "standby";
    private static final String FAILOVER_SLOTS =
            "select array(select slot_name from pg_replication_slots where failover and not temporary)";

    private final boolean syncsSlots;
    private final List<Postgres> members;
    private volatile PgCtlPostgres primary;
    private volatile PgCtlPostgres standby;
    private boolean holdsLogicalSlots;

    private PostgresPair(int majorVersion, Map<String, String> settings) {
        syncsSlots = majorVersion >= 17;
        Map<String, String> all = new HashMap<>(Map.of("hot_standby_feedback", "on"));
        if (syncsSlots) {
            all.put("sync_replication_slots", "on");
        }
        all.putAll(settings);
        primary = PgCtlPostgres.create(new LocalPostgresHost(majorVersion), all);
        standby = primary.sibling(new LocalPostgresHost(majorVersion));
        members = List.of(primary, standby);
        rejoin();
    }

    /** Starts version 15 or 18. The settings apply to both servers. */
    public static PostgresPair start(int majorVersion, Map<String, String> settings) {
        return new PostgresPair(majorVersion, settings);
    }

    public Postgres primary() {
        return primary;
    }

    /** Between {@link #promote} and {@link #rejoin}, this is the former primary, with its data as it left it. */
    public Postgres standby() {
        return standby;
    }

    /** Both servers, the first primary first. */
    public List<Postgres> members() {
        return members;
    }

    /** The superuser's libpq URI, which names both servers and stays the same when the roles swap. */
    public String url(String database) {
        String first = "127.0.0.1:" + members.get(0).port();
        return members.get(0)
                .url(database)
                .replace(first, first + ",127.0.0.1:" + members.get(1).port());
    }

    /**
     * Sets or clears {@code synchronized_standby_slots}. A promoted server has no standby to wait for, so there the
     * setting takes effect with {@link #rejoin}.
     */
    public synchronized void holdLogicalSlotsForStandby(boolean hold) {
        holdsLogicalSlots = hold;
        set(primary, "synchronized_standby_slots", hold ? SLOT : "");
    }

    /**
     * Waits until the standby has replayed all that is committed now, and has a lasting copy of each failover slot. A
     * slot that is older than the standby is copied only once its consumer has moved it on.
     */
    public synchronized void awaitStandby() {
        // The transaction's commit flushes the WAL up to here, also what others wrote without waiting.
        String end = Rows.value(primary, "select pg_logical_emit_message(true, 'sandbox', '')");
        await("the standby's replay", () -> is(standby, "pg_last_wal_replay_lsn() >= '" + end + "'"));
        if (syncsSlots) {
            await("the standby's copies of the failover slots", this::slotsAreSynced);
        }
    }

    private boolean slotsAreSynced() {
        if (is(standby, "(%s) @> '%s'".formatted(FAILOVER_SLOTS, Rows.value(primary, FAILOVER_SLOTS)))) {
            return true;
        }
        // A slot's horizon advances only at such a record. The reload wakes the worker, which naps for up to 30 s.
        Rows.value(primary, "select pg_log_standby_snapshot()");
        Rows.value(standby, "select pg_reload_conf()");
        return false;
    }

    /** The standby receives no more WAL, and no more of the slots' positions, until {@link #rejoin}. */
    public synchronized void detachStandby() {
        set(standby, "primary_conninfo", "");
        await("the end of streaming", () -> is(standby, "not exists (select from pg_stat_wal_receiver)"));
    }

    /** Swaps the roles. The caller has stopped or crashed the primary. */
    public synchronized void promote() {
        PgCtlPostgres promoted = standby;
        promoted.promote();
        standby = primary;
        primary = promoted;
    }

    /** A planned switchover, which loses nothing. The former primary stays stopped until {@link #rejoin}. */
    public synchronized void switchOver() {
        awaitStandby();
        primary.stop();
        promote();
    }

    /** Makes the other server a standby, from a fresh copy of the primary, which runs on meanwhile. */
    public synchronized void rejoin() {
        standby.crash();
        primary.execute(DATABASE, """
                select pg_create_physical_replication_slot('%1$s', true)
                where not exists (select from pg_replication_slots where slot_name = '%1$s')
                """.formatted(SLOT));
        Unchecked.run(this::copyPrimary);
        standby.start();
        if (holdsLogicalSlots) {
            holdLogicalSlotsForStandby(true);
        }
    }

    /** What pg_basebackup does, which the sandbox's PostgreSQL lacks. The standby fetches the WAL through its slot. */
    private void copyPrimary() throws Exception {
        String settings = """
                primary_conninfo = 'host=127.0.0.1 port=%d user=%s password=%s dbname=%s'
                primary_slot_name = '%s'
                """.formatted(primary.port(), SUPERUSER, PASSWORD, DATABASE, SLOT);
        try (Connection session = primary.connect(DATABASE)) {
            Rows.of(session, "select pg_backup_start('standby', true)");
            standby.copyDataOf(primary);
            standby.makeStandby(
                    Rows.of(session, "select labelfile from pg_backup_stop(false)")
                            .get(0)
                            .get(0),
                    settings + (syncsSlots ? "synchronized_standby_slots = ''\n" : ""));
        }
    }

    @Override
    public void close() {
        members.forEach(Postgres::close);
    }

    private static void set(Postgres server, String name, String value) {
        server.execute(DATABASE, "alter system set %s = '%s'".formatted(name, value));
        Rows.value(server, "select pg_reload_conf()");
        await(name, () -> Rows.value(server, "show " + name).equals(value));
    }

    private static void await(String what, Callable<Boolean> condition) {
        Awaitility.await(what)
                .atMost(Duration.ofSeconds(90))
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(100))
                .pollInSameThread()
                .until(condition);
    }

    private static boolean is(Postgres server, String condition) {
        return Rows.value(server, "select " + condition).equals("t");
    }
}
