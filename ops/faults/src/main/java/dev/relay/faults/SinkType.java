package dev.relay.faults;

import java.util.Locale;

/** The sinks that {@code --sinks} adds to a run. */
public enum SinkType {
    HTTP,
    SQL,
    OPENSEARCH;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
