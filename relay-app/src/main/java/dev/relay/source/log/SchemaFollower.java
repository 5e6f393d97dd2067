package dev.relay.source.log;

import dev.relay.config.Pipeline;
import dev.relay.event.Column;
import dev.relay.event.PendingEvent;
import dev.relay.failure.Failure;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Server;
import dev.relay.source.slot.CatchUp;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SubscriptionRecord;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a queue's columns in step with the primary's. One per pipeline and process; thread-safe. */
final class SchemaFollower {
    private static final Logger LOG = LoggerFactory.getLogger(SchemaFollower.class);
    private static final int FIRST_PEEK = 20_000;
    private static final int LONGEST_PEEK = 20_000_000;

    /**
     * The primary's columns, as found to match one revision of the pipeline.
     *
     * @param objection why the rows that arrive must not be sent all the same
     */
    private record Match(long revision, String columns, Optional<String> objection) {}

    /** A moment on the primary, later than the changes that one revision of the pipeline follows. */
    private record Mark(long revision, CatchUp moment) {}

    private final Pipeline pipeline;
    private final Database primary;
    private final Database staging;
    private final Registry registry;
    private final Spellings spellings;
    private final Set<List<Column>> fitted = new HashSet<>();
    private volatile @Nullable Match match;
    private volatile boolean primaryDown;
    private long checkedSeq;
    private @Nullable Mark mark;
    private int peekLength = FIRST_PEEK;

    /** Staging must have no statement timeout: widening a column rewrites the queue. */
    SchemaFollower(Pipeline pipeline, Database primary, Database staging) {
        this.pipeline = pipeline;
        this.primary = primary;
        this.staging = staging;
        this.registry = new Registry(staging);
        this.spellings = new Spellings(primary, staging);
    }

    /**
     * Checks the columns for a batch that was just read. A dropped column would otherwise go out as NULL, and a retyped
     * one in its old form. While the primary is down, a pipeline that needs nothing else from it goes on without the
     * check.
     */
    void beforeSending(Registration registration) {
        followIfReachable(registration);
        spellings.restore(registration);
        Match seen = match;
        if (seen != null
                && seen.revision() == registration.revision()
                && seen.objection().isPresent()) {
            throw Failure.needsPerson(registration.gapProblem(seen.objection().get()));
        }
    }

    /** Follows {@link #beforeSending}. */
    void rejectUnknownSpellings(Registration registration, List<PendingEvent> events) {
        spellings.rejectUnknown(registration, events);
    }

    private void followIfReachable(Registration registration) {
        boolean needsPrimary = !pipeline.enrichments().isEmpty()
                || registration.columns().stream().anyMatch(Column::generated);
        if (primaryDown && !needsPrimary) {
            return;
        }
        String columns;
        try {
            columns = look(registration);
        } catch (Failure failure) {
            primaryDown = true;
            if (needsPrimary) {
                throw failure;
            }
            return;
        }
        follow(registration, columns);
    }

    /** Raises the pipeline's revision if the primary's columns have changed. Returns whether they are as recorded. */
    boolean follow(Registration registration) {
        String columns = look(registration);
        primaryDown = false;
        return follow(registration, columns);
    }

    /**
     * Like {@link #follow}, for one thread that calls it regularly. It notes how far the queue is known to have the
     * recorded types, so that few rows are in doubt when one changes, and restores those while the primary has them.
     */
    void check(Registration registration) {
        long head = registration.queue().head(staging);
        if (follow(registration) && head != checkedSeq) {
            new SubscriptionRecord(staging, pipeline.name()).recordChecked(head);
            checkedSeq = head;
        }
        spellings.restore(registry.reread(pipeline.name()));
    }

    private boolean follow(Registration registration, String columns) {
        Match seen = match;
        if (seen != null
                && seen.revision() == registration.revision()
                && seen.columns().equals(columns)) {
            return true;
        }
        PublicationEntry entry = entry(registration);
        Optional<String> edit = entry.harmfulEdit(pipeline.log(), registration);
        List<Column> wanted =
                wanted(registration, entry, () -> registration.queue().head(staging));
        if (edit.isPresent()) {
            wanted = entry.withoutInventedNulls(wanted);
        }
        if (wanted.equals(registration.columns())) {
            match = new Match(registration.revision(), columns, edit);
            return true;
        }
        registry.setColumns(registration, List.of(wanted));
        LOG.info(
                "{}: following a change to the columns of {}",
                pipeline.name(),
                registration.queue().table());
        return false;
    }

