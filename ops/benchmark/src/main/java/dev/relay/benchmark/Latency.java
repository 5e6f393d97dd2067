package dev.relay.benchmark;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.TopicReader;
import dev.relay.sandbox.Unchecked;
import java.time.Duration;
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
    enum Pace {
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

    /** A fresh broker takes this long to compile its code for small transactions. One in production has long done so. */
    private static final int SETTLING = 45 * Pace.BUSY.rate;

    private final Rig rig;
    private final Pace pace;

    Latency(Rig rig, Pace pace) {
        this.rig = rig;
        this.pace = pace;
    }

    @Override
    public void measure(Report report) {
        Results<Samples> tuned = debezium(Contender.DEBEZIUM, Debezium.Tuning.TUNED);
        Results<Samples> untuned = debezium(Contender.DEBEZIUM_DEFAULT, Debezium.Tuning.DEFAULT);
        Results<Samples> relay =
                run(Contender.RELAY, (outbox, prefix) -> RelayPipeline.router(rig.servers, outbox, prefix));
        String heading = "Commit to consumer at %,d a second: p".formatted(pace.rate);
        report.figure(heading + 50, " ms", Samples::median, relay, Target.NONE)
                .against(tuned, Target.atMost(0.333))
                .against(untuned, Target.NONE);
        report.figure(
                        heading + pace.percentile,
                        " ms",
                        run -> run.quantile(pace.percentile / 100.0),
                        relay,
                        Target.NONE)
                .against(tuned, Target.atMost(0.5))
                .against(untuned, Target.NONE);
    }

    private Results<Samples> debezium(Contender contender, Debezium.Tuning tuning) {
        return run(contender, (outbox, prefix) -> new Debezium(outbox, rig.servers.kafka(), prefix, tuning));
    }

    Results<Samples> run(Contender contender, BiFunction<Outbox, String, Publisher> setUp) {
        if (!rig.includes(contender)) {
            return new Results<>(contender, List.of());
        }
        Report.progress("Latency of " + contender.title());
        try (Outbox outbox = new Outbox(rig.servers.primary());
                Topic topic = new Topic(rig.servers.kafka());
                Publisher publisher = setUp.apply(outbox, topic.prefix());
                ChildProcess process = publisher.start();
                TopicReader reader = topic.tail()) {
            int burst = Math.min(rig.events, 100_000);
            int settled = burst + SETTLING;
            int total = settled + rig.runs * pace.perRun;
            Arrivals arrivals = Arrivals.ofPayloads(total);
            long[] received = new long[total];
            outbox.load(burst, 1);
            rig.servers.checkpoint();
            receive(reader, arrivals, burst, received);

            CompletableFuture<long[]> writer = PacedWriter.write(outbox, burst, settled, Pace.BUSY.rate)
                    .thenCompose(done -> PacedWriter.write(outbox, settled, total, pace.rate));
            receive(reader, arrivals, total - burst, received);
            long[] committed = Unchecked.get(writer::get);
            rig.stop(process);
            return new Results<>(
                    contender,
                    IntStream.range(0, rig.runs)
                            .mapToObj(run -> millis(committed, received, settled + run * pace.perRun))
                            .toList());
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

    private Samples millis(long[] committed, long[] received, int first) {
        double rate = (pace.perRun - 1) * 1e9 / (committed[first + pace.perRun - 1] - committed[first]);
        if (Math.abs(rate / pace.rate - 1) > 0.05) {
            Report.progress("Distrust this run: the primary took %,.1f events/s, not %,d".formatted(rate, pace.rate));
        }
        return new Samples(IntStream.range(first, first + pace.perRun)
                .mapToObj(number -> (received[number] - committed[number]) / 1e6)
                .toList());
    }
}
