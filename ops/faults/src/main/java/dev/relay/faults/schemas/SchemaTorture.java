package dev.relay.faults.schemas;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.relay.faults.Launcher;
import dev.relay.faults.SinkType;
import dev.relay.faults.TortureCommand;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.Unchecked;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

/** The command behind {@code ops/torture --schemas}. */
@Command(
        name = "ops/torture --schemas",
        sortOptions = false,
        description = {
            "Runs Relay beside generated tables, writes and migrations, and compares its sinks with the primary.",
            "Exits 1 if a sink was silently wrong, a remedy did not work, or Relay was in the application's way."
        })
public final class SchemaTorture extends TortureCommand {
    private record Failed(Case subject, Finding finding) {}

    @Option(names = "--schemas", hidden = true)
    boolean schemas;

    @Option(names = "--seed", paramLabel = "N", description = "The first case's; the others count up. Default: random.")
    private long seed = ThreadLocalRandom.current().nextLong(1_000_000) * Setting.BLOCK;

    @Option(names = "--cases", paramLabel = "N", description = "Default: ${DEFAULT-VALUE}.")
    private int cases = 1000;

    @Option(
            names = "--trees",
            paramLabel = "N",
            description = "Random trees of live documents, with the same seeds. Default: one for every 50 cases.")
    private @Nullable Integer trees;

    @Option(names = "--postgres", paramLabel = "VERSION", description = "15 or 18. Default: the rounds take turns.")
    private @Nullable Integer postgres;

    @Option(names = "--mongodb", description = "Also mirror into MongoDB, in half of the rounds.")
    private boolean mongodb;

    @Option(
            names = "--sinks",
            split = ",",
            paramLabel = "TYPE",
            description = "Also write to any of ${COMPLETION-CANDIDATES}; to the last in half of the rounds.")
    private Set<SinkType> sinks = EnumSet.noneOf(SinkType.class);

    @Option(names = "--relay", paramLabel = "DIRECTORY", description = "An unpacked release. Default: this build.")
    private @Nullable Path relay;

    @Option(
            names = "--shrink",
            paramLabel = "SECONDS",
            description =
                    "The time for shrinking the first failure of each kind; 0 for none. Default: ${DEFAULT-VALUE}.")
    private int shrinkSeconds = 240;

    @Option(names = "--rounds-at-once", paramLabel = "N", description = "Default: ${DEFAULT-VALUE}.")
    private int roundsAtOnce = 3;

    @Option(names = "--print", description = "Print the cases' scripts, and run nothing.")
    private boolean print;

    private final Findings totals = new Findings();

    @Override
    public Integer call() {
        int treeCount = trees == null ? cases / 50 : trees;
        if (seed < 0
                || cases < 0
                || treeCount < 0
                || cases + treeCount < 1
                || roundsAtOnce < 1
                || (postgres != null && postgres != 15 && postgres != 18)) {
            throw new ParameterException(
                    spec.commandLine(),
                    "--seed, --cases and --trees must be at least 0, with one case or tree in all. --rounds-at-once must be at least 1, and --postgres 15 or 18.");
        }
        List<Case> all = LongStream.range(seed, seed + cases)
                .mapToObj(each -> CaseGenerator.generate(each, setting(each)))
                .toList();
        if (print) {
            all.forEach(one -> System.out.println(describe(one)));
            return 0;
        }
        long start = System.nanoTime();
        System.out.printf(
                "Seeds %d to %d. Relay's logs go to %s.%n", seed, seed + Math.max(cases, treeCount) - 1, logs);
        Launcher launcher =
                new Launcher(relay != null ? relay : RelayProcess.repository().resolve("relay-app/target/relay"));
        try (Servers servers = new Servers()) {
            Round.Rig rig = new Round.Rig(servers, launcher, logs.toAbsolutePath());
            List<Failed> failures = inParallel(all.stream()
                            .collect(groupingBy(one -> one.seed() / Setting.BLOCK, TreeMap::new, toList()))
                            .values()
                            .stream()
                            .<Callable<List<Failed>>>map(block -> () -> run(rig, block))
                            .toList())
                    .stream()
                    .flatMap(List::stream)
                    .toList();
            if (cases > 0) {
                System.out.println(totals.tally());
            }
            int failedTrees = runTrees(rig, treeCount);
            long seconds = Duration.ofNanos(System.nanoTime() - start).toSeconds();
            Set<Finding.Kind> kinds = new HashSet<>();
            inParallel(failures.stream()
                    .filter(failed -> kinds.add(failed.finding.kind()))
                    .map(failed -> Executors.callable(() -> report(rig, failed)))
                    .toList());
            boolean passed = failures.isEmpty() && failedTrees == 0;
            System.out.printf(
                    "%s: %,d of %,d cases and %,d of %,d trees passed, in %d s.%n",
                    passed ? "PASSED" : "FAILED",
                    cases - failures.size(),
                    cases,
                    treeCount - failedTrees,
                    treeCount,
                    seconds);
            return passed ? 0 : 1;
        }
    }

