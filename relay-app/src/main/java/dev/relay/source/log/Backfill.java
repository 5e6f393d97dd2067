package dev.relay.source.log;

import static java.util.stream.Collectors.joining;

import dev.relay.config.Pipeline;
import dev.relay.event.Column;
import dev.relay.event.LogShape;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.RowEstimate;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.source.Source;
import dev.relay.source.log.BackfillRecord.Progress;
import dev.relay.staging.QueueTable;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SetupLock;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Queues a table's existing rows as replays. Each chunk is one short statement on the primary, and is stored in one
 * transaction with the position after it, so a backfill that is killed goes on from there with nothing twice.
 */
final class Backfill {
    private static final Logger LOG = LoggerFactory.getLogger(Backfill.class);
    private static final int CHUNK_ROWS = 10_000;

    private final Pipeline pipeline;
    private final Database primary;
    private final Database staging;
    private final Source.BackfillRequest request;
    private final BackfillRecord record;
    private final Registry registry;
    private final SchemaFollower follower;
    private final SourceTable table;
    private final IdRanges ids;
    private final String condition;

    Backfill(Pipeline pipeline, Database primary, Database staging, Source.BackfillRequest request) {
        this.pipeline = pipeline;
        this.primary = primary;
        this.staging = staging;
        this.request = request;
        this.record = BackfillRecord.of(pipeline, request);
        this.registry = new Registry(staging);
        this.follower = new SchemaFollower(pipeline, primary, staging);
        this.table = SourceTable.find(primary, pipeline.log().table());
        Registration registration = registry.get(pipeline.name()).agreeingWith(pipeline);
        if (registration.landmarks().sourceOid() != table.oid()) {
            throw Failure.needsPerson(pipeline.log().table() + " is not the table that was set up. Run: relay recover "
                    + pipeline.name());
        }
        LogShape shape = registration.logShape(pipeline);
        this.ids = new IdRanges(
                pipeline.log().table(),
                table.primaryKey().isEmpty()
                        ? shape.idColumns().stream().map(shape.columns()::get).toList()
                        : table.primaryKey().stream()
                                .map(name -> table.columns()
                                        .get(Column.find(table.columns(), name).orElseThrow()))
                                .toList());
        this.condition = Stream.of(pipeline.log().where(), request.where())
                .map(where -> where == null ? "true" : Sql.enclose(where))
                .collect(joining(" and "));
    }

    /** The planner's guess at the table's rows, or -1. */
    long estimatedRows() {
        long rows = RowEstimate.of(primary, table.oid());
        return rows > 0 ? rows : -1;
    }

    /** Returns how many rows were queued, or would be in a dry run. */
    long run(boolean dryRun, Consumer<Progress> observer) {
        try (SetupLock alone = new SetupLock(staging, "backfill " + pipeline.name() + " " + record.request())) {
            return primary.jdbc(source -> {
                prepare(source);
                Optional<List<String>> first = ids.end(source, condition, false);
                Optional<List<String>> last = ids.end(source, condition, true);
                if (first.isEmpty() || last.isEmpty()) {
                    return 0L;
                }
                Progress progress = (dryRun || request.restart() ? Optional.<Progress>empty() : record.resume(staging))
                        .orElse(new Progress(last.get(), null, 0, 0));
                while (!progress.finished()) {
                    progress = next(source, first.get(), progress, dryRun);
                    observer.accept(progress);
                }
                return progress.queued();
            });
        }
    }

    private void prepare(Connection source) throws SQLException {
        // With row security off, a policy that would hide rows is an error instead.
        Sql.execute(source, "set default_transaction_read_only = on; set row_security = off; set lock_timeout = '10s'");
        try {
            Sql.rows(source, "select from " + pipeline.log().table().sql() + " where " + condition + " limit 0");
        } catch (SQLException error) {
            throw SqlFailures.mistakeIn(
                    "reading " + pipeline.log().table(),
                    error,
                    "Correct --where, or the source's where: each is a condition on the table's columns, as they are named now.");
        }
        if (table.primaryKey().isEmpty() && ids.hasNulls(source)) {
            throw Failure.needsPerson(
                    "some rows have a NULL id, and a walk in id order would miss them. Choose other id columns.");
        }
    }

    private Progress next(Connection source, List<String> first, Progress before, boolean dryRun) throws SQLException {
        List<String> position = before.position();
        String from = position == null ? ids.is(">=", first) : ids.is(">", position);
        Optional<List<String>> fullChunkEnd =
                ids.after(source, from + " and " + ids.is("<=", before.lastId()), CHUNK_ROWS);
        List<String> end = fullChunkEnd.orElse(before.lastId());
        String rows = " from " + pipeline.log().table().sql() + " where " + from + " and " + ids.is("<=", end) + " and "
                + condition;
        LongFunction<Progress> after = count -> new Progress(
                before.lastId(),
                end,
                before.scanned() + (fullChunkEnd.isPresent() ? CHUNK_ROWS : count),
                before.queued() + count);
        if (dryRun) {
            return after.apply(Long.parseLong(Sql.value(source, "select count(*)" + rows)));
        }
        Registration registration = awaitRoom();
        ReplayCopy replays = new ReplayCopy(primary, source, request.passedOver(pipeline));
        return staging.query(handle -> handle.inTransaction(transaction -> {
            Progress progress =
                    after.apply(replays.copy(transaction.getConnection(), registration, rows + ids.order()));
            record.store(transaction, progress);
            return progress;
        }));
    }

    private Registration awaitRoom() {
        Interval notice = new Interval(Duration.ofMinutes(1));
        Registration registration = registry.reread(pipeline.name());
        QueueTable queue = registration.queue();
        while (!Waits.until(Duration.ofSeconds(5), () -> queue.holdsAtMost(staging, request.maxBacklog()))) {
            if (notice.due()) {
                LOG.info(
                        "{}: the queue holds over {} events; waiting for relay run to deliver some",
                        pipeline.name(),
                        request.maxBacklog());
            }
        }
        follower.follow(registry.reread(pipeline.name()));
        return registry.reread(pipeline.name()).agreeingWith(pipeline);
    }
}
