package dev.relay.source.slot;

import dev.relay.config.LogSource;
import dev.relay.config.Pipeline;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.source.SourceServer;
import dev.relay.staging.Registration;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** A PostgreSQL database that one pipeline reads through a replication slot. */
public final class Primary implements SourceServer {
    private final Pipeline pipeline;
    private final Database primary;
    private final Database staging;
    private final SlotBacklog backlog;
    private final AwaitedStandbys standbys;

    public Primary(Pipeline pipeline, Database primary, Database staging) {
        this.pipeline = pipeline;
        this.primary = primary;
        this.staging = staging;
        this.backlog = new SlotBacklog(pipeline, primary, staging);
        this.standbys = new AwaitedStandbys(primary);
    }

    @Override
    public String identity() {
        return Server.usable(primary).identity();
    }

    @Override
    public String timeline() {
        return Server.of(primary).timeline();
    }

    @Override
    public Predicate<Registration> present() {
        return new CatchUp(primary)::isStaged;
    }

    @Override
    public Optional<Duration> ageOver(Duration limit, Registration registration) {
        return backlog.ageOver(limit, registration);
    }

    @Override
    public Optional<String> obstacle(Registration registration, boolean overdue) {
        return backlog.obstacle(registration, overdue);
    }

    @Override
    public void awaitStandbys(Registration registration) {
        standbys.awaitPresent(registration.capture());
    }

    @Override
    public List<String> failoverAdvice() {
        return new FailoverAdvice(pipeline, primary, staging).sentences();
    }

    @Override
    public Optional<String> leftovers(String capture) {
        return Slot.find(primary, capture)
                .map(slot ->
                        "its setup has not finished, and its slot holds WAL on the primary. Finish it with relay setup, or run: relay teardown "
                                + pipeline.name());
    }

    /**
     * A slot's name ends with a digest of its staging. A log's slot that has no reader is left to setup, which takes it
     * for an {@link AbandonedSlot}.
     */
    @Override
    public List<String> otherCaptures(String capture) {
        return primary.list("""
                select slot_name from pg_replication_slots
                where database = current_database() and slot_name <> ? and left(slot_name, -8) = left(?, -8) and (active or not ?)
                """, String.class, capture, capture, pipeline.source() instanceof LogSource);
    }

    @Override
    public void dropCapture(String capture) {
        Slot.drop(primary, capture);
    }
}
