package dev.relay.faults;

import java.time.Duration;
import java.util.Locale;

/**
 * One thing that goes wrong, and is put right again.
 *
 * @param worker which process it hits, for the kinds that hit one or its link to staging
 * @param delay from the start of its round
 */
record Fault(Kind kind, int worker, Duration delay, Duration length) {
    enum Kind {
        KILL(9),
        TERMINATE(4),
        PAUSE(8),
        CRASH_STAGING(4),
        STALL_WAL_WRITER(3),
        CRASH_PRIMARY(3),
        CRASH_BROKER(2),
        CUT_STAGING(4),
        CUT_PRIMARY(2),
        CUT_REPLICATION(2),
        CUT_BROKER(4),
        BLACKHOLE_STAGING(2),
        BLACKHOLE_PRIMARY(2),
        BLACKHOLE_REPLICATION(2),
        BLACKHOLE_BROKER(2),
        ADD_COLUMN(3),
        RENAME_COLUMN(3),
        RETYPE_COLUMN(2),
        DROP_COLUMN(2),
        WIDEN_AMOUNT(0),
        FREEZE_MID_SEND(0),
        FREEZE(0),
        ISOLATE(0),
        // These need several brokers, or several members of MongoDB.
        MOVE_LEADERS(4),
        CRASH_COORDINATOR(2),
        MONGODB_STEP_DOWN(2),
        CRASH_MONGODB(1),
        // From here on they are major.
        STALL_CAPTURE(0),
        KILL_ALL(0),
        STOP_STANDBY(0),
        FULL_DISK(0),
        SWITCH_PRIMARY(0),
        SWITCH_STAGING(0),
        FAIL_OVER_PRIMARY(0),
        FAIL_OVER_STAGING(0);

        /** How many of this kind each shuffled deck of a plan holds. */
        final int weight;

        Kind(int weight) {
            this.weight = weight;
        }

        /** These last until the worker's lease is over and its lanes have moved, while later rounds go on. */
        boolean outlastsLease() {
            return this == FREEZE_MID_SEND || this == FREEZE || this == ISOLATE;
        }

        /** These are in no deck. A run has a set number of each, and no long fault is under way meanwhile. */
        boolean isMajor() {
            return compareTo(STALL_CAPTURE) >= 0;
        }

        boolean isSwitchover() {
            return this == SWITCH_PRIMARY || this == SWITCH_STAGING;
        }

        boolean needsReplicas() {
            return compareTo(MOVE_LEADERS) >= 0 && this != STALL_CAPTURE && this != KILL_ALL;
        }

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-');
        }
    }
}
