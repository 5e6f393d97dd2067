package dev.relay.staging;

import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;

/** Staging's part of a teardown. */
public record Removal(Database staging, Registration registration) {
    public void requireEmpty() {
        Backlog backlog = Backlog.of(staging, registration.name(), null);
        if (backlog.events() > 0 || backlog.deadLetters() > 0) {
            throw Failure.needsPerson(
                    backlog.events() + " events and " + backlog.deadLetters()
                            + " dead letters are undelivered. Deliver them with relay run --until-empty, or lose them with --force.");
        }
    }

    /** Stops a mirror's capture, and keeps a teardown that is cut short from looking healthy. */
    public void begin() {
        new Registry(staging).recordGap(registration, "a teardown was started and has not finished");
    }

    public void finish() {
        if (!registration.isLog() && new Migrations(staging).isCurrent()) {
            staging.query(handle -> new Sweeps(registration.name()).noteTeardown(handle));
        }
        staging.execute("""
                set lock_timeout = '30s';
                delete from relay.pipelines where name = %s;
                drop table if exists %s;
                drop sequence if exists %s;
                """.formatted(
                        Sql.literal(registration.name()),
                        registration.queue().table().sql(),
                        registration.queue().sequence()));
    }
}