    private PublicationEntry entry(Registration registration) {
        return PrimarySide.of(primary, registration.queue()).entry();
    }

    /** Lets new columns' NULLs be published, once the rows from before those columns have all been staged. */
    synchronized void settle(Registration registration, Duration timeout) {
        if (ColumnHistory.isSettled(registration.columns())) {
            return;
        }
        if (mark == null || mark.revision() != registration.revision()) {
            mark = new Mark(registration.revision(), new CatchUp(primary));
        }
        CatchUp moment = mark.moment();
        if (Waits.until(timeout, () -> moment.isStaged(registration))) {
            registry.setColumns(
                    registration,
                    List.of(ColumnHistory.settled(
                            registration.columns(), registration.queue().head(staging))));
        }
    }

    /** Whether the queue has yet to follow a change that replication can stop at. */
    boolean isBehind(Registration registration) {
        return !outline(wanted(registration, entry(registration), () -> 0L)).equals(outline(registration.columns()));
    }

    private static List<?> outline(List<Column> columns) {
        return columns.stream()
                .map(column -> List.of(
                        column.type().oid(),
                        column.withType(PgType.TEXT).withNotNull(false).withDefault(null)))
                .toList();
    }

    private List<Column> wanted(Registration registration, PublicationEntry entry, Supplier<Long> head) {
        List<Column> known = registration.columns();
        List<Column> catalog =
                primary.query(handle -> LogTable.columns(handle, registration.sourceOid(), entry.generated())).stream()
                        .filter(column -> pipeline.log().columns().isEmpty()
                                || known.stream().anyMatch(listed -> listed.position() == column.position()))
                        .toList();
        List<String> excluded = pipeline.log().excludeColumns();
        if (catalog.isEmpty()
                || ColumnHistory.follow(known, catalog, excluded, 0).equals(known)) {
            return known;
        }
        return ColumnHistory.follow(known, catalog, excluded, head.get());
    }

    private String look(Registration registration) {
        return primary.jdbc(connection -> {
            try (PreparedStatement select = connection.prepareStatement("""
                    select %s, pg_is_in_recovery(),
                           array(select (attname, atttypid, attgenerated, xmin,
                                         case when atttypid >= 10000 then (select sum(xmin::text::int8) from pg_enum) end)
                                 from pg_attribute where attrelid = ?::oid and attnum > 0 order by attnum)::text
                               || array(select (r.oid, p.xmin) from pg_publication_rel r join pg_publication p on p.oid = prpubid
                                        where prrelid = ?::oid order by r.oid)::text
                    """.formatted(Server.IDENTITY))) {
                select.setLong(1, registration.sourceOid());
                select.setLong(2, registration.sourceOid());
                ResultSet row = select.executeQuery();
                row.next();
                registration.requireSamePrimary(primary, row.getString(1), row.getBoolean(2));
                return row.getString(3);
            }
        });
    }

    /**
     * Takes the columns from the slot's messages. It is for when replication keeps failing although the queue matches
     * the catalog, because a column was added and dropped between two checks.
     */
    synchronized void followStream(Registration registration) {
        List<List<Column>> versions = StreamedColumns.peek(primary, registration, peekLength).stream()
                .filter(version -> !fitted.contains(version))
                .toList();
        // The slot's position can lag well behind the change that replication stops at.
        peekLength = versions.isEmpty() ? Math.min(LONGEST_PEEK, 8 * peekLength) : peekLength;
        if (versions.isEmpty()) {
            return;
        }
        Set<Integer> dropped = Set.copyOf(primary.list("""
                select attnum from pg_attribute where attrelid = ?::oid and attisdropped
                """, int.class, registration.sourceOid()));
        List<Column> columns = registration.columns();
        for (List<Column> version : versions) {
            columns = ColumnHistory.includeStreamed(columns, version, dropped);
        }
        columns = ColumnHistory.withheld(columns, pipeline.log().excludeColumns(), true);
        registry.setColumns(
                registration,
                Stream.concat(versions.stream(), Stream.of(columns)).toList());
        if (registry.reread(registration.name()).columns().equals(columns)) {
            fitted.addAll(versions);
        }
    }
}
