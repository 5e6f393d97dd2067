package dev.relay.staging;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.relay.config.LogSource;
import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.config.SourceConfig;
import dev.relay.event.ChangeEvent;
import dev.relay.event.ChangeFormat;
import dev.relay.event.Column;
import dev.relay.event.EventStream;
import dev.relay.event.PendingEvent;
import dev.relay.event.QueueFormat;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.PgText;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.staging.EventCopy.Fetched;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads staged rows as one sink's events, from the queue or from dead letters: which lanes, and how many. */
public final class EventSelect {
    /** Whatever the statistics say of a table that swings between empty and huge, its index is the way to read it. */
    public static final String PLANNER_SETTINGS =
            "set enable_seqscan = off; set enable_bitmapscan = off; set enable_sort = off; set max_parallel_workers_per_gather = 0;";

    static final String WHERE_FAILS = "the sink's where fails on this row: ";

    /** The SQLSTATE of {@code relay.require_visible}. The page is then empty but full, so it is read again. */
    private static final String REWRITTEN = "40001";

    /** How much one read may return. It returns at least one row, whatever its size. */
    public record Limit(int rows, long bytes) {}

    /** Events in queue order. If {@code full}, more may be waiting behind them. */
    public record Page(List<PendingEvent> events, boolean full) {}

    private final Database staging;
    private final SinkConfig sink;
    private final QueueFormat format;
    private final SourceConfig source;
    private final String alias;

    private final String named;
    private final EventCopy copy;
    private final String wanted;
    private int fittingRows = 500;
    /** The bytes that those rows fit, once a read has shown their size. */
    private long fittedBytes;

    public EventSelect(Database staging, Pipeline pipeline, SinkConfig sink, QueueFormat format) {
        this.staging = staging;
        this.sink = sink;
        this.format = format;
        this.source = pipeline.source();
        this.alias = pipeline.source() instanceof LogSource log
                ? Sql.identifier(log.table().name())
                : "change";

        this.named = format.columns().stream()
                .flatMap(column ->
                        column.names().stream().map(name -> underAnyName(column) + " as " + Sql.identifier(name)))
                .collect(joining(", "));
        this.copy = new EventCopy(format);
        this.wanted = wanted(filter());
    }

    private static String underAnyName(Column column) {
        return column.formerNames().isEmpty()
                ? Sql.identifier(column.name())
                : "coalesce(" + Sql.identifiers(column.names()) + ")";
    }

    /** SQL that is true of the rows of {@link #underEveryName} that the sink's filter takes. */
    String filter() {
        boolean appliedLater = format instanceof ChangeFormat && ChangeFilter.isNeededFor(sink);
        return filter(appliedLater ? null : sink.where());
    }

    private String filter(@Nullable String where) {
        String taken = where == null ? "true" : Sql.enclose(where);
        return format instanceof ChangeFormat && !sink.takesIndexes()
                ? "(op <> '" + ChangeEvent.Op.INDEXES.letter() + "' and " + taken + ")"
                : taken;
    }

    private String wanted(String filter) {
        return "case when %s = any (relay_done) then false when %s then true else false end"
                .formatted(Sql.literal(sink.name()), filter);
    }

    /** Tries the sink's filter on a row of the queue's types. The queue need not exist. */
    public void check(Findings findings) {
        // A generated column is staged as NULL, and a filter on it would drop every event.
        String row = format.columns().stream()
                .filter(column -> !column.generated())
                .flatMap(column -> column.names().stream()
                        .map(name -> "null::" + column.stagedAs() + " as " + Sql.identifier(name)))
                .collect(joining(", "));
        String sql =
                "select from (select 0::int8 as relay_seq, now() as relay_at, true as relay_replay, %s offset 0) %s where %s limit 0"
                        .formatted(row, alias, filter(sink.where()));
        findings.check(() -> staging.jdbc(connection -> {
            try {
                return Sql.rows(connection, sql);
            } catch (SQLException error) {
                throw SqlFailures.mistakeIn("sink " + sink.name() + ": where", error, whatAFilterSees());
            }
        }));
    }

    private String whatAFilterSees() {
        if (!source.isMirror()) {
            return "It is SQL on the staged row, which has no generated columns, and where all but integers, numerics, UUIDs and booleans are text: cast as needed.";
        }
        return "A mirror's sink tests the change, and not the table's columns: op, schema_name, table_name"
                + (source.hasColumns()
                        ? ", key, before and after. Write a column as after::jsonb ->> 'name'."
                        : " and key.");
    }

    public EventStream stream() {
        return format.stream();
    }

    QueueFormat queueFormat() {
        return format;
    }

