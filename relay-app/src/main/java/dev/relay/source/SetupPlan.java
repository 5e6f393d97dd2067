package dev.relay.source;

import dev.relay.failure.Findings;
import dev.relay.staging.Registration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What one type of source does at each step of setup and recover, given the servers as they were just read. {@link Source} orders the steps. */
public interface SetupPlan {
    /** Null for a new pipeline. */
    @Nullable
    Registration registration();

    /** Notes what Relay's own roles lack for the steps that are left. A DBA's script skips this. */
    default void checkRights(Findings findings) {}

    /** Runs the checks that only {@code relay doctor} makes. */
    default void diagnose(Findings findings) {}

    /** Builds capture, and registers the pipeline. Returns what is left to wait for and report. */
    Runnable create(Report report);

    /** Makes a registered pipeline match the file, and returns what has changed. It may add warnings. */
    List<String> update(Registration registered, Findings findings);

    /** Follows {@link #update}, and reports a line that begins with the outcome. It may return that work for later. */
    Runnable confirm(String outcome, Report report);

    /** A gap that can be seen now, whether or not it is recorded. */
    Optional<String> visibleGap(Registration registered);

    String script(boolean forPrimary, String passwordVariable);

    /**
     * What a recover does when there is no gap, for a capture that runs outside Relay and may still have the old
     * primary's address. Returns whether it has changed anything.
     */
    default boolean reconnect(Report report) {
        return false;
    }

    /** Throws if {@link #recover} could not finish, while capture is still untouched. */
    default void prepareRecovery(Registration registered) {}

    /** Rebuilds capture, which clears the gap. The warnings are those of the checks. */
    void recover(Registration registered, List<String> warnings, Report report);
}
