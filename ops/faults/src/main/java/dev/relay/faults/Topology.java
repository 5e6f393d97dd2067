package dev.relay.faults;

import dev.relay.sandbox.SmallDisk;
import java.util.Optional;

/**
 * The servers of a run.
 *
 * @param replicated each PostgreSQL has a standby, and Kafka and MongoDB have three members
 * @param lagging a crash failover goes to a standby that lacks what Relay has read
 */
record Topology(int postgresVersion, boolean mongodb, boolean replicated, boolean lagging) {
    boolean slotsFollow() {
        return postgresVersion >= 17;
    }

    /** The primary sends Relay only what its standby has, so that even a crash failover loses nothing of Relay's. */
    boolean holdsSlots() {
        return replicated && slotsFollow() && !lagging;
    }

    /** Why a fault that the run should have cannot be made, if that is so. */
    Optional<String> obstacle(Fault.Kind kind) {
        String noSlots = "slots do not follow a failover on PostgreSQL " + postgresVersion;
        return switch (kind) {
            case FULL_DISK -> SmallDisk.obstacle();
            case MONGODB_STEP_DOWN, CRASH_MONGODB -> unless(mongodb, "the run has no MongoDB");
            case SWITCH_PRIMARY, STOP_STANDBY -> unless(slotsFollow(), noSlots);
            case FAIL_OVER_PRIMARY -> unless(slotsFollow() || lagging, noSlots);
            default -> Optional.empty();
        };
    }

    private static Optional<String> unless(boolean possible, String reason) {
        return possible ? Optional.empty() : Optional.of(reason);
    }
}
