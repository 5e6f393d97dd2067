package dev.relay.faults.schemas;

import java.util.Locale;

/**
 * Why a case failed.
 *
 * @param shared the failure is of a pipeline or a round, and it is not known which of its cases caused it
 */
record Finding(Kind kind, String detail, boolean shared) {
    enum Kind {
        MISSING_ROW,
        EXTRA_ROW,
        WRONG_VALUE,
        WRONG_ENRICHMENT,
        INVENTED_BEFORE,
        CHANGED_ID,
        NO_WORKING_REMEDY,
        STALLED,
        COMMAND_FAILED,
        VERIFY_DISAGREES,
        STATEMENT_REFUSED,
        LOCK_WAIT;

        @Override
        public String toString() {
            return name().replace('_', ' ').toLowerCase(Locale.ROOT);
        }
    }

    Finding(Kind kind, String detail) {
        this(kind, detail, false);
    }

    @Override
    public String toString() {
        return kind + ": " + detail;
    }
}
