package dev.relay.benchmark;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.TopicReader;
import dev.relay.sandbox.Unchecked;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/** The longest that an event waits while the file is changed, setup records that, and the running process takes it up. */
record Reload(Rig rig) implements Scenario {
    private static final int RATE = 100;
    private static final int PER_RUN = 8 * RATE;

    @Override
    public void measure(Report report) {
        if (rig.includes(Contender.RELAY)) {
            Results<Double> waits = new Results<>(Contender.RELAY, longestWaits());
            report.figure("Longest wait while the file changes", " s", wait -> wait, waits, Target.atMost(2));
        }
    }

    private List<Double> longestWaits() {
        try (Outbox outbox = rig.newOutbox();
                Topic topic = new Topic(rig.servers.kafka());
                RelayPipeline relay = RelayPipeline.router(rig.servers, outbox, topic.prefix());
                ChildProcess process = relay.start();
                TopicReader reader = topic.tail()) {
            int total = (1 + rig.runs) * PER_RUN;
            Arrivals arrivals = rig.payloads(total);
            long[] received = new long[total];
            CompletableFuture<long[]> writer = PacedWriter.write(outbox, 0, total, RATE);
            // The first period has the process's start, and no change.
            List<CompletableFuture<Void>> changes = IntStream.rangeClosed(1, rig.runs)
                    .mapToObj(run -> CompletableFuture.runAsync(
                            () -> relay.changeHeader("v" + run),
                            CompletableFuture.delayedExecutor((long) run * PER_RUN / RATE, TimeUnit.SECONDS)))
                    .toList();
            Latency.receive(reader, arrivals, total, received);
            changes.forEach(CompletableFuture::join);
            long[] committed = Unchecked.get(writer::get);
            rig.stop(process);
            long takenUp = process.log()
                    .lines()
                    .filter(line -> line.contains("taking up"))
                    .count();
            if (takenUp != rig.runs) {
                throw new IllegalStateException("The process took up %d of %d changes.".formatted(takenUp, rig.runs));
            }
            return IntStream.rangeClosed(1, rig.runs)
                    .mapToObj(run -> IntStream.range(run * PER_RUN, (run + 1) * PER_RUN)
                            .mapToDouble(number -> (received[number] - committed[number]) / 1e9)
                            .max()
                            .orElseThrow())
                    .toList();
        }
    }
}
