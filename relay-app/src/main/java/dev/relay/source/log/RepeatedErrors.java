package dev.relay.source.log;

import dev.relay.failure.Failure;
import dev.relay.failure.Stage;
import dev.relay.source.slot.Slot;
import dev.relay.staging.ProblemReporter;
import java.util.Optional;

/**
 * Reports a subscription that keeps failing at one position. It streams during each attempt, which for a large
 * transaction is most of the time, so a single look would often find nothing wrong. One thread.
 */
final class RepeatedErrors {
    private final ProblemReporter reporter;
    private long position = -1;
    private long errorsBefore;

    RepeatedErrors(ProblemReporter reporter) {
        this.reporter = reporter;
    }

    /** Returns whether it is failing. */
    boolean look(String capture, Slot slot, long errors) {
        if (slot.confirmedLsn() != position || slot.lag() == 0 || errors < errorsBefore) {
            position = slot.confirmedLsn();
            errorsBefore = errors;
        }
        boolean failing = errors - errorsBefore >= 2;
        String problem =
                "the subscription " + capture + " keeps failing, and stages nothing. Staging's server log says why.";
        reporter.accept(failing ? Optional.of(Failure.unavailable(problem).at(Stage.SOURCE)) : Optional.empty());
        return failing;
    }
}
