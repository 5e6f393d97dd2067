package dev.relay.source;

import dev.relay.staging.Registration;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** The server that a pipeline reads, whatever the type of source that reads it. Thread-safe. */
public interface SourceServer {
    /** Tells this database from any other. Throws if it cannot be reached, or cannot be a source. */
    String identity();

    /** Changes when the server's history forks, as at a failover. */
    default String timeline() {
        return "";
    }

    /** Marks the present. The result says whether the stream is staged up to there. */
    Predicate<Registration> present();

    /** How long the oldest unstaged change has waited, if that is over the limit. Throws if capture stands still and that cannot be known. */
    Optional<Duration> ageOver(Duration limit, Registration registration);

    /** What keeps the server from sending, with its remedy. Once a change is {@code overdue}, what only slows it counts too. */
    default Optional<String> obstacle(Registration registration, boolean overdue) {
        return Optional.empty();
    }

    /** Waits until a failover cannot undo what a query has just read. */
    default void awaitStandbys(Registration registration) {}

    /** Says whether the pipeline would go on through a failover of each server. */
    default List<String> failoverAdvice() {
        return List.of();
    }

    /** For a capture that staging does not know: the problem, if a setup has left it on the server. */
    default Optional<String> leftovers(String capture) {
        return Optional.empty();
    }

    /** The captures that other staging databases may have made for this pipeline. */
    default List<String> otherCaptures(String capture) {
        return List.of();
    }

    /** Removes all that setup has made on the server. */
    default void dropCapture(String capture) {}
}
