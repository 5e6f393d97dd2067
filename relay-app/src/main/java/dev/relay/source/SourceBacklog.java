package dev.relay.source;

import dev.relay.staging.Registration;
import java.time.Duration;
import java.util.Optional;

/** The committed changes that a source holds for a pipeline, and that have yet to reach staging. Thread-safe. */
public interface SourceBacklog {
    /** How long the oldest has waited, if that is over the limit. Throws if capture stands still and that cannot be known. */
    Optional<Duration> ageOver(Duration limit, Registration registration);

    /** What keeps the source from sending, with its remedy. Once a change is {@code overdue}, what only slows it counts too. */
    default Optional<String> obstacle(Registration registration, boolean overdue) {
        return Optional.empty();
    }
}
