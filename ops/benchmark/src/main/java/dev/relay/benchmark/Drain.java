package dev.relay.benchmark;

import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One run through a backlog. Only a contender with a process of its own has a cost. */
record Drain(int events, Duration elapsed, @Nullable Cost cost) {
    /** CPU time from the first record to the last, which leaves out each side's start-up, and the peak of memory. */
    record Cost(Duration processCpu, Duration machineCpu, long peakRssBytes) {}

    double rate() {
        return events * 1e9 / elapsed.toNanos();
    }

    double processMicrosPerEvent() {
        return requireCost().processCpu().toNanos() / 1e3 / events;
    }

    double machineMicrosPerEvent() {
        return requireCost().machineCpu().toNanos() / 1e3 / events;
    }

    double busyCores() {
        return (double) requireCost().machineCpu().toNanos() / elapsed.toNanos();
    }

    double peakRssMegabytes() {
        return requireCost().peakRssBytes() / 1e6;
    }

    private Cost requireCost() {
        return Objects.requireNonNull(cost, "This contender has no process of its own.");
    }
}
