package dev.relay.benchmark;

import dev.relay.benchmark.Backlog.Trial;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One table through 1, 2 and 4 bare subscriptions, split by a row filter on the key. Each WAL sender decodes all of the
 * WAL, so the CPU of each process shows what more cores would give.
 */
record SplitSubscription(Rig rig) implements Scenario {
    /** The lists have each process's CPU time. */
    private record Run(Drain drain, List<Duration> senders, List<Duration> appliers) {
        double microsPerEvent(List<Duration> processes) {
            return processes.stream().mapToLong(Duration::toNanos).sum() / 1e3 / drain.events();
        }

        double rateOfBusiest() {
            return drain.events()
                    * 1e9
                    / Stream.concat(senders.stream(), appliers.stream())
                            .mapToLong(Duration::toNanos)
                            .max()
                            .orElseThrow();
        }
    }

    @Override
    public void measure(Report report) {
        for (int transactionSize : List.of(10, 1)) {
            Backlog backlog = new Backlog(rig, rig.events, transactionSize);
            List<Supplier<Results<Run>>> entries =
                    Stream.of(1, 2, 4).map(parts -> enter(backlog, parts)).toList();
            List<Results<Run>> splits = entries.stream().map(Supplier::get).toList();
            String work = "Subscriptions, transactions of " + transactionSize;
            print(report, work, " events/s", run -> run.drain().rate(), splits);
            print(
                    report,
                    work + ": all WAL senders' CPU per event",
                    " us",
                    run -> run.microsPerEvent(run.senders()),
                    splits);
            print(
                    report,
                    work + ": all apply workers' CPU per event",
                    " us",
                    run -> run.microsPerEvent(run.appliers()),
                    splits);
            print(report, work + ": at most, with a core for each process", " events/s", Run::rateOfBusiest, splits);
        }
    }

    private static void print(
            Report report, String heading, String unit, ToDoubleFunction<Run> value, List<Results<Run>> splits) {
        Report.Figure<Run> figure = report.figure(heading, unit, value, splits.get(0), Target.NONE);
        splits.stream().skip(1).forEach(figure::beside);
    }

    private Supplier<Results<Run>> enter(Backlog backlog, int parts) {
        String title = parts == 1 ? "unsplit" : "split in " + parts;
        List<Run> runs = new ArrayList<>();
        Supplier<Results<Drain>> drains =
                backlog.enter(Contender.SUBSCRIPTION, title, outbox -> trial(outbox, parts, runs));
        return () -> new Results<>(title, drains.get().runs().isEmpty() ? List.of() : runs);
    }

    private Trial trial(Outbox outbox, int parts, List<Run> runs) {
        // A subscription's position does not move over what its filter leaves out, so a row that all get marks the end.
        outbox.database.execute("create table if not exists finish ()");
        List<Subscription> subscriptions = IntStream.range(0, parts)
                .mapToObj(part -> Subscription.bare(rig.servers, outbox, publish(outbox, part, parts)))
                .toList();
        return rows -> {
            outbox.database.execute(
                    "set synchronous_commit = on; insert into finish select where not exists (select from finish)");
            rig.servers.checkpoint();
            Instant began =
                    subscriptions.stream().map(Subscription::enable).toList().get(0);
            subscriptions.forEach(each -> each.staging.await("exists (select from finish)", Duration.ofMillis(25)));
            Run run = new Run(
                    new Drain(rows.count(), Duration.between(began, Instant.now()), null),
                    subscriptions.stream()
                            .map(each -> each.senderCpu(outbox.database))
                            .toList(),
                    subscriptions.stream().map(Subscription::applyCpu).toList());
            int arrived = subscriptions.stream()
                    .mapToInt(each -> Integer.parseInt(each.staging.value("select count(*) from outbox")))
                    .sum();
            if (arrived != rows.count()) {
                throw new IllegalStateException("%,d of %,d rows arrived.".formatted(arrived, rows.count()));
            }
            subscriptions.forEach(Subscription::close);
            runs.add(run);
            return run.drain();
        };
    }

    /** The number of parts is a power of two. Runs share their publications. */
    private static String publish(Outbox outbox, int part, int parts) {
        String name = "part_%d_of_%d".formatted(part, parts);
        String filter = parts == 1 ? "" : "where (hashtext(aggregateid) & %d = %d)".formatted(parts - 1, part);
        if (!outbox.database.holds("exists (select from pg_publication where pubname = '" + name + "')")) {
            outbox.database.execute("create publication %s for table finish, outbox %s with (publish = 'insert')"
                    .formatted(name, filter));
        }
        return name;
    }
}
