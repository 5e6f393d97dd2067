package dev.relay.faults.schemas;

import dev.relay.faults.Launcher;
import dev.relay.faults.schemas.Case.Backfill;
import dev.relay.faults.schemas.Case.Route;
import dev.relay.faults.schemas.Finding.Kind;
import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/** Takes cases of one setting through all the phases together, so that they share the cost of starting Relay. */
final class Round implements AutoCloseable {
    private static final AtomicInteger NUMBER = new AtomicInteger();

    /** Longer than the second between capture's looks at the catalog, so that one phase's DDL is seen by itself. */
    private static final Duration BETWEEN_PHASES = Duration.ofMillis(1300);

    /** True of every row, but not before the statement has run for four seconds. */
    private static final String SLOW_CONDITION =
            "pg_sleep(4 - extract(epoch from clock_timestamp() - statement_timestamp())) is not null";

    private static final Oracle UNWATCHED = Optional::empty;

    /** What all rounds share. */
    record Rig(Servers servers, Launcher launcher, Path logs) {}

    private final Rig rig;
    private final List<Case> cases;
    private final boolean apart;
    private final Findings findings = new Findings();
    private final Site site;
    private final Relay relay;
    private final Topics topics;
    private final Remedies remedies;
    private final List<OtherSink> others;
    private final Map<String, Oracle> oracles = new HashMap<>();
    private List<Pipeline> pipelines;

    private Round(Rig rig, Setting setting, List<Case> cases, boolean apart) {
        this.rig = rig;
        this.cases = cases;
        this.apart = apart;
        site = new Site("round" + NUMBER.incrementAndGet(), setting, rig.servers.postgres(setting.postgres()));
        relay = new Relay(rig.launcher, site);
        pipelines = Pipeline.of(site.name, cases, apart);
        Map<String, Boolean> names = new HashMap<>();
        pipelines.forEach(pipeline -> names.putAll(pipeline.topics()));
        topics = new Topics(rig.servers.kafka, names);
        remedies = new Remedies(site, relay, this::oracle, findings);
        others = rig.servers.otherSinks(setting, site.name);
    }

    static Findings run(Rig rig, Setting setting, List<Case> cases, boolean apart) {
        try (Round round = new Round(rig, setting, cases, apart)) {
            try (Application application = new Application(round.site, round.findings)) {
                round.perform(application);
            } catch (RuntimeException failure) {

                round.findings.blame(cases, Kind.COMMAND_FAILED, "the round ended early: " + failure);
            }
            cases.forEach(one -> round.findings.count(setting.features()));
            return round.findings;
        }
    }

    private void perform(Application application) {
        play(application, Phase.BEFORE_SETUP);
        if (!setUp()) {
            return;
        }
        pipelines.forEach(pipeline -> pipeline.cases().forEach(one -> oracles.put(one.name(), watch(one, pipeline))));
        play(application, Phase.BEFORE_START);
        relay.startWorkers();
        play(application, Phase.STARTED);
        Unchecked.run(() -> Thread.sleep(BETWEEN_PHASES.toMillis()));
        play(application, Phase.RUNNING);
        check();
        play(application, Phase.CHECKED);
        relay.stopWorkers();
        play(application, Phase.STOPPED);
        relay.startWorkers();
        play(application, Phase.RESTARTED);
        check();
        if (backfill()) {
            check();
        }
        verify();
        relay.stopWorkers();
    }

    private Oracle watch(Case one, Pipeline pipeline) {
        return one.isLog()
                ? new LogOracle(one, pipeline, site, topics, othersOf(pipeline))
                : new MirrorOracle(one, pipeline, site, topics, othersOf(pipeline));
    }

    private List<OtherSink> othersOf(Pipeline pipeline) {
        return others.stream().filter(sink -> sink.serves(pipeline.route())).toList();
    }

    private Oracle oracle(Case one) {
        return oracles.getOrDefault(one.name(), UNWATCHED);
    }

