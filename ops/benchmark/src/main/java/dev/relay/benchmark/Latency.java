package dev.relay.benchmark;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.TopicReader;
import dev.relay.sandbox.Unchecked;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * From the return of a commit until a {@code read_committed} consumer holds the event. The broker's own timestamps
 * would flatter Relay, whose records only count once their transaction commits. A contender's runs are successive
 * periods of one process, which a burst of events has warmed up.
 */
final class Latency implements Scenario {
    /** Events a second, events in a run, and the highest percentile that so many can show. */
    private enum Pace {
        BUSY(1_000, 7_000, 99),
        TRICKLE(1, 20, 95);

        private final int rate;
        private final int perRun;
        private final int percentile;

        Pace(int rate, int perRun, int percentile) {
            this.rate = rate;
            this.perRun = perRun;
            this.percentile = percentile;
        }
    }

    private static final List<Pace> PACES = List.of(Pace.values());

    /** A fresh broker takes this long to compile its code for small transactions. One in production has long done so. */
    private static final int SETTLING = 45 * Pace.BUSY.rate;

    private final Rig rig;

    Latency(Rig rig) {
        this.rig = rig;
    }

    @Override
    public void measure(Report report) {
        List<Results<Samples>> tuned = debezium(Contender.DEBEZIUM, Debezium.Tuning.TUNED);
        List<Results<Samples>> untuned = debezium(Contender.DEBEZIUM_DEFAULT, Debezium.Tuning.DEFAULT);
        List<Results<Samples>> relay =
                run(Contender.RELAY, (outbox, prefix) -> RelayPipeline.router(rig.servers, outbox, prefix), PACES);
        for (int index = 0; index < PACES.size(); index++) {
            Pace pace = PACES.get(index);
            String heading = "Commit to consumer at %,d a second: p".formatted(pace.rate);
            report.figure(heading + 50, " ms", Samples::median, relay.get(index), Target.NONE)
                    .against(tuned.get(index), Target.atMost(0.333))
                    .against(untuned.get(index), Target.NONE);
            double tail = pace.percentile / 100.0;
            report.figure(heading + pace.percentile, " ms", run -> run.quantile(tail), relay.get(index), Target.NONE)
                    .against(tuned.get(index), Target.atMost(0.5))
                    .against(untuned.get(index), Target.NONE);
        }
    }

    private List<Results<Samples>> debezium(Contender contender, Debezium.Tuning tuning) {
        return run(contender, (outbox, prefix) -> new Debezium(outbox, rig.servers.kafka(), prefix, tuning), PACES);
    }

    /** Relay, set up in some way, at the higher pace. */
    Results<Samples> busy(BiFunction<Outbox, String, Publisher> setUp) {
        return run(Contender.RELAY, setUp, List.of(Pace.BUSY)).get(0);
    }

    /** Returns the results of each pace. */
    private List<Results<Samples>> run(
            Contender contender, BiFunction<Outbox, String, Publisher> setUp, List<Pace> paces) {
        if (!rig.includes(contender)) {
            return paces.stream()
                    .map(pace -> new Results<Samples>(contender, List.of()))
                    .toList();
        }
        Report.progress("Latency of " + contender.title());
        try (Outbox outbox = rig.newOutbox();
                Topic topic = new Topic(rig.servers.kafka());
                Publisher publisher = setUp.apply(outbox, topic.prefix());
                ChildProcess process = publisher.start();
                TopicReader reader = topic.tail()) {
            int burst = Math.min(rig.events, 100_000);
            int settled = burst + SETTLING;
            int total = settled
                    + paces.stream().mapToInt(pace -> rig.runs * pace.perRun).sum();
            Arrivals arrivals = rig.payloads(total);
            long[] received = new long[total];
            outbox.load(burst, 1);
            rig.servers.checkpoint();
            receive(reader, arrivals, burst, received);

            CompletableFuture<long[]> settling = PacedWriter.write(outbox, burst, settled, Pace.BUSY.rate);
            receive(reader, arrivals, SETTLING, received);
            Unchecked.get(settling::get);
            List<Results<Samples>> results = new ArrayList<>();
            int next = settled;
            for (Pace pace : paces) {
                int first = next;
                next += rig.runs * pace.perRun;
                CompletableFuture<long[]> writer = PacedWriter.write(outbox, first, next, pace.rate);
                receive(reader, arrivals, next - first, received);
                long[] committed = Unchecked.get(writer::get);
                results.add(new Results<>(
                        contender,
                        IntStream.range(0, rig.runs)
                                .mapToObj(run -> millis(pace, committed, received, first + run * pace.perRun))
                                .toList()));
            }
            rig.stop(process);
            return results;
        }
    }

    static void receive(TopicReader reader, Arrivals arrivals, int count, long[] received) {
        int missing = count;
        while (missing > 0) {
            List<ConsumerRecord<byte[], byte[]>> records = reader.take(1, Duration.ofMinutes(1));
            long now = System.nanoTime();
            for (ConsumerRecord<byte[], byte[]> record : records) {
                int number = arrivals.add(record);
                if (number >= 0) {
                    received[number] = now;
                    missing--;
                }
            }
        }
    }

    private static Samples millis(Pace pace, long[] committed, long[] received, int first) {
        double rate = (pace.perRun - 1) * 1e9 / (committed[first + pace.perRun - 1] - committed[first]);
        if (Math.abs(rate / pace.rate - 1) > 0.05) {
            Report.progress("Distrust this run: the primary took %,.1f events/s, not %,d".formatted(rate, pace.rate));
        }
        return new Samples(IntStream.range(first, first + pace.perRun)
                .mapToObj(number -> (received[number] - committed[number]) / 1e6)
                .toList());
    }
}
