package dev.relay.source.tree;

import java.time.Duration;

/**
 * The size of a fan-out's pages: as much as the sink takes in about a quarter of a second, be that set by its speed or by
 * {@code max_rate}. Time that even the smallest page takes does not count, or a distant sink would only ever get those.
 */
final class PageSize {
    private static final int SMALLEST = 2;
    private static final int LARGEST = 5_000;
    private static final long QUICK = Duration.ofMillis(200).toNanos();
    private static final long SLOW = Duration.ofMillis(500).toNanos();

    private int events = 16;
    private long overhead;

    int events() {
        return events;
    }

    /** Takes the nanoseconds that a page of the present size has needed. */
    void adjust(long took) {
        // Much less than before means that the earlier time was an outage's.
        overhead = events == SMALLEST ? took : took < overhead / 2 ? 0 : Math.min(overhead, took);
        if (took < QUICK + overhead * 5 / 4) {
            events = Math.min(LARGEST, 2 * events);
        } else if (took > SLOW + overhead * 3 / 2) {
            events = Math.max(SMALLEST, events / 2);
        }
    }
}
