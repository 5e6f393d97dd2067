package dev.relay.faults.schemas;

/** The times in a round at which the application runs statements, in order. */
enum Phase {
    BEFORE_SETUP("before relay setup"),
    BEFORE_START("after relay setup, with no worker"),
    STARTED("relay run has started"),
    RUNNING("a moment later"),
    CHECKED("after a check of the sinks, and its remedies"),
    STOPPED("relay run has stopped"),
    RESTARTED("relay run has started again"),
    BACKFILL("beside relay backfill");

    final String description;

    Phase(String description) {
        this.description = description;
    }

    boolean hasWorkers() {
        return this != BEFORE_SETUP && this != BEFORE_START && this != STOPPED;
    }
}
