package dev.relay.monitoring;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.failure.Stage;
import dev.relay.failure.Threads;
import dev.relay.monitoring.PipelineStatus.SinkStatus;
import dev.relay.monitoring.PipelineStatus.WorkerStatus;
import dev.relay.postgres.Database;
import dev.relay.source.CaptureState;
import dev.relay.source.Source;
import dev.relay.staging.Backlog;
import dev.relay.staging.Incidents;
import dev.relay.staging.Migrations;
import dev.relay.staging.Pauses;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SinkInstances;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import java.util.stream.Stream;

/** Finds out how each pipeline of one staging is doing, from there and the sources. It needs no running worker. */
public final class StatusReader {
    /** Pipelines are read side by side, so that the waits for a source that is down do not add up. */
    private static final int AT_ONCE = 8;

    private final Config config;
    private final Database staging;
    private final Map<Pipeline, Source> sources;

    private final Map<Pipeline, SinkNotes> sinkNotes;

    public StatusReader(Config config, Database staging, Function<Pipeline, Source> sources) {

        this.config = config;
        this.staging = staging;
        this.sources = config.pipelines().stream().collect(toMap(pipeline -> pipeline, sources));

        this.sinkNotes = config.pipelines().stream()
                .collect(toMap(pipeline -> pipeline, pipeline -> new SinkNotes(pipeline, staging)));
    }

    /** The file's pipelines, then those that have left it. The function knows of problems in other stagings. */
    Status read(Function<Pipeline, Optional<String>> elsewhere) {
        List<Registration> registered;
        try {
            registered = new Registry(staging).all();
            if (!registered.isEmpty()) {
                new Migrations(staging).requireCurrent();
            }
        } catch (Failure failure) {
            if (config.pipelines().isEmpty()) {
                throw failure;
            }
            return unread(failure.text(), elsewhere);
        }
        ExecutorService readers = Executors.newFixedThreadPool(AT_ONCE, Threads.named("status"));
        List<CompletableFuture<PipelineStatus>> reads = Stream.concat(
                        config.pipelines().stream().map(Pipeline::name),
                        registered.stream().map(Registration::name))
                .distinct()
                .map(name ->
                        CompletableFuture.supplyAsync(() -> read(name, registered, stages(name, elsewhere)), readers))
                .toList();
        readers.shutdown();
        Optional<Long> size =
                BestEffort.get(() -> staging.one("select pg_database_size(current_database())", long.class));
        return new Status(reads.stream().map(CompletableFuture::join).toList(), size.orElse(null));
    }

    /** The status while staging cannot be read. */
    Status unread(String problem, Function<Pipeline, Optional<String>> elsewhere) {
        return new Status(
                config.pipelines().stream()
                        .map(pipeline -> unknown(pipeline.name(), problem, stages(pipeline.name(), elsewhere)))
                        .toList(),
                null);
    }

    private Stages stages(String name, Function<Pipeline, Optional<String>> elsewhere) {
        Stages stages = new Stages(config.find(name));
        config.find(name)
                .flatMap(elsewhere)
                .ifPresent(problem -> stages.at(Stage.STAGING).problem(problem));
        return stages;
    }

    private static PipelineStatus unknown(String name, String problem, Stages stages) {
        stages.at(Stage.STAGING).problem(problem);
        return PipelineStatus.unknown(name, stages.list());
    }

    private PipelineStatus read(String name, List<Registration> registered, Stages stages) {
        return registered.stream()
                .filter(registration -> registration.name().equals(name))
                .findAny()
                .map(registration -> read(registration, stages, true))
                .orElseGet(() -> unknown(name, "it is not set up, so nothing is captured. Run relay setup.", stages));
    }

    /** Reads one pipeline's status, without asking its sinks, only so that its problems are remembered. */
    void updateIncidents(String name) {
        read(new Registry(staging).get(name), new Stages(config.find(name)), false);
    }

    private PipelineStatus read(Registration registration, Stages stages, boolean asksSinks) {
        PipelineStatus status = measure(registration, stages, asksSinks);
        // What is wrong with some other version of the file is no part of the pipeline's history.
        config.find(registration.name())
                .ifPresent(pipeline -> BestEffort.run(() -> {
                    registration.agreeingWith(pipeline);
                    new Incidents(staging, pipeline.name()).update(stages.problems());
                }));
        return status;
    }

