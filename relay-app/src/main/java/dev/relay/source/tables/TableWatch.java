package dev.relay.source.tables;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.event.Layout;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.postgres.TableName;
import dev.relay.staging.Copies;
import dev.relay.staging.Intake;
import dev.relay.staging.Mirrored;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps the publication and {@code relay.mirrored} in step with the primary's catalog, and asks for the copies that this takes. */
final class TableWatch {
    private static final Duration PERIOD = Duration.ofSeconds(1);

    /** A huge catalog is looked at less often, so that looking takes about one part in so many of the time. */
    private static final int SHARE = 20;

    private final Pipeline pipeline;
    private final Catalog catalog;
    private final Publication publication;
    private final Intake intake;
    private final Copies copies;

    /** Privileges and locks change without a trace in the catalog's version. */
    private final Interval fullLook = new Interval(Duration.ofSeconds(15));

    /** The partitions that have been published one by one. The stream names them for a while after their table gains a primary key. */
    private final Set<Long> pieces = new HashSet<>();

    private long nextLook = System.nanoTime();
    private String version = "";
    private Map<Long, SourceTable> followed = Map.of();

    TableWatch(Pipeline pipeline, Catalog catalog, Intake intake) {
        this.pipeline = pipeline;
        this.catalog = catalog;
        this.publication = new Publication(catalog.primary(), catalog.publication());
        this.intake = intake;
        this.copies = new Copies(pipeline.name());
    }

    /** The table whose rows the stream sends under an OID. One that has been dropped is as of the last look. */
    Optional<SourceTable> tableOf(long oid) {
        return catalog.holding(oid, pieces.contains(oid))
                .or(() -> followed.values().stream()
                        .filter(table -> table.oid() == oid
                                || (table.piecewise() && table.partitions().containsKey(oid)))
                        .findAny());
    }

    /** Runs between the stream's transactions, with nothing uncommitted. Returns whether the publication was changed. */
    boolean lookIfDue() {
        long start = System.nanoTime();
        if (start - nextLook < 0) {
            return false;
        }
        String now = catalog.version();
        nextLook = start
                + Math.max(PERIOD.toNanos(), Math.min(SHARE * (System.nanoTime() - start), 10 * PERIOD.toNanos()));
        if (!fullLook.due() && now.equals(version)) {
            return false;
        }
        List<SourceTable> tables = catalog.tables();
        boolean outOfStep = !publication.changes(tables).isEmpty();
        Map<TableName, Failure> refused = outOfStep ? publication.keepInStep(tables) : Map.of();
        record(outOfStep ? catalog.tables() : tables, refused);
        version = refused.values().stream().anyMatch(failure -> failure.kind() == Failure.Kind.UNAVAILABLE) ? "" : now;
        return outOfStep;
    }

    private void record(List<SourceTable> tables, Map<TableName, Failure> refused) {
        Map<TableName, Mirrored> known = intake.inTransaction(handle -> Mirrored.all(handle, pipeline.name()));
        List<SourceTable> seen = Stream.concat(
                        known.values().stream()
                                .filter(Mirrored::isMirrored)
                                .map(table -> SourceTable.parse(requireNonNull(table.state()))),
                        tables.stream())
                .toList();
        seen.stream()
                .filter(SourceTable::piecewise)
                .forEach(table -> pieces.addAll(table.partitions().keySet()));
        followed = seen.stream().collect(toMap(SourceTable::oid, table -> table, (older, newer) -> newer));
        for (SourceTable table : tables) {
            Mirrored was = known.getOrDefault(table.name(), new Mirrored(table.name(), null, null, null));
            known.remove(table.name());
            store(
                    was,
                    table.unfit() == null && table.entry() != 0
                            ? follow(table, was)
                            : leaveOut(table, was, refused.get(table.name())));
        }
        known.values().forEach(was -> store(was, gone(was)));
        intake.commitBookkeeping();
    }

    private void store(Mirrored was, Mirrored now) {
        if (!now.equals(was)) {
            intake.execute(now.storeSql(pipeline.name()));
        }
        if (was.isMirrored() && !now.isMirrored()) {
            intake.inTransaction(handle -> copies.cancel(handle, was.table()));
        }
    }

    private Mirrored follow(SourceTable table, Mirrored was) {
        SourceTable earlier = was.isMirrored() ? SourceTable.parse(requireNonNull(was.state())) : null;
        // Another entry in the publication means another table, or a time in which this one was not published.
        if (earlier == null || earlier.entry() != table.entry() || table.rekeys(earlier)) {
            intake.inTransaction(handle -> copies.cancel(handle, table.name()));
            copy(Copies.Request.of(table.name(), was.state() != null, catalog.estimate(table.oid())));
            return new Mirrored(table.name(), table.json(), null, null);
        }
        if (table.rewrites(earlier)) {
            copyTo(SinkConfig::holdsRows, table, false);
        }
        // A table that is attached brings its rows along. One that was made as a partition has had them streamed,
        // unless it had yet to be published. A keyless table is always copied whole, so once is enough.
        table.attachedSince(earlier).stream()
                .limit(table.key().isEmpty() ? 1 : Long.MAX_VALUE)
                .forEach(partition -> copy(new Copies.Request(
                        table.name(), catalog.rowsOf(partition), null, List.of(), false, false, null, 0)));
        boolean lostRows =
                !table.partitions().entrySet().containsAll(earlier.partitions().entrySet());
        if (lostRows) {
            copyTo(sink -> sink.holdsRows() && !sink.isComparable(), table, true);
        }
        return new Mirrored(
                table.name(),
                table.json(),
                !lostRows || pipeline.sinks().stream().noneMatch(SinkConfig::isComparable)
                        ? was.problem()
                        : "a partition of " + table.name()
                                + " was dropped, detached, truncated or rewritten, which replication does not report, so sinks may still hold its rows."
                                + " Run: relay verify " + pipeline.name() + " --repair",
                null);
    }

