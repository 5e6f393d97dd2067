package dev.relay.benchmark;

import static java.util.stream.Collectors.joining;

import dev.relay.benchmark.Timing.Watch;
import java.time.Duration;
import java.util.BitSet;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** A source, a sink and Relay between them, for one run of a survey's case. */
final class Site implements AutoCloseable {
    private static final Pattern MARK = Pattern.compile("#(\\d+)#");

    final Origin origin;
    final Database staging;
    private final Rig rig;
    private final Outlet outlet;
    private final MirrorPipeline relay;

    Site(Rig rig, Origin origin, Outlet outlet) {
        this.rig = rig;
        this.origin = origin;
        this.outlet = outlet;
        relay = new MirrorPipeline(rig.servers, origin.sources(), "{" + outlet.keys() + "}");
        staging = relay.staging;
    }

    Watch start(String... command) {
        return new Watch(() -> relay.start(command));
    }

    /** Times a whole command, which must exit 0. */
    Timing time(String... command) {
        return time(output -> true, command);
    }

    Timing time(Predicate<String> rightOutput, String... command) {
        try (Watch watch = start(command)) {
            Timing timing = watch.untilExit(0);
            String output = watch.process.stdout();
            if (!rightOutput.test(output)) {
                throw new IllegalStateException(
                        "Wrong output: " + output.substring(0, Math.min(2_000, output.length())));
            }
            return timing;
        }
    }

    void setUp() {
        relay.setUpQuickly();
    }

    /** Sets Relay up and writes a backlog. */
    void fill(int rows) {
        setUp();
        write(0, rows);
    }

    /** A log's rows then wait in staging, and a mirror's at the source. */
    void write(int from, int to) {
        origin.write(from, to);
        if (origin instanceof Origin.Tables tables && tables.log()) {
            staging.await(
                    "sum(events) >= " + (to - from) + " from (" + queueLengths(tables) + ") q (events)",
                    Duration.ofMillis(200));
        }
    }

    private static String queueLengths(Origin.Tables tables) {
        return IntStream.range(0, tables.shape().tables())
                .mapToObj(table -> "select count(*) from t" + table)
                .collect(joining(" union all "));
    }

    /** Times {@code run --until-empty} from a worker's taking lanes, which leaves out most of the start-up. */
    Timing drain(int exitCode) {
        staging.execute("checkpoint");
        try (Watch watch = start("run", "--until-empty")) {
            Timing started =
                    watch.until(() -> staging.holds("exists (select from relay.lanes where owner is not null)"));
            Timing timing = watch.untilExit(exitCode).since(started);
            rig.showLog(watch.process);
            return timing;
        }
    }

    /** Delivers, and checks that the sink then has these rows and no others. */
    Timing deliver(int rows) {
        Timing timing = drain(0);
        requireDelivered(0, rows);
        return timing;
    }

    /** Turns a backlog into dead letters, under a limit on Kafka's records that is then lifted. */
    Timing reject(int rows) {
        fill(rows);
        relay.configure(origin.sources(), "{" + outlet.keys() + ", properties: {max.request.size: 400}}");
        Timing timing = drain(1);
        relay.configure(origin.sources(), "{" + outlet.keys() + "}");
        requireDeadLetters(rows);
        return timing;
    }

    void requireDeadLetters(int expected) {
        String found = staging.value("select count(*) from relay.dead_letters");
        if (Integer.parseInt(found) != expected) {
            throw new IllegalStateException("There are %s dead letters, not %d.".formatted(found, expected));
        }
    }

    void requireDelivered(int from, int to) {
        BitSet seen = new BitSet();
        outlet.contents().accept(text -> {
            for (Matcher mark = MARK.matcher(text); mark.find(); ) {
                seen.set(Integer.parseInt(mark.group(1)));
            }
        });
        int arrived = seen.get(from, to).cardinality();
        if (arrived != to - from || seen.cardinality() != arrived) {
            throw new IllegalStateException("%,d of %,d events arrived, and %,d others."
                    .formatted(arrived, to - from, seen.cardinality() - arrived));
        }
    }

    void requireRecordsWith(String text, int atLeast) {
        AtomicInteger found = new AtomicInteger();
        outlet.contents().accept(record -> found.addAndGet(record.contains(text) ? 1 : 0));
        if (found.get() < atLeast) {
            throw new IllegalStateException("%,d of %,d records have %s.".formatted(found.get(), atLeast, text));
        }
    }

    @Override
    public void close() {
        relay.discard();
        origin.close();
        outlet.remove().run();
    }
}
