package dev.relay.benchmark;

import static dev.relay.benchmark.Shape.ALL;
import static dev.relay.benchmark.Shape.USUAL;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.benchmark.Survey.Case;
import dev.relay.sandbox.Unchecked;
import java.util.List;

/** The survey of commands, each with its start-up. Sizes are rows, but for setup-pipelines. */
final class Commands {
    private static final Shape DISTINCT = USUAL.withKeys(ALL);

    static final List<Case> CASES = List.of(
            new Case("setup-pipelines", 5, Route.LOG_KAFKA, USUAL::withTables, Commands::setUpPipelines),
            new Case("setup-first-copy", 10_000, Route.TABLES_KAFKA, DISTINCT, Commands::firstCopy),
            new Case("setup-first-copy-sql", 10_000, Route.TABLES_POSTGRESQL, DISTINCT, Commands::firstCopy),
            new Case("setup-first-documents", 10_000, Route.DOCUMENTS_KAFKA, DISTINCT, Commands::firstCopy),
            new Case("first-event", 10_000, Route.LOG_KAFKA, USUAL, Commands::firstEvent),
            new Case("status", 20_000, Route.LOG_KAFKA, USUAL, Commands::status),
            new Case("peek", 10_000, Route.LOG_KAFKA, USUAL, Commands::peek),
            new Case("backfill", 10_000, Route.LOG_KAFKA, USUAL, Commands::backfill),
            new Case("dead-list", 10_000, Route.LOG_KAFKA, DISTINCT, Commands::list),
            new Case("dead-show", 10_000, Route.LOG_KAFKA, DISTINCT, Commands::show),
            new Case("dead-retry", 10_000, Route.LOG_KAFKA, DISTINCT, Commands::retry),
            new Case("dead-discard", 10_000, Route.LOG_KAFKA, DISTINCT, Commands::discard),
            new Case("pause", 10_000, Route.LOG_KAFKA, USUAL, Commands::pause),
            new Case("verify-tables-postgresql", 10_000, Route.TABLES_POSTGRESQL, DISTINCT, Commands::verify),
            new Case("verify-opensearch", 5_000, Route.TABLES_OPENSEARCH, DISTINCT, Commands::verify),
            new Case("verify-documents", 5_000, Route.DOCUMENTS_OPENSEARCH, DISTINCT, Commands::verify),
            new Case("verify-mongodb", 500, Route.TABLES_MONGODB, DISTINCT, Commands::verify),
            new Case("verify-postgresql", 1_000, Route.MONGODB_POSTGRESQL, USUAL, Commands::verify));

    private Commands() {}

    private static Timing setUpPipelines(Site site, int pipelines) {
        Timing timing = site.time("setup");
        // This returns once each pipeline has captured its row.
        site.write(0, pipelines);
        return timing;
    }

    private static Timing firstCopy(Site site, int rows) {
        site.origin.write(0, rows);
        Timing timing = site.time("setup");
        site.deliver(rows);
        return timing;
    }

    /** Until the oldest event has left the queue, which is after the broker has committed it. */
    private static Timing firstEvent(Site site, int rows) {
        site.fill(rows);
        String gone = "not exists (select from t0 where relay_seq = %s)"
                .formatted(site.staging.value("select min(relay_seq) from t0"));
        try (Timing.Watch watch = site.start("run", "--until-empty")) {
            Timing timing = watch.until(() -> site.staging.holds(gone));
            watch.untilExit(0);
            site.requireDelivered(0, rows);
            return timing;
        }
    }

    /** A long backlog is estimated. */
    private static Timing status(Site site, int rows) {
        site.fill(rows);
        return site.time(json -> Math.abs(backlogIn(json) - rows) <= rows / 100, "status", "--json");
    }

    private static int backlogIn(String status) {
        return Unchecked.get(() -> new ObjectMapper().readTree(status))
                .at("/pipelines/0/backlog")
                .asInt();
    }

    private static Timing peek(Site site, int rows) {
        site.fill(rows);
        return site.time(events -> events.contains("#0#") && events.lines().count() == 10, "peek", "m");
    }

    private static Timing backfill(Site site, int rows) {
        site.origin.write(0, rows);
        site.setUp();
        Timing timing = site.time("backfill", "m");
        site.deliver(rows);
        return timing;
    }

    private static Timing list(Site site, int rows) {
        site.reject(rows);
        return site.time(table -> table.lines().count() == rows + 1, "dead", "list", "m");
    }

    private static Timing show(Site site, int rows) {
        site.reject(rows);
        return site.time(event -> event.contains("#7#"), "dead", "show", "m", "--key", "7");
    }

    private static Timing pause(Site site, int rows) {
        site.fill(rows);
        Timing timing = site.time("pause", "m").plus(site.time("resume", "m"));
        site.deliver(rows);
        return timing;
    }

    /** The command only asks for it, so the delivery is timed too. */
    private static Timing retry(Site site, int rows) {
        site.reject(rows);
        return site.time("dead", "retry", "m", "--all").plus(site.deliver(rows));
    }

    private static Timing discard(Site site, int rows) {
        site.reject(rows);
        Timing timing = site.time("dead", "discard", "m", "--all");
        site.requireDeadLetters(0);
        return timing;
    }

    private static Timing verify(Site site, int rows) {
        site.origin.write(0, rows);
        site.setUp();
        site.deliver(rows);
        return site.time("verify", "m");
    }
}