    private void copyTo(Predicate<SinkConfig> sinks, SourceTable table, boolean emptyFirst) {
        if (pipeline.sinks().stream().anyMatch(sinks)) {
            copy(new Copies.Request(
                    table.name(),
                    null,
                    null,
                    pipeline.sinkNamesWhere(sinks.negate()),
                    emptyFirst,
                    false,
                    null,
                    catalog.estimate(table.oid())));
        }
    }

    private void copy(Copies.Request request) {
        intake.inTransaction(handle -> copies.add(handle, request));
    }

    /** A name or a key that comes and goes between two looks shows only in the stream, whose rows then go astray. */
    void streamed(long oid, Layout layout) {
        SourceTable seen = followed.get(oid);
        List<String> key = layout.keyless() ? List.of() : layout.key();
        if (seen == null || (seen.name().equals(layout.table()) && seen.key().equals(key))) {
            return;
        }
        Mirrored known = intake.inTransaction(handle -> Mirrored.all(handle, pipeline.name()))
                .get(seen.name());
        // Rows under a former name have not reached the collection of a table that is new under this one.
        boolean renamed = !seen.name().equals(layout.table());
        boolean willStartAfresh = intake.inTransaction(copies::pending).stream()
                .filter(copy -> copy.position() == null)
                .map(Copies.Copy::request)
                .anyMatch(request -> request.equals(Copies.Request.of(seen.name(), true, request.estimate()))
                        || (renamed && request.equals(Copies.Request.of(seen.name(), false, request.estimate()))));
        if (known != null && known.isMirrored() && !willStartAfresh) {
            copy(Copies.Request.of(seen.name(), true, catalog.estimate(oid)));
        }
    }

    /**
     * The stream's own TRUNCATE explains the partitions' new files. Sinks can only empty a whole table, so one that has
     * lost just some of its partitions' rows is copied again.
     */
    void truncated(long oid, List<Long> together) {
        tableOf(oid).filter(SourceTable::partitioned).ifPresent(now -> {
            Mirrored was = intake.inTransaction(handle -> Mirrored.all(handle, pipeline.name()))
                    .get(now.name());
            if (was != null && was.isMirrored()) {
                store(
                        was,
                        new Mirrored(
                                now.name(),
                                SourceTable.parse(requireNonNull(was.state()))
                                        .withFilesOf(now)
                                        .json(),
                                null,
                                null));
            }
            if (now.oid() != oid && !together.containsAll(now.partitions().keySet())) {
                copy(Copies.Request.of(now.name(), false, catalog.estimate(now.oid())));
            }
        });
    }

    private Mirrored leaveOut(SourceTable table, Mirrored was, @Nullable Failure refusal) {
        String state = was.state() == null ? null : Mirrored.STALE;
        if (table.unfit() == null) {
            return new Mirrored(
                    table.name(),
                    state,
                    table.name() + " is not mirrored yet, because it could not be published. "
                            + (refusal == null ? "" : refusal.text() + " ")
                            + "If that lasts, run relay setup as the table's owner.",
                    null);
        }
        String text = table.name() + " is left out: " + table.unfit()
                + (refusal == null ? "" : ". It is still published, so run relay setup as its owner");
        return was.isMirrored() || was.problem() != null || refusal != null
                ? new Mirrored(table.name(), state, text, null)
                : new Mirrored(table.name(), state, null, text);
    }

    private Mirrored gone(Mirrored was) {
        String state = was.state() == null ? null : Mirrored.STALE;
        if (state == null || !catalog.selection().takes(was.table())) {
            return new Mirrored(was.table(), state, null, null);
        }
        return new Mirrored(
                was.table(),
                state,
                !was.isMirrored()
                        ? was.problem()
                        : was.table()
                                + " was dropped or renamed on the primary. Sinks keep what they have of it. To acknowledge that, run relay setup.",
                null);
    }

    /** Whether a look would find nothing new. */
    static boolean isKnown(List<SourceTable> tables, Map<TableName, Mirrored> known) {
        Set<TableName> present = tables.stream().map(SourceTable::name).collect(toSet());
        return known.values().stream().allMatch(was -> !was.isMirrored() || present.contains(was.table()))
                && tables.stream().allMatch(table -> {
                    Mirrored was = known.get(table.name());
                    return was != null
                            && (was.isMirrored()
                                    ? table.isAsSeen(SourceTable.parse(requireNonNull(was.state())))
                                    : table.unfit() != null || (table.entry() == 0 && was.problem() != null));
                });
    }
}
