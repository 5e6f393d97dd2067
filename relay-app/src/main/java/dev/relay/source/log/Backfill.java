package dev.relay.source.log;

import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.RowEstimate;
import dev.relay.postgres.Sql;
import dev.relay.source.Report;
import dev.relay.source.Source;
import dev.relay.source.log.BackfillReader.Bounds;
import dev.relay.source.log.BackfillReader.Chunk;
import dev.relay.source.log.BackfillRecord.Progress;
import dev.relay.source.slot.AwaitedStandbys;
import dev.relay.staging.NewestEvents;
import dev.relay.staging.QueueTable;
import dev.relay.staging.Recording;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SetupLock;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Queues a table's existing rows as replays. Each chunk is one short read of the primary, and is then stored in one
 * transaction with the position after it, so a backfill that gives way or is killed goes on with no chunk twice.
 * {@link NewestEvents} keeps the rows from ending a key on an old one.
 */
final class Backfill {
    private static final Logger LOG = LoggerFactory.getLogger(Backfill.class);

    /** The backfill that recover prints chooses rows by xmin. With any other condition, a person wants exactly those rows replayed. */
    private static final Pattern AFTER_GAP = Pattern.compile("(?i)\\bxmin\\b");

    private final Pipeline pipeline;
    private final Database primary;
    private final Database staging;
    private final Source.BackfillRequest request;
    private final BackfillRecord record;
    private final Registry registry;
    private final SchemaFollower follower;
    private final BackfillReader reader;
    private final long tableOid;
    private final Recording recording;
    private final boolean endsOnNewest;

    Backfill(Pipeline pipeline, Database primary, Database staging, Source.BackfillRequest request) {
        this.pipeline = pipeline;
        this.primary = primary;
        this.staging = staging;
        this.request = request;
        this.record = BackfillRecord.of(pipeline, request);
        this.registry = new Registry(staging);
        this.follower = new SchemaFollower(pipeline, primary, staging);
        String where = request.where();
        this.endsOnNewest =
                !request.dryRun() && (where == null || AFTER_GAP.matcher(where).find());
        this.recording = new Recording(staging, pipeline.name());
        this.reader = new BackfillReader(pipeline, primary, request, endsOnNewest);
        this.tableOid = registry.get(pipeline.name()).agreeingWith(pipeline).sourceOid();
    }

    /** Returns how many rows were queued, or would be in a dry run. */
    long run(Report report) {
        long rows = RowEstimate.of(primary, tableOid);
        long estimate = rows > 0 ? rows : -1;
        try (Report.Progress bar = report.progress();
                SetupLock alone = new SetupLock(staging, "backfill " + pipeline.name() + " " + record.request())) {
            Consumer<Progress> observer = at -> bar.show(at.scanned(), at.finished() ? at.scanned() : estimate);
            boolean newRecording = endsOnNewest && beginRecording();
            for (boolean resume = !request.dryRun() && !request.restart(); ; resume = false) {
                Optional<Long> queued = walk(resume, newRecording, observer);
                if (queued.isPresent()) {
                    if (endsOnNewest) {
                        recording.end(record.request());
                    }
                    return queued.get();
                }
                LOG.warn("{}: the table's key sorts in a new way, so the backfill begins again", pipeline.name());
            }
        }
    }

    /** This comes before the bounds are read, so that each row is within them or is recorded. */
    private boolean beginRecording() {
        // A request that cannot be served must leave no recording behind.
        return recording.begin(withCurrentColumns(reader::check), record.request());
    }

    /** Empty if the key was changed on the way, so that the position no longer tells which rows are done. */
    private Optional<Long> walk(boolean resume, boolean newRecording, Consumer<Progress> observer) {
        Bounds bounds = withCurrentColumns(reader::bounds).orElse(null);
        if (bounds == null) {
            return Optional.of(0L);
        }
        // If the recording has ended meanwhile, only the table has the newest rows. So an ordered backfill goes on to
        // the table's new end, and a ranked one begins again.
        Progress progress = (resume && !(newRecording && bounds.ranked())
                        ? record.resume(staging, bounds.keyOrder())
                        : Optional.<Progress>empty())
                .map(stored -> newRecording
                        ? new Progress(bounds.last(), stored.position(), stored.scanned(), stored.queued())
                        : stored)
                .orElse(new Progress(bounds.last(), null, 0, 0));
        while (!progress.finished()) {
            Optional<Progress> after = next(bounds, progress);
            if (after.isEmpty()) {
                return Optional.empty();
            }
            progress = after.get();
            observer.accept(progress);
        }
        return Optional.of(progress.queued());
    }

    private Optional<Progress> next(Bounds bounds, Progress before) {
        if (!request.dryRun()) {
            awaitRoom();
        }
        return withCurrentColumns(registration -> reader.next(registration, bounds, before)
                .map(chunk -> request.dryRun() ? chunk.progress() : store(registration, bounds, chunk)));
    }

    /** Repeats work that gave way, or that failed because the table's columns changed after it had begun. */
    private <T> T withCurrentColumns(Function<Registration, T> work) {
        return primary.retryOnContention(() -> {
            Registration registration = current();
            try {
                return work.apply(registration);
            } catch (Failure failure) {
                if (failure.kind() == Failure.Kind.NEEDS_PERSON) {
                    requireUnchanged(registration, current());
                }
                throw failure;
            }
        });
    }

    private Registration current() {
        if (!request.dryRun()) {
            follower.follow(registry.reread(pipeline.name()));
        }
        return registry.reread(pipeline.name()).agreeingWith(pipeline);
    }

    private void requireUnchanged(Registration before, Registration now) {
        if (now.revision() != before.revision()) {
            throw Failure.contention("The columns of " + pipeline.log().table() + " changed during a read.");
        }
    }

    private Progress store(Registration registration, Bounds bounds, Chunk chunk) {
        new AwaitedStandbys(primary).awaitPresent(registration.capture());
        // This notices a change that came just before the read. The lock then keeps the queue's columns as they are.
        follower.follow(registration);
        long head = registration.queue().head(staging);
        staging.transaction(handle -> {
            if (endsOnNewest) {
                recording.lock();
                recording.keep(record.request());
            }
            Sql.execute(handle.getConnection(), "lock table " + registration.queueSql() + " in row exclusive mode");
            requireUnchanged(registration, registry.reread(pipeline.name()));
            if (endsOnNewest) {
                chunk.rows()
                        .writeInOrder(handle.getConnection(), head, new NewestEvents(staging, pipeline, registration));
            } else {
                chunk.rows().write(handle.getConnection());
            }
            record.store(handle, bounds.keyOrder(), chunk.progress());
        });
        return chunk.progress();
    }

    private void awaitRoom() {
        Interval notice = new Interval(Duration.ofMinutes(1));
        QueueTable queue = registry.reread(pipeline.name()).queue();
        while (!Waits.until(Duration.ofSeconds(5), () -> queue.holdsAtMost(staging, request.maxBacklog()))) {
            if (notice.due()) {
                if (endsOnNewest) {
                    recording.keep(record.request());
                }
                LOG.info(
                        "{}: the queue holds over {} events; waiting for relay run to deliver some",
                        pipeline.name(),
                        request.maxBacklog());
            }
        }
    }
}