    /** SQL that is true of the rows in the given lanes. */
    String inLanes(long lanes) {
        return lanes == -1 ? "true" : "(1::int8 << %s) & '%d'::int8 <> 0".formatted(lane(), lanes);
    }

    /** SQL that is true of the rows after their lanes' checkpoints. */
    String after(long[] checkpoints) {
        return "relay_seq > (array%s)[1 + %s]".formatted(Arrays.toString(checkpoints), lane());
    }

    /** A sink that takes one writer has all rows in its first lane. */
    String lane() {
        String key = format.keyColumns().stream()
                .map(format.columns()::get)
                .map(this::laneText)
                .collect(joining(", "));
        return sink.oneWriter() ? "0" : "(hashtext(concat_ws(',', %s)) & %d)".formatted(key, Lease.LANES - 1);
    }

    /** Is the same for all spellings of one key. */
    private String laneText(Column column) {
        PgType type = column.type();
        String name = Sql.identifier(column.name());
        if (format instanceof ChangeFormat || type.kind() == PgType.Kind.NUMERIC || type.kind() == PgType.Kind.FLOAT) {
            // To a sink 1, 1.0 and 1.00 may be one key, and so may 0 and -0.
            return "translate(%s::text, '-.0', '')".formatted(name);
        }
        // A replay and the primary may spell one moment, or one string of bytes, differently.
        return name + (PgText.dependsOnSettings(type) && type.element() == null ? "::" + type.name() : "") + "::text";
    }

    /** A FROM item that shows the queue's columns as the sinks' filters know them, and some others of its source. */
    String underEveryName(String source, List<String> others) {
        String own =
                Stream.concat(QueueTable.OWN_COLUMNS.stream(), others.stream()).collect(joining(", "));
        return "(select %s, %s from %s) %s".formatted(own, named, source, alias);
    }

    /** The first rows that meet a condition. The source is a FROM item with the queue's columns. */
    public Page read(String source, String condition, Limit limit) {
        String from = " from " + underEveryName(source, List.of()) + " where ";
        int rows = Math.min(
                limit.rows(),
                limit.bytes() < fittedBytes
                        ? (int) Math.max(1, fittingRows * limit.bytes() / fittedBytes)
                        : fittingRows);
        List<Fetched> fetched = new ArrayList<>();
        boolean full = staging.jdbc(connection -> {
            fetched.clear();
            try {
                boolean overflowed =
                        copy.copy(connection, wanted, from + condition, new Limit(rows, limit.bytes()), fetched);
                learnSize(fetched, limit.bytes(), overflowed);
                return overflowed || fetched.size() == rows;
            } catch (SQLException error) {
                if (REWRITTEN.equals(error.getSQLState())) {
                    return true;
                }
                SqlFailures.rethrowUnlessData(error);
                // The sink's filter has failed on the row after these. It is dealt with when it comes first.
                if (fetched.isEmpty()) {
                    copy.copy(connection, wanted("true"), from + condition, new Limit(1, 0), fetched);
                    if (!fetched.isEmpty()) {
                        fetched.set(0, filteredAlone(connection, from, fetched.get(0)));
                    }
                }
                return true;
            }
        });
        // Decoding may need a connection of its own, so it comes after this one has been given back.
        return new Page(fetched.stream().map(this::decode).toList(), full);
    }

    private PendingEvent decode(Fetched fetched) {
        PendingEvent event =
                new PendingEvent(format.decode(fetched.row()), fetched.row().data().length);
        if (!fetched.wanted()) {
            event.drop();
        }
        if (fetched.rejection() != null) {
            event.reject(fetched.rejection());
        }
        return event;
    }

    private Fetched filteredAlone(Connection connection, String from, Fetched first) throws SQLException {
        try {
            boolean taken = Sql.rows(
                            connection,
                            "select " + filter() + from + "relay_seq = "
                                    + first.row().seq())
                    .contains(List.of("t"));
            return new Fetched(first.row(), first.wanted() && taken, first.rejection());
        } catch (SQLException error) {
            SqlFailures.rethrowUnlessData(error);
            return new Fetched(
                    first.row(),
                    first.wanted(),
                    requireNonNullElse(first.rejection(), WHERE_FAILS + SqlFailures.serverMessage(error)));
        }
    }

    /** Rows that overflow are sent for nothing, so the next read asks for what fits, and grows by steps. */
    private void learnSize(List<Fetched> events, long budget, boolean overflowed) {
        long bytes = events.stream().mapToLong(each -> each.row().data().length).sum();
        if (bytes > 0) {
            long fitting = overflowed ? events.size() : budget * 9 / 10 * events.size() / bytes;
            fittingRows = (int) Math.max(1, Math.min(fitting, Math.max(fittingRows, 4L * events.size())));
            fittedBytes = budget;
        }
    }
}
