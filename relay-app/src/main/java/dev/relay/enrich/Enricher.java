package dev.relay.enrich;

import dev.relay.config.Enrichment;
import dev.relay.config.Pipeline;
import dev.relay.event.ChangeShape;
import dev.relay.event.Column;
import dev.relay.event.Event;
import dev.relay.event.Layout;
import dev.relay.event.LogShape;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.failure.Threads;
import dev.relay.postgres.Database;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** All of a pipeline's enrichments, for one worker. One thread at a time. */
public final class Enricher {
    /** Session settings for the primary: never write, never queue behind DDL, and plan for each batch's own size. */
    public static final String SETTINGS = """
            set default_transaction_read_only = on; set lock_timeout = '5s'; set plan_cache_mode = force_custom_plan;
            set max_parallel_workers_per_gather = 0; set cursor_tuple_fraction = 1;
            """;

    /** From this size on, a batch's lookups run two at a time. */
    private static final int PARALLEL_EVENTS = 200;

    private final ThreadPoolExecutor threads =
            new ThreadPoolExecutor(2, 2, 5, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), Threads.named("enrich"));
    private final Database primary;
    private final Consumer<List<Event>> awaitCommits;
    private final Function<Event, List<Lookup>> lookupsFor;
    private int fittingEvents = 500;

    private Enricher(Database primary, Consumer<List<Event>> awaitCommits, Function<Event, List<Lookup>> lookupsFor) {
        this.primary = primary;
        this.awaitCommits = awaitCommits;
        this.lookupsFor = lookupsFor;
        threads.allowCoreThreadTimeOut(true);
    }

    /** Empty if there is nothing to look up. */
    public static Optional<Enricher> ofLog(Database primary, Pipeline pipeline, long sourceOid, LogShape shape) {
        List<Lookup> lookups = lookups(pipeline, shape);
        CommitWait commits = new CommitWait(primary, pipeline.log().table(), sourceOid, shape);
        return lookups.isEmpty()
                ? Optional.empty()
                : Optional.of(new Enricher(primary, commits::untilVisible, event -> lookups));
    }

    public static Enricher ofTables(Database primary, Pipeline pipeline, ChangeShape shape) {
        return new Enricher(
                primary, new TransactionWait(primary, shape)::untilVisible, new TableLookups(pipeline, shape)::of);
    }

    private static List<Lookup> lookups(Pipeline pipeline, LogShape shape) {
        List<Lookup> lookups = new ArrayList<>();
        List<Integer> id = shape.idColumns();
        for (Column column : shape.generatedColumns()) {
            lookups.add(Lookup.ofGenerated(
                    column,
                    pipeline.log().table(),
                    id.stream().map(shape.columns()::get).toList(),
                    (event, part) -> event.text(id.get(part))));
        }
        for (Enrichment enrichment : pipeline.enrichments()) {
            List<Integer> matched = enrichment.match().keySet().stream()
                    .map(name -> shape.stagedColumn(name, "enrichment " + enrichment.name() + ": match"))
                    .toList();
            lookups.add(new Lookup(
                    enrichment,
                    matched.stream()
                            .map(column -> shape.columns().get(column).type())
                            .toList(),
                    (event, part) -> event.text(matched.get(part))));
        }
        return lookups;
    }

    /** How many events the next batch should have, going by the size of recent results. */
    public int fittingEvents() {
        return fittingEvents;
    }

    /** Enriches as many of the first events as fit in a budget of bytes, at least one, and returns those. */
    public List<Event> enrich(List<Event> batch, long budget) {
        if (batch.stream().anyMatch(event -> !lookupsFor.apply(event).isEmpty())) {
            awaitCommits.accept(batch);
        }
        List<Event> events = batch;
        long bytes = 1;
        while (true) {
            try {
                for (Lookup.Found found : findAll(events, budget)) {
                    found.apply().run();
                    bytes += found.bytes();
                }
                break;
            } catch (LookupRun.TooMuch tooMuch) {
                events = events.subList(0, Math.max(1, events.size() / 4));
                fittingEvents = events.size();
            }
        }
        if (!events.isEmpty()) {
            long fitting = budget
                    * 3
                    / 4
                    * events.size()
                    / (bytes + events.stream().mapToLong(Event::size).sum());
            fittingEvents = (int) Math.max(1, Math.min(fitting, Math.max(fittingEvents, 2L * events.size())));
        }
        return events;
    }

    /** Returns, or throws, only when no lookup is under way. */
    private List<Lookup.Found> findAll(List<Event> events, long budget) {
        Map<Lookup, List<Event>> work = new LinkedHashMap<>();
        events.stream()
                .filter(Event::wanted)
                .forEach(event -> lookupsFor
                        .apply(event)
                        .forEach(lookup -> work.computeIfAbsent(lookup, first -> new ArrayList<>())
                                .add(event)));
        Executor executor = work.size() > 1 && events.size() >= PARALLEL_EVENTS ? threads : Runnable::run;
        List<CompletableFuture<Lookup.Found>> running = work.entrySet().stream()
                .map(part -> CompletableFuture.supplyAsync(
                        () -> named(part.getKey(), () -> part.getKey().find(primary, part.getValue(), budget)),
                        executor))
                .toList();
        try {
            CompletableFuture.allOf(running.toArray(CompletableFuture[]::new)).join();
        } catch (CompletionException failed) {
            throw failed.getCause() instanceof RuntimeException cause ? cause : failed;
        }
        return running.stream().map(CompletableFuture::join).toList();
    }

    public static void checkLog(Database primary, Pipeline pipeline, LogShape shape, Findings findings) {
        check(primary, lookups(pipeline, shape), findings);
    }

    public static void checkTables(Database primary, Pipeline pipeline, List<Layout> tables, Findings findings) {
        check(primary, TableLookups.toCheck(pipeline, tables, findings), findings);
    }

    /** Tries each query on the primary. One that fails is a problem, and one that scans a large table a warning. */
    private static void check(Database primary, List<Lookup> lookups, Findings findings) {
        for (Lookup lookup : lookups) {
            findings.check(() -> named(lookup, () -> lookup.prepared(primary))
                    .scannedTables()
                    .forEach(table -> findings.warning("enrichment " + lookup.name() + " reads all of " + table
                            + " for every batch. Create an index on the columns that it matches.")));
        }
    }

    private static <T> T named(Lookup lookup, Supplier<T> work) {
        try {
            return work.get();
        } catch (Failure failure) {
            throw failure.kind() == Failure.Kind.UNAVAILABLE ? failure : failure.about("enrichment " + lookup.name());
        }
    }
}
