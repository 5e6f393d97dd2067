package dev.relay.faults;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Compares what status said of one pipeline with what its topic and its writers did. Offsets only rise, so two equal
 * readings prove that nothing was sent between them.
 */
final class HealthChecker {
    /** Status goes by positions that are reported now and then, so it may notice this much later. */
    static final Duration ALLOWANCE = Duration.ofSeconds(5);

    /** What status said, having read the servers between the two times. */
    record Verdict(Instant from, Instant to, boolean healthy, boolean waitsAtSource, Duration limit) {}

    /** A committed change had not been sent at either time. */
    private record Standstill(Instant from, Instant to) {
        boolean covers(Verdict verdict) {
            return !verdict.from.isBefore(from.plus(verdict.limit).plus(ALLOWANCE)) && !verdict.to.isAfter(to);
        }
    }

    private final List<Verdict> verdicts = new ArrayList<>();
    private final NavigableMap<Instant, Standstill> standstills = new TreeMap<>();
    private Instant observed = Instant.EPOCH;
    private long offset = -1;
    private long commitsAtRest = -1;
    private @Nullable Instant waitingSince;

    /** The count of commits was read at that time, and the topic's end after it. */
    synchronized void observe(Instant time, long commits, long topicEnd) {
        observed = time;
        if (topicEnd != offset) {
            offset = topicEnd;
            startOver();
        } else if (commitsAtRest < 0) {
            // What was committed up to here may be among the last that was sent.
            commitsAtRest = commits;
        } else if (commits > commitsAtRest) {
            waitingSince = requireNonNullElse(waitingSince, time);
            standstills.put(waitingSince, new Standstill(waitingSince, time));
        }
    }

    synchronized boolean hasObserved(Instant time) {
        return !observed.isBefore(time);
    }

    /** The changes that were waiting may be gone, as after a failover that lost them. */
    synchronized void startOver() {
        commitsAtRest = -1;
        waitingSince = null;
    }

    synchronized void hear(Verdict verdict) {
        verdicts.add(verdict);
    }

    /** For how long a change is known to have been waiting. */
    synchronized Duration standstill() {
        return waitingSince == null
                ? Duration.ZERO
                : Duration.between(waitingSince, standstills.lastEntry().getValue().to);
    }

    /** The verdicts from times when the pipeline had stood still past its limit. */
    synchronized List<Verdict> overdue() {
        return verdicts.stream()
                .filter(verdict -> standstills.values().stream().anyMatch(still -> still.covers(verdict)))
                .toList();
    }

    /**
     * The limit holds at the source and in staging separately. So once capture has staged changes that status last
     * reported as overdue at the source, the pipeline may be healthy until they have waited that long again.
     */
    private boolean followsHandover(Verdict healthy) {
        Standstill still = standstills.floorEntry(healthy.from).getValue();
        return verdicts.stream()
                .filter(verdict -> verdict.waitsAtSource && still.covers(verdict))
                .map(Verdict::to)
                .max(Instant::compareTo)
                .filter(last -> !healthy.from.isBefore(last) && healthy.from.isBefore(last.plus(healthy.limit)))
                .isPresent();
    }

    /** Adds to the pipeline's counts, once those of its sinks are complete. */
    synchronized void finish(Tally tally) {
        overdue().stream()
                .filter(verdict -> verdict.healthy && !followsHandover(verdict))
                .forEach(verdict -> tally.add(
                        Finding.FALSELY_HEALTHY,
                        "at %s, with nothing sent since %s and a limit of %d s"
                                .formatted(verdict.to, standstills.floorKey(verdict.from), verdict.limit.toSeconds())));
        if (tally.count(Finding.LOST) > 0 && !verdicts.isEmpty() && verdicts.get(verdicts.size() - 1).healthy) {
            tally.add(Finding.FALSELY_HEALTHY, "at the end, with rows lost");
        }
    }
}
