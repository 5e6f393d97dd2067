package dev.relay.faults;

import static java.util.Objects.requireNonNullElse;

import dev.relay.faults.Fault.Kind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

/** The command behind {@code ops/torture}. */
@Command(
        name = "ops/torture",
        sortOptions = false,
        description = {
            "Puts Relay through random faults, then compares the topic with the primary.",
            "Exits 1 if a guarantee was broken, a process ended by itself, or the pipeline did not heal.",
            "With --schemas it varies tables and migrations instead: see ops/torture --schemas --help.",
            "With --upgrade it upgrades from the release: see ops/torture --upgrade --help."
        })
public final class Torture extends TortureCommand {
    /** About what a fault takes, with its share of the recovery. The writes are spread over that time. */
    private static final double SECONDS_PER_FAULT = 1.75;

    /** From here on, a run has time for the 30 seconds that a pipeline may go without a worker. */
    private static final int FAULTS_OF_A_LONG_RUN = 100;

    private static final double LOWEST_RATE = 500;
    private static final int DIRECTED_EVENTS = 20_000;
    private static final double DIRECTED_RATE = 2_000;

    @Option(names = "--seed", paramLabel = "N", description = "Fixes the faults and their order. Default: random.")
    private long seed = ThreadLocalRandom.current().nextInt(1_000_000);

    @Option(
            names = "--faults",
            paramLabel = "N",
            description = "Besides stalls and promotions. Default: 200; with --cluster, 25; with --lagging too, 10.")
    private @Nullable Integer faults;

    @Option(
            names = "--events",
            paramLabel = "N",
            description = "At least so many. Default: 1000000; with --cluster, 20000.")
    private @Nullable Integer events;

    @Option(names = "--postgres", paramLabel = "VERSION", description = "15 or 18. Default: ${DEFAULT-VALUE}.")
    private int postgresVersion = 18;

    @Option(
            names = "--mongodb",
            negatable = true,
            description = "Also mirror a table into MongoDB, and from there into SQL. Default: only with --cluster.")
    private @Nullable Boolean mongodb;

    @Option(
            names = "--cluster",
            description = "Use standbys, three brokers and a replica set, and add switchovers, crash failovers, leader"
                    + " changes, elections and a full disk. Nothing may need a person.")
    private boolean cluster;

    @Option(
            names = "--lagging",
            description = "With --cluster: crash failovers lose what Relay has read. Each must be reported as a gap,"
                    + " and the printed remedy must mend it.")
    private boolean lagging;

    @Option(names = "--ordered-ids", description = "Each key's ids rise in commit order, and a backfill goes by them.")
    private boolean orderedIds;

    @Option(
            names = "--exactly-once",
            description = "Kafka sinks have exactly_once, and any duplicate there fails the run.")
    private boolean exactlyOnce;

    @Option(
            names = "--sinks",
            split = ",",
            paramLabel = "TYPE",
            description = "Also send both tables to any of ${COMPLETION-CANDIDATES}. Default: none.")
    private Set<SinkType> sinks = EnumSet.noneOf(SinkType.class);

    @Option(names = "--switchovers", paramLabel = "N", description = "With --cluster. Default: 20; with --lagging, 0.")
    private @Nullable Integer switchovers;

    @Option(names = "--failovers", paramLabel = "N", description = "With --cluster. Default: 2; with --lagging, 4.")
    private @Nullable Integer failovers;

    @Option(
            names = "--without",
            paramLabel = "SAFEGUARD",
            description = "Tests the checker: removes one of ${COMPLETION-CANDIDATES}, inflicts the fault that it is"
                    + " there for, and exits 0 only if the harm is counted.")
    private @Nullable Safeguard without;

    @Override
    public Integer call() {
        requireSoundOptions();
        long start = System.nanoTime();
        Topology topology = new Topology(postgresVersion, requireNonNullElse(mongodb, cluster), cluster, lagging);
        System.out.printf(
                "Seed %d, PostgreSQL %d, %d processes of relay run%s.%n",
                seed, postgresVersion, Worker.COUNT, without == null ? "" : ", without " + without);
        Map<Kind, String> impossible = new TreeMap<>();
        Plan plan = without == null ? plan(topology, impossible) : without.plan();
        Run run = new Run(topology, seed, orderedIds, exactlyOnce, sinks, without);
        int wanted = requireNonNullElse(events, cluster ? 20_000 : 1_000_000);
        Run.Outcome outcome;
        try {
            outcome = without == null
                    ? run.perform(plan, wanted, rate(wanted, plan))
                    : run.perform(plan, DIRECTED_EVENTS, DIRECTED_RATE);
        } finally {
            run.saveLogs(logs);
            System.err.println("The logs are in " + logs);
        }
        summarise(plan, outcome, Duration.ofNanos(System.nanoTime() - start));
        impossible.forEach((kind, reason) -> System.out.printf("NOT INFLICTED: %s, because %s.%n", kind, reason));
        return verdict(outcome) ? 0 : 1;
    }

