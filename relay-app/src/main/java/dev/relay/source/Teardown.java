package dev.relay.source;

import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.staging.Backlog;
import dev.relay.staging.Migrations;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.Sweeps;

/**
 * Removes what setup made for a pipeline. That may have left the file, so this goes by its registration and needs no
 * {@link Source}. The caller holds the setup lock.
 */
public record Teardown(Database staging, Registration registration, boolean force) {
    /**
     * Runs the steps in an order that is safe to cut short.
     *
     * @param requireAllStaged throws if changes still wait at the source
     * @param dropCapture removes what is outside Relay's own tables
     */
    public void run(Runnable requireAllStaged, Runnable dropCapture) {
        if (!force) {
            // In this order, a change that is staged meanwhile is seen in one place or the other.
            requireAllStaged.run();
            requireEmpty();
        }
        // The gap stops a mirror's capture, and keeps a teardown that is cut short from looking healthy.
        new Registry(staging).recordGap(registration, "a teardown was started and has not finished");
        dropCapture.run();
        if (!registration.isLog() && new Migrations(staging).isCurrent()) {
            new Sweeps(staging, registration.name()).noteTeardown();
        }
        staging.execute("""
                set lock_timeout = '30s';
                delete from relay.pipelines where name = %s;
                drop table if exists %s;
                drop sequence if exists %s;
                """.formatted(
                        Sql.literal(registration.name()),
                        registration.queueSql(),
                        registration.queue().sequence()));
    }

    public void requireEmpty() {
        Backlog backlog = Backlog.of(staging, registration.name(), null);
        if (backlog.events() > 0 || backlog.deadLetters() > 0) {
            throw Failure.needsPerson(
                    backlog.events() + " events and " + backlog.deadLetters()
                            + " dead letters are undelivered. Deliver them with relay run --until-empty, or lose them with --force.");
        }
    }
}
