package dev.relay.source.slot;

import dev.relay.config.LogSource;
import dev.relay.config.Pipeline;
import dev.relay.failure.BestEffort;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.Sql;
import dev.relay.staging.Failovers;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Says whether a pipeline would go on through a failover of each server, and what to set if not. */
record FailoverAdvice(Pipeline pipeline, Database primary, Database staging) {
    private static final List<String> READ_WAL =
            List.of("pg_read_binary_file(text, bigint, bigint)", "pg_stat_file(text)");
    private static final List<String> REWIND =
            List.of("pg_show_replication_origin_status()", "pg_replication_origin_advance(text, pg_lsn)");
    private static final String SEE = " See docs/failover.md.";

    List<String> sentences() {
        Optional<Registration> registered = new Registry(staging).find(pipeline.name());
        return List.of(
                "failover of the primary: "
                        + ofPrimary(registered.map(Registration::capture).orElse(null)),
                "failover of staging: " + ofStaging());
    }

    /** The slot is null before setup. */
    private String ofPrimary(@Nullable String slot) {
        if (Server.of(primary).version() < Slot.FAILOVER_VERSION) {
            return "would not survive, since slots follow a standby only from PostgreSQL 17. A planned switchover needs the runbook in docs/failover.md.";
        }
        if (slot != null
                && !primary.holds(
                        "exists (select from pg_replication_slots where slot_name = '" + slot + "' and failover)")) {
            return "would not survive, since " + slot + " is no failover slot." + SEE;
        }
        List<Database> standbys = primary.hosts().stream()
                .filter(host -> isUpAnd(host, "pg_is_in_recovery()"))
                .toList();
        for (Database standby : standbys) {
            if (isUpAnd(
                    standby,
                    "exists (select from pg_replication_slots where slot_name = '" + slot + "' and not synced)")) {
                return "would not survive, since " + standby
                        + " still has the slot from its time as the primary, which holds its WAL"
                        + " and stops it from copying slots. Run there: SELECT pg_drop_replication_slot('" + slot
                        + "')";
            }
        }
        if (!primary.holds("exists (select from pg_stat_activity where application_name like '%slotsync worker')")) {
            return "would not survive, since no standby synchronises slots. On the standby, set sync_replication_slots = on,"
                    + " hot_standby_feedback = on, a primary_slot_name, and a dbname in primary_conninfo." + SEE;
        }
        if (slot == null) {
            return "a standby synchronises slots. Ask again after relay setup.";
        }
        String synced = "exists (select from pg_replication_slots where slot_name = '" + slot
                + "' and synced and not temporary and invalidation_reason is null)";
        for (Database standby : standbys) {
            if (!isUpAnd(standby, synced)) {
                return "would not survive yet, since " + standby
                        + " has no usable copy of the slot. On an idle primary, run"
                        + " SELECT pg_log_standby_snapshot() until it has." + SEE;
            }
            if (isUpAnd(standby, "current_setting('synchronized_standby_slots') <> ''")) {
                return "would lose nothing, but capture would then wait until the new primary has a standby, since "
                        + standby
                        + " has synchronized_standby_slots set too. Clear it there, or as a step of the promotion."
                        + SEE;
            }
        }
        return (primary.holds("current_setting('synchronized_standby_slots') <> ''")
                        ? "would survive a switchover or a crash."
                        : "would survive a switchover, but a crash may be a gap. Name the standby's slot in synchronized_standby_slots on the primary."
                                + (pipeline.source() instanceof LogSource && !setupMayRun(REWIND)
                                        ? " Until then, a standby that lags also costs its first commits, unless Relay may take the subscription back."
                                                + grant(REWIND)
                                        : ""))
                + (standbys.isEmpty()
                        ? " That needs the source's url to move with the primary, or to list both hosts, and this to be true on the standby: SELECT "
                                + synced
                        : "");
    }

    private String ofStaging() {
        if (!staging.holds("exists (select from pg_stat_replication r where not exists"
                + " (select from pg_replication_slots where active_pid = r.pid and slot_type = 'logical'))")) {
            return "it has no standby.";
        }
        return setupMayRun(READ_WAL)
                        || Failovers.comparesItsPosition(
                                pipeline.source().type(),
                                Server.of(staging),
                                Server.of(primary).identity())
                ? "would survive a switchover. A crash may be a gap."
                : "even a switchover would be a gap, since setup's role cannot read the WAL that proves it clean."
                        + grant(READ_WAL);
    }

    /** Staging's functions run with the rights of the role that ran setup. */
    private boolean setupMayRun(List<String> functions) {
        return staging.holds("""
                (select bool_and(has_function_privilege(setup, needed, 'execute'))
                 from unnest(%s::text[]) needed,
                      coalesce((select proowner from pg_proc where oid = to_regproc('relay.took_over_cleanly')),
                               (select oid from pg_roles where rolname = current_user)) setup)
                """.formatted(Sql.arrayLiteral(functions)));
    }

    private static String grant(List<String> functions) {
        return " On staging, GRANT EXECUTE ON FUNCTION " + String.join(", ", functions)
                + " to the role that ran setup.";
    }

    private static boolean isUpAnd(Database host, String condition) {
        return BestEffort.get(() -> host.holds(condition)).orElse(false);
    }
}
