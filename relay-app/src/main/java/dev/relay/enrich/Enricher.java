package dev.relay.enrich;

import dev.relay.config.Pipeline;
import dev.relay.event.PendingEvent;
import dev.relay.event.TableSchema;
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
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** All that a pipeline's events need from the primary, for one worker. One thread at a time. */
public final class Enricher {
    /** Session settings for the primary: never write, and plan for reading all of a result in one process. */
    public static final String SETTINGS = """
            set default_transaction_read_only = on;
            set max_parallel_workers_per_gather = 0; set cursor_tuple_fraction = 1;
            """;

    /** From this size on, a batch's lookups run two at a time. */
    private static final int PARALLEL_EVENTS = 200;

    private final ThreadPoolExecutor threads =
            new ThreadPoolExecutor(2, 2, 5, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), Threads.named("enrich"));
    private final EventLookups lookups;
    private int fittingEvents = 500;

    private Enricher(EventLookups lookups) {
        this.lookups = lookups;
        threads.allowCoreThreadTimeOut(true);
    }

    /** Empty if there is nothing to look up. */
    public static Optional<Enricher> ofLog(Database primary, Pipeline pipeline, long sourceOid, TableSchema log) {
        LogLookups lookups = new LogLookups(primary, pipeline, sourceOid, log);
        return lookups.generated.isEmpty() && lookups.enrichments.isEmpty()
                ? Optional.empty()
                : Optional.of(new Enricher(lookups));
    }

    public static Enricher ofTables(Database primary, Pipeline pipeline) {
        return new Enricher(new TableLookups(primary, pipeline));
    }

    /** For events that only name a root's key. The supplier is asked for each batch. */
    public static Enricher ofDocuments(Database primary, Supplier<DocumentQuery> queries) {
        return new Enricher(new DocumentLookup(primary, queries));
    }

    /** How many events the next batch should have, going by the size of recent results. */
    public int fittingEvents() {
        return fittingEvents;
    }

    /**
     * Enriches as many of the first events as fit in a budget of bytes, at least one, and returns those.
     *
     * @param filter gets the events once their own rows are read. Those that it leaves unwanted are not enriched.
     * @param afterLookups runs last, if the primary was read
     */
    public List<PendingEvent> enrich(
            List<PendingEvent> batch, long budget, Consumer<List<PendingEvent>> filter, Runnable afterLookups) {
        Round round = new Round(batch, budget);
        round.run(lookups::ownRow, round::readOwnRows);
        filter.accept(round.events);
        round.run(lookups::enrichments, round::findEnrichments);
        if (round.committed) {
            afterLookups.run();
        }
        List<PendingEvent> events = round.events;
        if (events.size() < batch.size()) {
            fittingEvents = round.timedOut ? events.size() : 2 * events.size();
        } else if (!events.isEmpty()) {
            long fitting = budget
                    * 3
                    / 4
                    * events.size()
                    / (round.bytes
                            + events.stream().mapToLong(PendingEvent::size).sum());
            fittingEvents = (int) Math.max(1, Math.min(fitting, Math.max(fittingEvents, 2L * events.size())));
        }
        return events;
    }

    /** The lookups of one batch, which shrinks to the events that all of them have served. */
    private final class Round {
        private final long budget;
        private List<PendingEvent> events;
        private long bytes = 1;
        private boolean committed;
        private boolean timedOut;

        Round(List<PendingEvent> events, long budget) {
            this.events = events;
            this.budget = budget;
        }

        <L> void run(
                Function<PendingEvent, List<? extends L>> needed,
                Function<Map<L, List<PendingEvent>>, List<Matches.Found>> find) {
            while (true) {
                Map<L, List<PendingEvent>> work = new LinkedHashMap<>();
                for (PendingEvent event : events) {
                    List<? extends L> own = event.wanted() && !event.isFollower() ? needed.apply(event) : List.of();
                    for (int index = 0; index < own.size(); index++) {
                        work.computeIfAbsent(own.get(index), first -> new ArrayList<>())
                                .add(event);
                    }
                }
                if (work.isEmpty()) {
                    return;
                }
                if (!committed) {
                    lookups.awaitCommits(events);
                    committed = true;
                }
                try {
                    find.apply(work).forEach(this::accept);
                    return;
                } catch (LookupRun.TooSlow tooSlow) {
                    events = events.subList(0, Math.max(1, events.size() / 4));
                    timedOut = true;
                }
            }
        }

        private void accept(Matches.Found found) {
            found.apply().run();
            bytes += found.usualBytes();
            if (found.end() != Long.MAX_VALUE) {
                events = events.stream()
                        .takeWhile(event -> event.seq() < found.end())
                        .toList();
            }
        }

        /** A batch may hold changes of many tables, which share the budget. */
        List<Matches.Found> readOwnRows(Map<OwnRowLookup, List<PendingEvent>> work) {
            List<Matches.Found> all = new ArrayList<>();
            long left = budget;
            for (Map.Entry<OwnRowLookup, List<PendingEvent>> part : work.entrySet()) {
                if (left < 0) {
                    all.add(new Matches.Found(0, 0, part.getValue().get(0).seq(), () -> {}));
                    break;
                }
                long share = left;
                Matches.Found found =
                        named(part.getKey().subject(), () -> part.getKey().find(part.getValue(), share));
                all.add(found);
                left -= found.copiedBytes();
            }
            return all;
        }

        /** Returns, or throws, only when no lookup is under way. */
        List<Matches.Found> findEnrichments(Map<Lookup, List<PendingEvent>> work) {
            Executor executor = work.size() > 1 && events.size() >= PARALLEL_EVENTS ? threads : Runnable::run;
            List<CompletableFuture<Matches.Found>> running = work.entrySet().stream()
                    .map(part -> CompletableFuture.supplyAsync(
                            () -> named(
                                    part.getKey().subject(), () -> part.getKey().find(part.getValue(), budget)),
                            executor))
                    .toList();
            Threads.join(CompletableFuture.allOf(running.toArray(CompletableFuture[]::new)));
            return running.stream().map(CompletableFuture::join).toList();
        }
    }

    public static void checkLog(Database primary, Pipeline pipeline, TableSchema log, Findings findings) {
        LogLookups lookups = new LogLookups(primary, pipeline, 0, log);
        lookups.generated.forEach(lookup -> check(lookup.subject(), lookup::check, findings));
        lookups.enrichments.forEach(lookup -> check(lookup.subject(), lookup::check, findings));
    }

    public static void checkTables(Database primary, Pipeline pipeline, List<TableSchema> tables, Findings findings) {
        TableLookups.toCheck(primary, pipeline, tables, findings)
                .forEach(lookup -> check(lookup.subject(), lookup::check, findings));
    }

    private static void check(String subject, Consumer<Findings> check, Findings findings) {
        findings.check(() -> named(subject, () -> {
            check.accept(findings);
            return true;
        }));
    }

    private static <T> T named(String subject, Supplier<T> work) {
        try {
            return work.get();
        } catch (Failure failure) {
            throw failure.kind() == Failure.Kind.UNAVAILABLE ? failure : failure.about(subject);
        }
    }
}
