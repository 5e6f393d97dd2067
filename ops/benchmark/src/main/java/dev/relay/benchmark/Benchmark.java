package dev.relay.benchmark;

import dev.relay.sandbox.Cleanup;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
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
    static final int USUAL_EVENTS = 1_000_000;

    enum Choice {
        CATCH_UP(CatchUp::new),
        END_TO_END_10(rig -> new EndToEnd(rig, 10, Target.atLeast(1.7), Target.NONE)),
        END_TO_END_1(rig -> new EndToEnd(rig, 1, Target.NONE, Target.atLeast(0.95))),
        ENRICHMENT(Enrichment::new),
        SCALE_OUT(ScaleOut::new),
        FLEET(Fleet::new),
        LARGE_BACKLOG(LargeBacklog::new),
        OPEN_TRANSACTION(OpenTransaction::new),
        TABLES(TablesToKafka::usual),
        DEBEZIUM_FORMAT(TablesToKafka::inDebeziumsFormat),
        TO_POSTGRESQL(TablesToPostgres::new),
        TO_MONGODB(ToMongo::new),
        FROM_MONGODB(FromMongo::new),
        TO_HTTP(ToHttp::new),
        DOCUMENTS(LiveDocuments::new),
        TO_OPENSEARCH(ToOpenSearch::new),
        LATENCY(Latency::new),
        SINK_DOWN(SinkDown::new),
        RELOAD(Reload::new),
        EXACTLY_ONCE(ExactlyOnce::new),
        IDLE(Idle::new),
        OPLOG2SQL(Oplog2Sql::new),
        // From here on, only when named.
        SPLIT_SUBSCRIPTION(SplitSubscription::new),
        SHAPES(rig -> new Survey(rig, Shapes.CASES)),
        COMMANDS(rig -> new Survey(rig, Commands.CASES));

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

    @Parameters(
            paramLabel = "SCENARIO",
            description = "Any of ${COMPLETION-CANDIDATES}. Default: all but the last three.")
    private Set<Choice> choices = EnumSet.range(Choice.CATCH_UP, Choice.OPLOG2SQL);

    @Option(
            names = "--only",
            split = ",",
            paramLabel = "CONTENDER",
            description = "Any of ${COMPLETION-CANDIDATES}. Default: all.")
    private Set<Contender> contenders = EnumSet.allOf(Contender.class);

    @Option(
            names = "--case",
            split = ",",
            paramLabel = "CASE",
            description = "Only these cases of shapes and commands.")
    private List<String> cases = List.of();

    @Option(names = "--events", paramLabel = "N", description = "Size of a backlog. Default: ${DEFAULT-VALUE}.")
    private int events = USUAL_EVENTS;

    @Option(names = "--runs", paramLabel = "N", description = "Runs behind each figure. Default: ${DEFAULT-VALUE}.")
    private int runs = 3;

    @Option(
            names = "--payload",
            paramLabel = "KIND",
            description = "${COMPLETION-CANDIDATES}. Default: ${DEFAULT-VALUE}.")
    private Payload payload = Payload.ORDER;

    @Option(names = "--postgres", paramLabel = "VERSION", description = "15 or 18. Default: ${DEFAULT-VALUE}.")
    private int postgresVersion = 18;

    @Option(names = "--mongodb", description = "Provide MongoDB, without which what needs it is left out.")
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
        List<String> known = Stream.concat(Shapes.CASES.stream(), Commands.CASES.stream())
                .map(Survey.Case::name)
                .toList();
        if (!known.containsAll(cases)) {
            throw new ParameterException(spec.commandLine(), "The cases are " + String.join(", ", known) + ".");
        }
        System.out.printf(
                "%d cores (%s), Java %d, PostgreSQL %d, %,d events of the payload %s. Median of %d, with lowest and highest.%n",
                Runtime.getRuntime().availableProcessors(),
                System.getProperty("os.arch"),
                Runtime.version().feature(),
                postgresVersion,
                events,
                payload,
                runs);
        Set<Choice> needMongo = EnumSet.of(Choice.TO_MONGODB, Choice.FROM_MONGODB);
        if (!mongodb && choices.removeAll(needMongo)) {
            System.out.println("Leaving out " + needMongo + ", which need --mongodb.");
        }
        if (!mongodb && (choices.contains(Choice.SHAPES) || choices.contains(Choice.COMMANDS))) {
            System.out.println("Leaving out the cases that need --mongodb.");
        }
        Predicate<Survey.Case> chosen = each -> (cases.isEmpty() || cases.contains(each.name()))
                && (mongodb || !each.route().needsMongo());
        Rig rig = new Rig(Servers.forTiming(postgresVersion), contenders, chosen, events, runs, payload, logs);
        List<Scenario> scenarios = choices.stream()
                .sorted()
                .map(choice -> choice.create.apply(rig))
                .toList();
        Report report = new Report(System.out);
        scenarios.forEach(scenario -> scenario.measure(report));
    }
}
