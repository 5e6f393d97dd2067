package dev.relay.source;

import dev.relay.config.Pipeline;
import dev.relay.enrich.Enricher;
import dev.relay.event.Event;
import dev.relay.event.EventShape;
import dev.relay.event.Layout;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.Registration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One pipeline's source, and the capture that brings its rows to staging. Whoever changes what is set up holds the setup lock. */
public interface Source {
    /** Checks the rest of a pipeline against the events that the source would give, and for a {@code tables} source against its tables. */
    interface Fit {
        void check(EventShape shape, List<Layout> tables, Findings findings);
    }

    /**
     * What {@code relay backfill} was asked for.
     *
     * @param tables of a mirror; empty for all
     * @param maxBacklog the backfill waits while the queue holds more events than this
     * @param restart a log's backfill does not resume an unfinished one
     */
    record BackfillRequest(
            @Nullable String where,
            @Nullable String sink,
            List<String> tables,
            long maxBacklog,
            boolean dryRun,
            boolean restart) {
        /** The sinks that are not to get the rows. */
        public List<String> passedOver(Pipeline pipeline) {
            return pipeline.sinkNames().stream()
                    .filter(name -> sink != null && !name.equals(sink))
                    .toList();
        }
    }

    /** Notes all that setup would stumble on, and changes nothing. Returns whether the source could be seen. */
    boolean check(Findings findings);

    /**
     * Makes the servers match the file. Throws if the checks find a problem, and leaves their warnings.
     *
     * @return what is left to wait for and report, which may follow the setting up of other pipelines
     */
    Runnable setUp(Findings findings, Report report);

    /** What {@link #setUp} would run on one server. The variable is psql's name for the primary's password. */
    String script(boolean forPrimary, String passwordVariable);

    /** Records any gap that it finds. An unreachable source is one of the problems. An unreachable staging is thrown. */
    CaptureState state(Registration registration);

    /** Marks the present. The result says whether all that was committed before is staged. */
    Predicate<Registration> present();

    /** Starts this process's part in capture, and returns what stops it. The observer hears of failures, and of their end. */
    Runnable start(Heartbeat heartbeat, Consumer<Optional<Failure>> observer);

    /** Runs after each read. It may change the pipeline's revision, which ends the lease before the batch is sent. */
    default void beforeSending(Registration registration) {}

    /** Runs next, before enrichment. It rejects events whose values it cannot vouch for. */
    default void prepare(Registration registration, List<Event> events) {}

    /** Runs once a batch has been given values from the source, and before it is sent. */
    default void afterLookups(Registration registration) {}

    /** For one worker. Empty if events need nothing from the source. */
    Optional<Enricher> enricher(Registration registration);

    /** Returns how many rows were queued, or would be in a dry run. */
    long backfill(BackfillRequest request, Report report);

    /** Rebuilds capture and clears the gap. Returns false, having changed nothing, if there is none and no force. */
    boolean recover(boolean force, Report report);
}