    /** Returns how many failed. Trees are fewer than cases, so their setting changes with each round. */
    private int runTrees(Round.Rig rig, int count) {
        List<Callable<Map<Long, String>>> rounds = new ArrayList<>();
        LongStream.range(seed, seed + count)
                .boxed()
                .collect(groupingBy(each -> each / TreeRound.SIZE, TreeMap::new, toList()))
                .forEach((round, seeds) -> rounds.add(() -> TreeRound.run(rig, setting(round * Setting.BLOCK), seeds)));
        Map<Long, String> failures = new TreeMap<>();
        inParallel(rounds).forEach(failures::putAll);
        failures.forEach((failed, reason) -> System.out.printf(
                "%nTree %d: %s%nTo repeat it: ops/torture --schemas --seed %1$d --cases 0 --trees 1%s%n",
                failed, reason, postgres == null ? "" : " --postgres " + postgres));
        return failures.size();
    }

    private Setting setting(long ofSeed) {
        return Setting.of(ofSeed, postgres, mongodb, sinks);
    }

    private <T> List<T> inParallel(List<Callable<T>> jobs) {
        ExecutorService threads = Executors.newFixedThreadPool(roundsAtOnce);
        try {
            return jobs.stream().map(threads::submit).toList().stream()
                    .map(job -> Unchecked.get(job::get))
                    .toList();
        } finally {
            threads.shutdownNow();
        }
    }

    private List<Failed> run(Round.Rig rig, List<Case> block) {
        long start = System.nanoTime();
        Setting setting = setting(block.get(0).seed());
        Findings round = Round.run(rig, setting, block, false);
        totals.addCounts(round);
        Map<String, Finding> findings = trace(rig, block, round.byCase());
        List<Failed> failures = new ArrayList<>();
        StringBuilder text = new StringBuilder("Seeds %d to %d (%s): %d failed, %d s."
                .formatted(
                        block.get(0).seed(),
                        block.get(block.size() - 1).seed(),
                        setting.describe(),
                        findings.size(),
                        Duration.ofNanos(System.nanoTime() - start).toSeconds()));
        for (Case one : block) {
            Optional.ofNullable(findings.get(one.name())).ifPresent(finding -> {
                failures.add(new Failed(one, finding));
                text.append("\n  seed ").append(one.seed()).append(", ").append(finding);
            });
        }
        System.out.println(text);
        return failures;
    }

    /**
     * Runs the cases that failed together again, each in a pipeline of its own, to see which was the cause. If none of
     * them fails in its own right, the failure stands for all.
     */
    private Map<String, Finding> trace(Round.Rig rig, List<Case> block, Map<String, Finding> findings) {
        List<Case> suspects = block.stream()
                .filter(one -> Optional.ofNullable(findings.get(one.name()))
                        .filter(Finding::shared)
                        .isPresent())
                .toList();
        if (suspects.isEmpty() || shrinkSeconds == 0) {
            return findings;
        }
        Map<String, Finding> traced = new HashMap<>(findings);
        traced.values().removeIf(Finding::shared);
        traced.putAll(
                Round.run(rig, setting(block.get(0).seed()), suspects, true).byCase());
        return traced.isEmpty() ? findings : traced;
    }

    private void report(Round.Rig rig, Failed failed) {
        Setting setting = setting(failed.subject.seed());
        Optional<Shrinker.Shrunk> shrunk = new Shrinker(
                        failed.subject,
                        setting,
                        variants -> Round.run(rig, setting, variants, true).byCase())
                .shrink(failed.finding.kind(), Duration.ofSeconds(shrinkSeconds));
        System.out.printf(
                "%nSeed %d, %s%nTo repeat it: ops/torture --schemas --seed %d --cases 1%s%s%s%s%n%s%n%s",
                failed.subject.seed(),
                shrunk.map(Shrinker.Shrunk::finding).orElse(failed.finding),
                failed.subject.seed(),
                postgres == null ? "" : " --postgres " + postgres,
                mongodb ? " --mongodb" : "",
                sinks.isEmpty()
                        ? ""
                        : sinks.stream().map(SinkType::toString).collect(Collectors.joining(",", " --sinks ", "")),
                relay == null ? "" : " --relay " + relay,
                shrunk.isPresent()
                        ? "The smallest script that shows it:"
                        : shrinkSeconds == 0 ? "Its script:" : "It did not fail again by itself. Its script:",
                describe(shrunk.map(Shrinker.Shrunk::smallest).orElse(failed.subject)));
    }

    private String describe(Case one) {
        return "-- %s; %s%n%s".formatted(setting(one.seed()).describe(), one.options(), one.script());
    }
}