    private PipelineStatus measure(Registration registration, Stages stages, boolean asksSinks) {
        String name = registration.name();
        Optional<Pipeline> pipeline = config.find(name);
        Findings inStaging = stages.at(Stage.STAGING);
        Optional<Backlog> backlog = inStaging.attempt(() -> Backlog.of(staging, name, null));
        Optional<CaptureState> capture = pipeline.map(sources::get)
                .flatMap(source -> stages.at(Stage.SOURCE)
                        .attempt(() -> source.state(registration.withSourceOf(pipeline.orElseThrow()))));
        capture.ifPresent(state -> state.problems().forEach(stages.at(Stage.SOURCE)::problem));
        pipeline.ifPresentOrElse(
                found -> stages.at(Stage.WORKERS).check(() -> registration.agreeingWith(found)),
                () -> inStaging.problem(
                        "it has left the configuration file, but its rows are still captured. Put it back, or run: relay teardown "
                                + name));
        LiveWorkers live =
                inStaging.attempt(() -> LiveWorkers.of(staging, name)).orElse(LiveWorkers.NONE);
        List<String> paused =
                inStaging.attempt(new Pauses(staging, registration)::paused).orElse(List.of());
        paused.forEach(sink -> stages.at(Stage.sink(sink)).warning(paused(name, List.of(sink))));
        Set<String> reported = addReports(live, paused, stages);
        SinkNotes.Reading sinks = pipeline.filter(found -> asksSinks && !registration.isLog())
                .flatMap(found -> Optional.ofNullable(sinkNotes.get(found))
                        .map(notes -> notes.get(registration.stream(found, staging))))
                .orElse(SinkNotes.Reading.NONE);
        if (!registration.isLog()) {
            checkStores(name, live.isEmpty() ? sinks.problems() : Map.of(), reported, stages);
        }
        Optional<Duration> age = backlog.map(Backlog::oldestAge);
        Optional<DelayCheck> delays = pipeline.map(found -> new DelayCheck(found, live, stages::at));
        delays.ifPresent(check -> age.ifPresent(waited -> check.inStaging(waited, paused)));
        Optional<Duration> overdue = delays.flatMap(check -> capture.flatMap(
                state -> check.atSource(registration, state, requireNonNull(sources.get(check.pipeline())))));
        long dead = backlog.map(Backlog::deadLetters).orElse(0L);
        return new PipelineStatus(
                name,
                backlog.map(Backlog::events).orElse(null),
                backlog.map(Backlog::estimated).orElse(false),
                age.map(Duration::toSeconds).orElse(null),
                backlog.map(Backlog::deadLetters).orElse(null),
                capture.map(CaptureState::lag).orElse(null),
                capture.map(CaptureState::behind)
                        .or(() -> overdue)
                        .map(Duration::toSeconds)
                        .orElse(null),
                capture.map(CaptureState::walHeld).orElse(null),
                backlog.map(Backlog::bytes).orElse(null),
                backlog.map(Backlog::staged).orElse(null),
                backlog.map(Backlog::removed).orElse(null),
                backlog.flatMap(whole -> inStaging.attempt(() -> sinks(registration, whole, paused)))
                        .orElse(List.of()),
                live.workers(),
                dead == 0 ? List.of() : checkDeadLetters(name, dead, stages),
                stages.list(),
                Stream.of(capture.map(CaptureState::notes).orElse(List.of()), stages.warnings(), sinks.notes())
                        .flatMap(List::stream)
                        .toList());
    }

    /** Returns the workers' reports that are problems. A paused sink may be down for maintenance, so its are only notes. */
    private static Set<String> addReports(LiveWorkers live, List<String> paused, Stages stages) {
        Set<String> problems = new HashSet<>();
        live.reported().forEach((text, stage) -> {
            if (paused.stream().map(Stage::sink).anyMatch(stage::equals)) {
                stages.at(stage).warning(text);
            } else {
                stages.at(stage).problem(text);
                problems.add(text);
            }
        });
        return problems;
    }

    private List<SinkStatus> sinks(Registration registration, Backlog whole, List<String> paused) {
        List<String> sinks = registration.definition().sinkNames();
        return sinks.stream()
                .map(sink -> SinkStatus.of(
                        sink,
                        sinks.size() == 1 ? whole : Backlog.of(staging, registration.name(), sink),
                        paused.contains(sink)))
                .toList();
    }

    /** Staging's record of a loss is always current, while what the sinks were seen to have may be some seconds old. */
    private void checkStores(String pipeline, Map<String, String> seen, Set<String> reported, Stages stages) {
        Map<String, String> problems = new HashMap<>(seen);
        stages.at(Stage.STAGING)
                .attempt(new SinkInstances(staging, pipeline)::problems)
                .ifPresent(problems::putAll);
        problems.forEach((sink, problem) -> {
            if (reported.stream().noneMatch(text -> text.endsWith(problem))) {
                stages.at(Stage.sink(sink)).problem(problem);
            }
        });
    }

    private List<DeadLetterCause> checkDeadLetters(String pipeline, long count, Stages stages) {
        List<DeadLetterCause> causes = stages.at(Stage.STAGING)
                .attempt(() -> DeadLetterCause.of(staging, pipeline))
                .orElse(List.of());
        causes.forEach(cause -> stages.at(Stage.sink(cause.sink())).problem(deadLetters(pipeline, count)));
        return causes;
    }

    static String deadLetters(String pipeline, long count) {
        return count + (count == 1 ? " event is" : " events are") + " in dead letters. See why with: relay dead list "
                + pipeline + ", and once that is mended run: relay dead retry " + pipeline;
    }

    static String paused(String pipeline, List<String> sinks) {
        return "delivery to " + String.join(" and ", sinks) + " is paused. To go on, run: relay resume " + pipeline
                + (sinks.size() == 1 ? " --sink " + sinks.get(0) : "");
    }

    static List<WorkerStatus> workers(Database staging, String pipeline) {
        return staging.list("""
                        select process, sinks[1], (select count(*) from relay.lanes where owner = id) from relay.workers
                        where pipeline = ? and relay.is_alive(id) order by started_at
                        """, WorkerStatus.class, pipeline);
    }
}
