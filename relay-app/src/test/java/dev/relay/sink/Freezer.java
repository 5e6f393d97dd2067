package dev.relay.sink;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Rig;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/**
 * Uses locks in staging to freeze processes at the worst moment: each of their workers has a batch, and has just been told
 * that its lease is alive. The pipelines need a {@code max_rate}, whose statement comes between the read and that check.
 */
record Freezer(Rig rig, int workers) {
    /** The workers hold what {@code first} writes. {@code later} runs while they wait. Their leases end afterwards. */
    void freezeBeforeWriting(List<RelayProcess> processes, Runnable first, Runnable later) throws SQLException {
        rig.staging.execute("""
                create table gate ();
                create function pass() returns trigger language plpgsql as 'begin perform from public.gate; return null; end';
                create trigger pass before update of paced_until on relay.sinks execute function pass()
                """);
        try (Connection gate = rig.staging.begin("lock table gate")) {
            first.run();
            awaitWaiting("paced_until", workers);
            later.run();
            // A worker's last look at its lease also asks for dead letters.
            try (Connection lastLook = rig.staging.begin("lock table relay.dead_letters")) {
                gate.rollback();
                awaitWaiting("is_alive.*dead_letters", workers);
                processes.forEach(RelayProcess::freeze);
                lastLook.rollback();
            }
        }
        awaitWaiting("is_alive.*dead_letters", 0);
        // What twenty seconds of silence would do.
        rig.staging.execute("""
                select pg_terminate_backend(pid) from pg_locks
                where locktype = 'advisory' and database = (select oid from pg_database where datname = current_database())
                """);
    }

    private void awaitWaiting(String pattern, int sessions) {
        String waiting = """
                select count(*) from pg_stat_activity
                where datname = current_database() and state = 'active' and pid <> pg_backend_pid() and query ~ '%s'
                """.formatted(pattern);
        Rig.eventually(() -> assertThat(rig.staging.number(waiting)).as(pattern).isEqualTo(sessions));
    }
}
