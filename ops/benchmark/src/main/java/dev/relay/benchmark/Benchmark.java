package dev.relay.benchmark;

import dev.relay.sandbox.Cleanup;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** The command behind {@code ops/bench}. */
@Command(
        name = "ops/bench",
        sortOptions = false,
        description = {
            "Runs Relay, with default settings, beside its peers and prints the ratios.",
            "JAVA_OPTS reaches `relay run` alone, for profiling. Exits 1 if an event is missing or wrong."
        })
public final class Benchmark implements Runnable {
    enum Choice {
        CATCH_UP(CatchUp::new),
        END_TO_END_10(rig -> new EndToEnd(rig, 10, 1.3)),
        END_TO_END_1(rig -> new EndToEnd(rig, 1, 2)),
        ENRICHMENT(Enrichment::new),
        SCALE_OUT(ScaleOut::new),
        LARGE_BACKLOG(LargeBacklog::new),
        OPEN_TRANSACTION(OpenTransaction::new),
        TABLES(TablesToKafka::new),
        TO_MONGODB(ToMongo::new),
        FROM_MONGODB(FromMongo::new),
        LATENCY(Latency::new),
        IDLE(Idle::new),
        OPLOG2SQL(Oplog2Sql::new);

        @SuppressWarnings("ImmutableEnumChecker") // The functions hold no state.
        private final Function<Rig, Scenario> create;

        Choice(Function<Rig, Scenario> create) {
            this.create = create;
        }

        @Override
        public String toString() {
            return Contender.spelling(this);
        }
    }

    @Parameters(paramLabel = "SCENARIO", description = "Any of ${COMPLETION-CANDIDATES}. Default: all.")
    private Set<Choice> choices = EnumSet.allOf(Choice.class);

    @Option(
            names = "--only",
            split = ",",
            paramLabel = "CONTENDER",
            description = "Any of ${COMPLETION-CANDIDATES}. Default: all.")
    private Set<Contender> contenders = EnumSet.allOf(Contender.class);

    @Option(names = "--events", paramLabel = "N", description = "Size of a backlog. Default: ${DEFAULT-VALUE}.")
    private int events = 1_000_000;

    @Option(names = "--runs", paramLabel = "N", description = "Runs behind each figure. Default: ${DEFAULT-VALUE}.")
    private int runs = 3;

    @Option(names = "--postgres", paramLabel = "VERSION", description = "15 or 18. Default: ${DEFAULT-VALUE}.")
    private int postgresVersion = 18;

    @Option(names = "--mongodb", description = "Provide MongoDB, without which its two scenarios are left out.")
    private boolean mongodb;

    @Option(names = "--logs", description = "Print each process's log when it has stopped.")
    private boolean logs;

    @Option(names = "--help", usageHelp = true, description = "Show this help.")
    boolean help;

    @Spec
    private CommandSpec spec;

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new Benchmark())
                .setExecutionExceptionHandler((failure, line, parsed) -> Cleanup.report("The benchmark", failure))
                .execute(arguments));
    }

    @Override
    public void run() {
        if (events < 10_000 || runs < 1) {
            throw new ParameterException(spec.commandLine(), "A rate needs at least 10000 events and one run.");
        }
        System.out.printf(
                "%d cores (%s), Java %d, PostgreSQL %d, %,d events. Median of %d, with lowest and highest.%n",
                Runtime.getRuntime().availableProcessors(),
                System.getProperty("os.arch"),
                Runtime.version().feature(),
                postgresVersion,
                events,
                runs);
        Set<Choice> needMongo = EnumSet.of(Choice.TO_MONGODB, Choice.FROM_MONGODB);
        if (!mongodb && choices.removeAll(needMongo)) {
            System.out.println("Leaving out " + needMongo + ", which need --mongodb.");
        }
        Rig rig = new Rig(Servers.forTiming(postgresVersion), contenders, events, runs, logs);
        List<Scenario> scenarios = choices.stream()
                .sorted()
                .map(choice -> choice.create.apply(rig))
                .toList();
        Report report = new Report(System.out);
        scenarios.forEach(scenario -> scenario.measure(report));
    }
}