    private void play(Application application, Phase phase) {
        findings.standing(cases).forEach(one -> play(application, phase, one));
    }

    private void play(Application application, Phase phase, Case one) {
        one.in(phase).forEach(step -> application.run(one, step, oracle(one)));
    }

    /** A case that setup refuses has failed, and leaves the file so that the others can go on. */
    private boolean setUp() {
        while (!pipelines.isEmpty()) {
            Map<String, Object> file = new LinkedHashMap<>();

            pipelines.forEach(pipeline -> file.put(
                    pipeline.name(),
                    pipeline.definition(rig.servers.kafka.brokers(), site.subscriptionUrl(), othersOf(pipeline))));
            relay.configure(file);
            Relay.Result result = remedies.runMending(List.of("setup"));
            if (result.exitCode() == 0) {
                return true;
            }
            findings.blame(findings.standing(cases), Kind.COMMAND_FAILED, "relay setup: " + result.error());
            pipelines = Pipeline.of(site.name, findings.standing(cases), apart);
        }
        return false;
    }

    private void check() {
        new Checkpoint(site, relay, topics, findings, this::oracle).await(pipelines);
    }

    /** Runs the backfills, each beside its case's last steps. Returns whether there was any. */
    private boolean backfill() {
        boolean any = false;
        for (Pipeline pipeline : pipelines) {
            for (Case one : findings.standing(pipeline.cases())) {
                if (one.options().backfill() != Backfill.NONE) {
                    backfill(pipeline, one);
                    any = true;
                }
            }
        }
        return any;
    }

    private void backfill(Pipeline pipeline, Case one) {
        List<String> arguments = new ArrayList<>(List.of("backfill", pipeline.name()));
        if (!one.isLog()) {
            arguments.addAll(List.of("--table", one.table()));
        }
        boolean slow = one.options().backfill() == Backfill.SLOW;
        if (slow) {
            arguments.addAll(List.of("--where", SLOW_CONDITION));
        }
        oracle(one).backfilling(false);
        ChildProcess process = relay.start(arguments);
        String sleepers = "select from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'";
        for (int polls = 0;
                slow
                        && polls < 600
                        && process.isAlive()
                        && site.primary.rows(sleepers).isEmpty();
                polls++) {
            Unchecked.run(() -> Thread.sleep(100));
        }
        try (Application application = new Application(site, findings)) {
            play(application, Phase.BACKFILL, one);
        }
        Relay.Result result = remedies.mend(arguments, Relay.await(process));
        if (result.exitCode() != 0) {
            findings.fail(one, new Finding(Kind.COMMAND_FAILED, "relay backfill: " + result.error()));
        }
    }

    /** The oracle has found the sinks of the standing cases right, so {@code relay verify} must too. */
    private void verify() {
        Map<Pipeline, ChildProcess> running = new LinkedHashMap<>();
        pipelines.stream()
                .filter(pipeline -> pipeline.route() != Route.LOG
                        && !findings.standing(pipeline.cases()).isEmpty())
                .forEach(pipeline -> running.put(pipeline, relay.start(List.of("verify", pipeline.name()))));
        running.forEach((pipeline, process) -> {
            Relay.Result result = Relay.await(process);
            if (result.exitCode() == 0) {
                pipeline.cases().forEach(one -> findings.count(Set.of(Feature.VERIFY_AGREED)));
            } else if (!result.output().contains("has no sink that can be compared")) {
                findings.blame(pipeline.cases(), Kind.VERIFY_DISAGREES, result.output());
            }
        });
    }

    @Override
    public void close() {
        try (site;
                topics;
                relay) {
            Path log = rig.logs.resolve(cases.get(0).name() + "-" + site.name + ".log");
            Unchecked.run(
                    () -> Files.writeString(Files.createDirectories(rig.logs).resolve(log), relay.log()));
        } finally {
            others.forEach(OtherSink::close);
        }
    }
}