    /** Notes the kinds that the run should have and cannot, with the reason for each. */
    private Plan plan(Topology topology, Map<Kind, String> impossible) {
        int count = requireNonNullElse(faults, lagging ? 10 : cluster ? 25 : 200);
        List<Kind> major = new ArrayList<>(lagging ? List.of() : List.of(Kind.STALL_CAPTURE));
        if (count >= FAULTS_OF_A_LONG_RUN) {
            major.add(Kind.KILL_ALL);
        }
        if (cluster) {
            Stream.of(Kind.values())
                    .forEach(kind -> topology.obstacle(kind).ifPresent(why -> impossible.put(kind, why)));
            major.addAll(lagging ? List.of(Kind.KILL_ALL) : List.of(Kind.STOP_STANDBY, Kind.FULL_DISK));
            major.addAll(byTurns(
                    requireNonNullElse(switchovers, lagging ? 0 : 20),
                    topology.slotsFollow() ? Kind.SWITCH_PRIMARY : Kind.SWITCH_STAGING,
                    Kind.SWITCH_STAGING));
            // Nothing proves that a crashed staging's standby had kept up, so for a log that is always a gap.
            major.addAll(byTurns(
                    requireNonNullElse(failovers, lagging ? 4 : 2),
                    Kind.FAIL_OVER_PRIMARY,
                    lagging ? Kind.FAIL_OVER_STAGING : Kind.FAIL_OVER_PRIMARY));
        }
        major.removeIf(impossible::containsKey);
        Collections.shuffle(major, new Random(seed));
        return Plan.random(seed, count, kind -> (cluster || !kind.needsReplicas()) && !impossible.containsKey(kind))
                .with(seed, major);
    }

    /** A cluster's faults take several times as long, and its servers leave less of the machine to Relay. */
    private double rate(int wanted, Plan plan) {
        double rate = wanted / (plan.faults().size() * SECONDS_PER_FAULT);
        return cluster ? Math.max(LOWEST_RATE / 2, rate / 4) : Math.max(LOWEST_RATE, rate);
    }

    private static List<Kind> byTurns(int count, Kind first, Kind second) {
        return IntStream.range(0, count)
                .mapToObj(turn -> turn % 2 == 0 ? first : second)
                .toList();
    }

    private void requireSoundOptions() {
        require(
                Stream.of(faults, events).allMatch(count -> count == null || count > 0),
                "--faults and --events must be at least 1.");
        require(
                Stream.of(switchovers, failovers).allMatch(count -> count == null || count >= 0),
                "--switchovers and --failovers must be at least 0.");
        require(
                without == null || (faults == null && events == null && !cluster),
                "--without chooses its own servers, faults and events.");
        require(
                !exactlyOnce || (!lagging && without == null),
                "--exactly-once goes with neither --lagging, whose backfills repeat events, nor --without.");
        require(
                sinks.isEmpty() || (!lagging && without == null),
                "--sinks goes with neither --lagging, whose lost commits it would count, nor --without.");
        require(
                cluster || (!lagging && switchovers == null && failovers == null),
                "--lagging, --switchovers and --failovers need --cluster.");
    }

    private void require(boolean condition, String message) {
        if (!condition) {
            throw new ParameterException(spec.commandLine(), message);
        }
    }

    private void summarise(Plan plan, Run.Outcome outcome, Duration took) {
        LedgerAudit.Outcome ledger = outcome.ledger();
        System.out.printf(
                "%d faults in %d s: %s%n",
                plan.faults().size(),
                took.toSeconds(),
                plan.faults().stream()
                        .collect(Collectors.groupingBy(Fault::kind, TreeMap::new, Collectors.counting())));
        System.out.printf(
                "%,d events committed and %,d rolled back. %,d records on the topic, %,d of them sent amid the faults.%n",
                ledger.events(), outcome.rolledBack(), ledger.records(), ledger.sentAmidFaults());
        System.out.println(ledger.tally());
        outcome.mirrors().forEach((name, tally) -> System.out.printf("The %s:%n%s%n", name, tally));
        System.out.printf(
                "%d times, status judged a pipeline that had stood still past its limit.%n", outcome.judged());
        if (cluster) {
            System.out.printf(
                    "%d clean switchovers. %s%n",
                    plan.faults().stream()
                            .map(Fault::kind)
                            .filter(Kind::isSwitchover)
                            .count(),
                    outcome.failovers());
        }
        if (lagging) {
            System.out.printf(
                    "%,d records are of rows that the new primary never had, as status announced.%n",
                    ledger.neverHad());
        }
    }

    private boolean verdict(Run.Outcome outcome) {
        Tally ledger = outcome.ledger().tally();
        if (without == null) {
            // A backfill sends a row that was missed after its key's later ones.
            boolean clean = (lagging ? ledger.cleanExcept(Finding.REORDERED) : ledger.clean())
                    && outcome.mirrors().values().stream().allMatch(Tally::clean)
                    && !(exactlyOnce && outcome.duplicatesInKafka() > 0)
                    && outcome.failovers().wereQuick();
            System.out.println(clean ? "PASSED" : "FAILED: a guarantee was broken.");
            return clean;
        }
        long count = ledger.count(without.prevents);
        System.out.printf(
                "%s: without %s, the checker counts %,d %s.%n",
                count > 0 ? "PASSED" : "FAILED", without, count, without.prevents);
        return count > 0;
    }
}
