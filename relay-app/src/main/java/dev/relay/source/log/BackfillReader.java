package dev.relay.source.log;

import static java.util.stream.Collectors.joining;

import dev.relay.config.Pipeline;
import dev.relay.enrich.Policies;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.postgres.TableName;
import dev.relay.source.Source;
import dev.relay.source.log.BackfillRecord.Progress;
import dev.relay.staging.Registration;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A backfill's reads of the primary. Each is one short transaction, which finds the table as it is at that time. */
final class BackfillReader {
    private static final int MAX_ROWS = 10_000;
    private static final long MAX_BYTES = 16 << 20;

    /**
     * The lowest and highest id to read, in the key's present order. If {@code ranked}, ids are not in time order, and
     * a {@link RowRank} is read too.
     */
    record Bounds(String keyOrder, List<String> first, List<String> last, boolean ranked) {}

    /** A dry run has no rows. */
    record Chunk(Progress progress, ReplayCopy rows) {}

    private final Pipeline pipeline;
    private final Database primary;
    private final Source.BackfillRequest request;
    private final String condition;
    private final boolean endsOnNewest;
    private final Policies policies = new Policies();
    private int chunkRows = MAX_ROWS;

    BackfillReader(Pipeline pipeline, Database primary, Source.BackfillRequest request, boolean endsOnNewest) {
        this.endsOnNewest = endsOnNewest;
        this.pipeline = pipeline;
        this.primary = primary;
        this.request = request;
        this.condition = Stream.of(pipeline.log().where(), request.where())
                .map(where -> where == null ? "true" : Sql.enclose(where))
                .collect(joining(" and "));
    }

    /** Throws if the table cannot be read, or the condition is wrong. Returns its argument. */
    Registration check(Registration registration) {
        primary.read(connection -> open(connection, registration));
        return registration;
    }

    /** Empty if no row meets the condition. If finding out would take a long transaction, the table's own ends serve. */
    Optional<Bounds> bounds(Registration registration) {
        return primary.read(connection -> {
            IdRanges ids = open(connection, registration);
            if (ids.hasNulls()) {
                throw Failure.needsPerson(
                        "some rows have a NULL id, and a walk in id order would miss them. Choose other id columns.");
            }
            Optional<List<String>> first = end(connection, ids, false);
            Optional<List<String>> last = first.isEmpty() ? first : end(connection, ids, true);
            boolean ranked = rank(connection, ids, registration) != null;
            return last.map(id -> new Bounds(ids.keyOrder(), first.orElseThrow(), id, ranked));
        });
    }

    private Optional<List<String>> end(Connection connection, IdRanges ids, boolean highest) throws SQLException {
        Sql.execute(connection, "savepoint brief; set local statement_timeout = '3s'");
        try {
            Optional<List<String>> id = ids.end(condition, highest);
            Sql.execute(connection, "rollback to brief");
            return id;
        } catch (SQLException error) {
            if (!SqlFailures.timedOut(error)) {
                throw error;
            }
            Sql.execute(connection, "rollback to brief");
            return ids.end("true", highest);
        }
    }

    /** The rows after a position, as many as fit in memory. Empty if the key no longer sorts as the bounds have it. */
    Optional<Chunk> next(Registration registration, Bounds bounds, Progress before) {
        while (true) {
            // A single row cannot be split, however large it is.
            ReplayCopy rows = new ReplayCopy(
                    registration, request.passedOver(pipeline), chunkRows == 1 ? Long.MAX_VALUE : MAX_BYTES);
            try {
                Optional<Chunk> chunk = primary.read(connection -> {
                    IdRanges ids = open(connection, registration);
                    String rank = bounds.ranked() ? rank(connection, ids, registration) : null;
                    return ids.keyOrder().equals(bounds.keyOrder())
                            ? Optional.of(new Chunk(read(connection, ids, bounds, before, rows, rank), rows))
                            : Optional.empty();
                });
                chunkRows = rows.bytes() < MAX_BYTES / 4 ? Math.min(2 * chunkRows, MAX_ROWS) : chunkRows;
                return chunk;
            } catch (ReplayCopy.TooLarge tooLarge) {
                chunkRows = Math.max(1, Math.min(tooLarge.rows, chunkRows) / 2);
            }
        }
    }

    private Progress read(
            Connection connection, IdRanges ids, Bounds bounds, Progress before, ReplayCopy rows, @Nullable String rank)
            throws SQLException {
        List<String> position = before.position();
        String comparison = position == null ? ">=" : ">";
        List<String> start = position == null ? bounds.first() : position;
        Optional<List<String>> fullChunkEnd = ids.after(ids.between(comparison, start, before.lastId()), chunkRows);
        List<String> end = fullChunkEnd.orElse(before.lastId());
        long count = 0;
        for (String range : ids.between(comparison, start, end)) {
            String wanted = range + " and " + condition;
            count += request.dryRun() ? ids.count(wanted) : rows.read(connection, ids.rows(wanted), rank);
        }
        return new Progress(
                before.lastId(),
                end,
                before.scanned() + (fullChunkEnd.isPresent() ? chunkRows : count),
                before.queued() + count);
    }

    /** Locks the table, and makes sure that the reads which follow see all its rows and no others. */
    private IdRanges open(Connection connection, Registration registration) throws SQLException {
        TableName table = pipeline.log().table();
        long oid = registration.sourceOid();
        // A table that merely inherits from the log is not published, so its rows are no events.
        String from = " from " + ("p".equals(kind(connection, table, oid)) ? "" : "only ") + table.sql();
        // This comes before any query, since a policy that is not meant for Relay may fail, as on a setting that it
        // lacks.
        Sql.execute(connection, "prepare relay_log as select" + from + "; deallocate relay_log");
        boolean underPolicies = policies.requireNothingHidden(connection);
        try {
            // With row security off, a policy on a table that the condition reads is an error.
            Sql.execute(
                    connection,
                    "set local row_security = " + underPolicies + "; select" + from + " where " + condition
                            + " limit 0");
            if (underPolicies) {
                policies.requireNothingHidden(connection);
            }
        } catch (SQLException error) {
            throw SqlFailures.mistakeIn(
                    "reading " + table,
                    error,
                    "Correct --where, or the source's where: each is a condition on the table's columns, as they are named now.");
        }
        // Another table may have taken the name while this waited for its lock.
        kind(connection, table, oid);
        TableSchema schema = registration.logFormat(pipeline).schema();
        return new IdRanges(connection, table, oid, from, positions(schema, schema.idColumns()));
    }

    private @Nullable String rank(Connection connection, IdRanges ids, Registration registration) throws SQLException {
        TableSchema schema = registration.logFormat(pipeline).schema();
        return endsOnNewest
                ? RowRank.sql(connection, registration.sourceOid(), ids.from(), schema)
                        .orElse(null)
                : null;
    }

    private static List<Integer> positions(TableSchema schema, List<Integer> columns) {
        return columns.stream()
                .map(column -> schema.columns().get(column).position())
                .toList();
    }

    /** The table's {@code relkind}. Throws unless the name still belongs to the table that was set up. */
    private @Nullable String kind(Connection connection, TableName table, long oid) throws SQLException {
        return Sql.rows(
                        connection,
                        "select relkind from pg_class where oid = %d and oid = to_regclass(%s)"
                                .formatted(oid, Sql.literal(table.sql())))
                .stream()
                .findAny()
                .orElseThrow(() -> Failure.needsPerson(table + " is not the table that was set up. If that was renamed,"
                        + " give it its name back. Otherwise run: relay recover " + pipeline.name()))
                .get(0);
    }
}
