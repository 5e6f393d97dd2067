package dev.relay.source.mirror;

import dev.relay.enrich.Enricher;
import dev.relay.event.Layout;
import dev.relay.failure.Findings;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Mirrored;
import dev.relay.staging.Registration;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What is particular to one kind of mirrored database. */
public interface Upstream {
    /**
     * A capture that has just been made.
     *
     * @param position where the stream starts
     * @param described that, for people: "LSN 0/16B3748"
     * @param release frees whatever was kept for the first copy
     */
    record Beginning(String position, String described, Runnable release) {}

    /**
     * How the source's side stands.
     *
     * @param gap why changes may have been missed
     */
    record SourceHealth(
            @Nullable String gap,
            List<String> problems,
            @Nullable Long walHeld,
            @Nullable Long lag,
            @Nullable Duration behind) {

        /** With no figures. */
        public static SourceHealth of(@Nullable String gap) {
            return new SourceHealth(gap, List.of(), null, null, null);
        }
    }

    /** Notes what stands in the way of mirroring, and returns the layouts of the tables that would be. Throws if the source cannot be seen. */
    List<Layout> check(String capture, boolean setUp, Findings findings);

    /** Tells this database from any other. */
    String identity();

    /** Changes when the source's history forks, as at a failover. */
    default String timeline() {
        return "";
    }

    /** Makes what capture needs on the source, in place of any leftovers. */
    Beginning begin(String capture);

    /** For a recover: goes on with all that the source still holds for this capture. Empty if that is no use. */
    default Optional<Beginning> resume(Registration registration) {
        return Optional.empty();
    }

    /** For a pipeline that staging does not know: the problem, if a setup has left something on the source. */
    default Optional<String> leftovers(String capture) {
        return Optional.empty();
    }

    /** Undoes {@link #begin}, after a setup that has failed. */
    default void abandon(String capture) {}

    /** Does what capture may lack the rights for. Setup calls it for a pipeline that exists. */
    default void update(Registration registration) {}

    /** What {@link #begin} or {@link #update} would run, for a DBA. */
    String script(String capture, boolean setUp);

    /** Starts to read from the capture writer's position, which is null if a DBA's script did the setup. */
    ChangeReader open(CaptureWriter captureWriter);

    /** Comes before {@link #inspect}, and throws likewise. After a failover, it returns the record with the verdict. */
    default Registration followFailover(Registration registration) {
        return registration;
    }

    /** Throws if the source cannot be seen, or is not the one that was set up. */
    SourceHealth inspect(Registration registration);

    /** Whether capture has taken note of the source's tables as they are now. */
    boolean isKnown(Registration registration, Map<TableName, Mirrored> known);

    /** Marks the present. The result says whether the stream is staged up to there. */
    Predicate<Registration> present();

    default Optional<Enricher> enricher() {
        return Optional.empty();
    }

    default void afterLookups(Registration registration) {}

    SourceRows rows();
}
