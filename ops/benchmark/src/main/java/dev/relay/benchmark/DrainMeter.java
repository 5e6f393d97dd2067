package dev.relay.benchmark;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Unchecked;
import java.time.Duration;
import java.time.Instant;
import java.util.stream.Stream;

/** Watches processes fill a topic, and only afterwards reads the records, so that checking takes no CPU from them. */
final class DrainMeter {
    private static final Duration INTERVAL = Duration.ofMillis(100);
    private static final Duration QUIET = Duration.ofMillis(500);
    private static final Duration STALLED = Duration.ofMinutes(1);

    private final Rig rig;
    private final Topic topic;
    private final ChildProcess[] processes;
    private Usage atStart;

    /** Construct it before the first record can arrive. */
    DrainMeter(Rig rig, Topic topic, ChildProcess... processes) {
        this.rig = rig;
        this.topic = topic;
        this.processes = processes;
        this.atStart = Usage.of(processes);
    }

    /** The clock runs from the first record to the last. Stops the processes. */
    Drain measure(Arrivals arrivals) {
        return measure(arrivals, Instant.MAX);
    }

    /** The same for work that began at a known time, if that is before the first record. */
    Drain measure(Arrivals arrivals, Instant began) {
        Usage used = awaitEnd(arrivals.expected(), began);
        long peakRss = Stream.of(processes).mapToLong(Usage::peakRssBytes).max().orElseThrow();
        Drain.Cost cost = new Drain.Cost(used.process(), used.machine(), peakRss);
        arrivals.readAll(topic);
        Stream.of(processes).forEach(rig::stop);
        Instant start = began.isBefore(arrivals.first()) ? began : arrivals.first();
        return new Drain(arrivals.expected(), Duration.between(start, arrivals.last()), cost);
    }

    /** Transaction markers add to a topic's length, so the end is where it is long enough and has stopped growing. */
    private Usage awaitEnd(int events, Instant began) {
        long length = 0;
        Usage atEnd = atStart;
        Instant grew = Instant.now();
        while (length < events || Instant.now().isBefore(grew.plus(QUIET))) {
            Unchecked.run(() -> Thread.sleep(INTERVAL.toMillis()));
            Usage usage = Usage.of(processes);
            long latest = topic.length();
            if (latest > length) {
                length = latest;
                atEnd = usage;
                grew = Instant.now();
            } else if (Instant.now().isAfter(grew.plus(STALLED))) {
                throw new IllegalStateException(
                        "Delivery stalled at %,d of %,d events.%n%s".formatted(length, events, processes[0].log()));
            } else if (length == 0 && Instant.now().isBefore(began)) {
                atStart = usage;
            }
        }
        return atEnd.since(atStart);
    }
}
