package dev.relay.faults.schemas;

import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.Unchecked;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** Takes random trees through writes, migrations and kills together, and compares their topics with plain SQL. */
final class TreeRound implements AutoCloseable {
    /** How many trees share one Relay. */
    static final int SIZE = 10;

    private static final int MIGRATIONS = 6;
    private static final int WRITES_BETWEEN = 5;
    private static final Duration PATIENCE = Duration.ofSeconds(90);

    private final Round.Rig rig;
    private final List<RandomTree> standing;
    private final Site site;
    private final Sql application;
    private final Relay relay;
    private final Topics topics;
    private final Map<Long, String> oracles = new HashMap<>();
    private final Map<Long, String> lastSteps = new HashMap<>();
    private final Map<Long, String> failures = new TreeMap<>();

    private TreeRound(Round.Rig rig, Setting setting, List<Long> seeds) {
        this.rig = rig;
        standing = new ArrayList<>(
                seeds.stream().map(seed -> new RandomTree(seed, setting)).toList());
        site = new Site("trees" + seeds.get(0), setting, rig.servers().postgres(setting.postgres()));
        application = site.connect(site.name, "set role app; set search_path = public, ext");
        relay = new Relay(rig.launcher(), site);
        topics = new Topics(
                rig.servers().kafka, standing.stream().collect(toMap(RandomTree::name, tree -> tree.seed % 2 == 0)));
    }

    /** Returns the seeds that failed, each with the reason. */
    static Map<Long, String> run(Round.Rig rig, Setting setting, List<Long> seeds) {
        try (TreeRound round = new TreeRound(rig, setting, seeds)) {
            try {
                round.perform();
            } catch (RuntimeException failure) {
                List.copyOf(round.standing).forEach(tree -> round.fail(tree, "the round ended early: " + failure));
            }
            return round.failures;
        }
    }

    private void perform() {
        setUp();
        relay.startWorkers();
        for (int migration = 0; migration < MIGRATIONS; migration++) {
            // Many writes at once would mark every document, and hide one that marks too few.
            for (int step = 0; step < WRITES_BETWEEN; step++) {
                play(TreeTables::writes);
                await(this::difference);
            }
            play(TreeTables::writes);
            play(TreeTables::migration);
            if (migration % 3 == 1) {
                relay.killWorkers();
                play(TreeTables::writes);
                relay.startWorkers();
            }
            for (int step = 0; step < migration % 4; step++) {
                play(TreeTables::writes);
            }
            String position = site.primary.value("select pg_current_wal_insert_lsn(), pg_current_xact_id()");
            await(tree -> unsettled(tree, position).or(() -> difference(tree)));
        }
        for (RandomTree tree : List.copyOf(standing)) {
            Relay.Result verify = relay.run(List.of("verify", tree.name()));
            if (verify.exitCode() != 0) {
                fail(tree, "relay verify disagrees: " + verify.output());
            }
        }
        relay.stopWorkers();
    }

    private void setUp() {
        play(TreeTables::create);
        Map<String, Object> pipelines = new TreeMap<>();
        for (RandomTree tree : standing) {
            SourceTable.named(site.primary, tree.name(), "t0").attributes().stream()
                    .filter(column -> column.name().equals("w"))
                    .forEach(column -> oracles.put(tree.seed, tree.oracle(column.cast())));
            Map<String, String> sink =
                    Map.of("type", "kafka", "brokers", rig.servers().kafka.brokers(), "topic", tree.name());
            pipelines.put(tree.name(), Map.of("source", tree.source(), "sinks", List.of(sink)));
        }
        relay.configure(pipelines);
        Relay.Result setup = relay.run(List.of("setup"));
        if (setup.exitCode() != 0) {
            throw new IllegalStateException(setup.error());
        }
    }

    private void play(Function<TreeTables, String> step) {
        for (RandomTree tree : standing) {
            String sql = step.apply(tree.tables);
            application.rows(sql);
            lastSteps.merge(tree.seed, sql, (earlier, later) -> earlier + ";\n" + later);
        }
    }

    /** Waits until no tree has an objection. One that keeps it has failed. */
    private void await(Function<RandomTree, Optional<String>> objection) {
        Instant deadline = Instant.now().plus(PATIENCE);
        List<RandomTree> open = new ArrayList<>(standing);
        while (!open.isEmpty()) {
            Unchecked.run(() -> Thread.sleep(200));
            boolean overdue = Instant.now().isAfter(deadline);
            topics.catchUp();
            open.removeIf(tree -> {
                Optional<String> found = objection.apply(tree);
                found.filter(reason -> overdue).ifPresent(reason -> fail(tree, reason));
                return overdue || found.isEmpty();
            });
        }
        lastSteps.clear();
    }

    private Optional<String> unsettled(RandomTree tree, String position) {
        JsonNode status = relay.status()
                .valueStream()
                .filter(pipeline -> pipeline.path("name").asText().equals(tree.name()))
                .findAny()
                .orElseThrow();
        Health health = Health.of(status, position, site);
        return health.settled() && health.complaints().isEmpty()
                ? Optional.empty()
                : Optional.of("stalled: " + health.progress());
    }

    private Optional<String> difference(RandomTree tree) {
        Map<String, String> expected = site.primary.rows(oracles.getOrDefault(tree.seed, "")).stream()
                .collect(toMap(
                        row -> Json.canonical(Json.parse(row.get(0))), row -> Json.canonical(Json.parse(row.get(1)))));
        Map<String, String> sent = new HashMap<>();
        for (Message message : topics.of(tree.name())) {
            sent.compute(
                    Json.canonical(Json.parse(message.key())),
                    (key, older) -> message.value().isNull() ? null : Json.canonical(message.value()));
        }
        return Stream.concat(expected.keySet().stream(), sent.keySet().stream())
                .filter(key -> !expected.getOrDefault(key, "").equals(sent.get(key)))
                .findFirst()
                .map(key -> "the document " + key + " differs. "
                        + contrast(expected.getOrDefault(key, "absent"), sent.getOrDefault(key, "absent")));
    }

    /** Documents are long, so this shows both around the first character that differs. */
    private static String contrast(String expected, String sent) {
        int from = Math.max(0, Arrays.mismatch(expected.toCharArray(), sent.toCharArray()) - 100);
        return "%nSQL:   %.300s%ntopic: %.300s".formatted(expected.substring(from), sent.substring(from));
    }

    private void fail(RandomTree tree, String reason) {
        standing.remove(tree);
        failures.put(
                tree.seed,
                "%s%nThe source: %s%nSince the last comparison:%n%s"
                        .formatted(
                                reason, Json.MAPPER.valueToTree(tree.source()), lastSteps.getOrDefault(tree.seed, "")));
    }

    @Override
    public void close() {
        try (site;
                application;
                topics;
                relay) {
            Unchecked.run(() ->
                    Files.writeString(Files.createDirectories(rig.logs()).resolve(site.name + ".log"), relay.log()));
        }
    }
}
