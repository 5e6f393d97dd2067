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
    private static final int RATE = 1_000;

    /** A fresh broker takes this long to compile its code for small transactions. One in production has long done so. */
    private static final int SETTLING = 45 * RATE;

    private static final int PER_RUN = 7 * RATE;

    private final Rig rig;

    Latency(Rig rig) {
        this.rig = rig;
    }

    @Override
    public void measure(Report report) {
        Results<Samples> tuned = debezium(Contender.DEBEZIUM, Debezium.Tuning.TUNED);
        Results<Samples> untuned = debezium(Contender.DEBEZIUM_DEFAULT, Debezium.Tuning.DEFAULT);
        Results<Samples> relay =
                run(Contender.RELAY, (outbox, prefix) -> RelayPipeline.router(rig.servers, outbox, prefix));
        report.figure("Commit to consumer at 1,000 events/s: p50", " ms", Samples::median, relay, Target.NONE)
                .against(tuned, Target.atMost(0.5))
                .against(untuned, Target.NONE);
        report.figure("Commit to consumer at 1,000 events/s: p99", " ms", run -> run.quantile(0.99), relay, Target.NONE)
                .against(tuned, Target.atMost(1))
                .against(untuned, Target.atMost(0.05));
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
            int total = burst + SETTLING + rig.runs * PER_RUN;
            Arrivals arrivals = Arrivals.ofPayloads(total);
            long[] received = new long[total];
            outbox.load(burst, 1);
            rig.servers.checkpoint();
            receive(reader, arrivals, burst, received);

            CompletableFuture<long[]> writer = PacedWriter.write(outbox, burst, total, RATE);
            receive(reader, arrivals, total - burst, received);
            long[] committed = Unchecked.get(writer::get);
            rig.stop(process);
            return new Results<>(
                    contender,
                    IntStream.range(0, rig.runs)
                            .mapToObj(run -> millis(committed, received, burst + SETTLING + run * PER_RUN))
                            .toList());
        }
    }

    private static void receive(TopicReader reader, Arrivals arrivals, int count, long[] received) {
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

    private static Samples millis(long[] committed, long[] received, int first) {
        double rate = PER_RUN * 1e9 / (committed[first + PER_RUN - 1] - committed[first]);
        if (Math.abs(rate / RATE - 1) > 0.05) {
            Report.progress("Distrust this run: the primary took %,.0f events/s, not %,d".formatted(rate, RATE));
        }
        return new Samples(IntStream.range(first, first + PER_RUN)
                .mapToObj(number -> (received[number] - committed[number]) / 1e6)
                .toList());
    }
}
