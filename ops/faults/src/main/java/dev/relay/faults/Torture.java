package dev.relay.faults;

import dev.relay.sandbox.Cleanup;
import dev.relay.sandbox.RelayProcess;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The command behind {@code ops/torture}. */
@Command(
        name = "ops/torture",
        sortOptions = false,
        description = {
            "Puts Relay, with default settings, through random faults, then compares the topic with the primary.",
            "Exits 1 if a guarantee was broken, a process ended by itself, or the pipeline did not heal.",
            "With --schemas it varies tables and migrations instead: see ops/torture --schemas --help."
        })
public final class Torture implements Callable<Integer> {
    /** About what a fault takes, with its share of the recovery. The writes are spread over that time. */
    private static final double SECONDS_PER_FAULT = 1.75;

    private static final double LOWEST_RATE = 500;
    private static final int DIRECTED_EVENTS = 20_000;
    private static final double DIRECTED_RATE = 2_000;

    @Option(names = "--seed", paramLabel = "N", description = "Fixes the faults and their order. Default: random.")
    private long seed = ThreadLocalRandom.current().nextInt(1_000_000);

    @Option(names = "--faults", paramLabel = "N", description = "Default: ${DEFAULT-VALUE}.")
    private int faults = 200;

    @Option(names = "--events", paramLabel = "N", description = "At least so many. Default: ${DEFAULT-VALUE}.")
    private int events = 1_000_000;

    @Option(names = "--postgres", paramLabel = "VERSION", description = "15 or 18. Default: ${DEFAULT-VALUE}.")
    private int postgresVersion = 18;

    @Option(names = "--mongodb", description = "Also mirror a table into MongoDB, and from there into SQL.")
    private boolean mongodb;

    @Option(
            names = "--without",
            paramLabel = "SAFEGUARD",
            description = "Tests the checker: removes one of ${COMPLETION-CANDIDATES}, inflicts the fault that it is"
                    + " there for, and exits 0 only if the harm is counted.")
    private @Nullable Safeguard without;

    @Option(names = "--logs", paramLabel = "DIRECTORY", description = "Default: ops/faults/target/logs.")
    private Path logs = RelayProcess.repository().resolve("ops/faults/target/logs");

    @Option(names = "--help", usageHelp = true, description = "Show this help.")
    boolean help;

    @Spec
    private CommandSpec spec;

    public static void main(String[] arguments) {
        Locale.setDefault(Locale.ROOT);
        System.exit(execute(arguments));
    }

    static int execute(String... arguments) {
        return new CommandLine(new Torture())
                .setExecutionExceptionHandler((failure, line, parsed) -> Cleanup.report("The torture run", failure))
                .execute(arguments);
    }

    @Override
    public Integer call() {
        requireSoundOptions();
        long start = System.nanoTime();
        Plan plan = without == null ? Plan.random(seed, faults) : without.plan();
        System.out.printf(
                "Seed %d, PostgreSQL %d, %d processes of relay run%s.%n",
                seed, postgresVersion, Worker.COUNT, without == null ? "" : ", without " + without);
        Run run = new Run(postgresVersion, mongodb, without);
        Run.Outcome outcome;
        try {
            outcome = without == null
                    ? run.perform(plan, seed, events, Math.max(LOWEST_RATE, events / (faults * SECONDS_PER_FAULT)))
                    : run.perform(plan, seed, DIRECTED_EVENTS, DIRECTED_RATE);
        } finally {
            run.saveLogs(logs);
            System.err.println("The logs are in " + logs);
        }
        summarise(plan, outcome, Duration.ofNanos(System.nanoTime() - start));
        return verdict(outcome) ? 0 : 1;
    }

    private void requireSoundOptions() {
        if (faults < 1 || events < 1) {
            throw new ParameterException(spec.commandLine(), "--faults and --events must be at least 1.");
        }
        CommandLine.ParseResult given = spec.commandLine().getParseResult();
        if (without != null && (given.hasMatchedOption("--faults") || given.hasMatchedOption("--events"))) {
            throw new ParameterException(spec.commandLine(), "--without chooses its own faults and events.");
        }
    }

    private static void summarise(Plan plan, Run.Outcome outcome, Duration took) {
        System.out.printf(
                "%d faults in %d s: %s%n",
                plan.faults().size(),
                took.toSeconds(),
                plan.faults().stream()
                        .collect(Collectors.groupingBy(Fault::kind, TreeMap::new, Collectors.counting())));
        System.out.printf(
                "%,d events committed and %,d rolled back. %,d records on the topic, %,d of them sent amid the faults.%n",
                outcome.events(), outcome.rolledBack(), outcome.records(), outcome.sentAmidFaults());
        System.out.println(outcome.tally());
        outcome.mirrors().forEach((name, tally) -> System.out.printf("The %s:%n%s%n", name, tally));
    }

    private boolean verdict(Run.Outcome outcome) {
        if (without == null) {
            boolean clean = outcome.tally().clean()
                    && outcome.mirrors().values().stream().allMatch(Tally::clean);
            System.out.println(clean ? "PASSED" : "FAILED: a guarantee was broken.");
            return clean;
        }
        long count = outcome.tally().count(without.prevents);
        System.out.printf(
                "%s: without %s, the checker counts %,d %s.%n",
                count > 0 ? "PASSED" : "FAILED", without, count, without.prevents);
        return count > 0;
    }
}
