package dev.relay.source.tables;

import static java.util.Objects.requireNonNull;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Column;
import dev.relay.postgres.Database;
import dev.relay.postgres.KeyOrder;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.Tuple;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/**
 * Walks a table's rows as the stream would send them, a chunk at a time. A chunk is small enough to keep in memory and
 * is read in a transaction of its own, so no lock is held between two. One thread.
 */
final class TableReader {
    private static final int FIRST_CHUNK_ROWS = 1_000;
    private static final int CHUNK_ROWS = 10_000;
    private static final int CHUNK_BYTES = 8 << 20;

    /** A statement locks every partition that it might read, so a table with more is read a partition at a time. */
    private static final int FEW_PARTITIONS = 32;

    /** Each key may be in another partition. */
    private static final int KEYS_AMONG_MANY_PARTITIONS = 250;

    private static final Pattern ONE_PARTITION = Pattern.compile("tableoid = (\\d+)");

    /** A keyless table is walked by its rows' addresses. Only a scan of their range returns those in order. */
    private static final String BY_ADDRESS = """
            set local enable_seqscan = off; set local enable_indexscan = off; set local enable_bitmapscan = off;
            set local max_parallel_workers_per_gather = 0""";

    /** Rows, and where the walk goes on. That is null at its end. */
    record Chunk(List<SourceChange> rows, @Nullable ScanPosition next) {}

    /** The table is not the one that the transaction's snapshot saw. After a rewrite it would look empty. */
    static final class TableChanged extends SQLException {
        private static final long serialVersionUID = 1;

        TableChanged(TableName table) {
            super(table + " was changed while it was being read", "55P03");
        }
    }

    /** What a statement reads: a FROM item, under the table's name, and a condition that picks one partition of it. */
    private record Part(String from, String where) {}

    private final SourceTable table;
    private final RowFormat format;
    private final UnaryOperator<Tuple> masks;
    private final SourceEncoding encoding;
    private final ChangeEvent.Commit moment;
    private final NavigableSet<Long> partitions;
    private @Nullable KeyOrder order;
    private int limit = FIRST_CHUNK_ROWS;

    TableReader(
            SourceTable table,
            RowFormat format,
            UnaryOperator<Tuple> masks,
            SourceEncoding encoding,
            ChangeEvent.Commit moment) {
        this.table = table;
        this.format = format;
        this.masks = masks;
        this.encoding = encoding;
        this.moment = moment;
        this.partitions = new TreeSet<>(table.partitions().keySet());
    }

    /** The condition under which a walk reads no other partition. */
    static String rowsOf(long partition) {
        return "tableoid = " + partition;
    }

    /** How a walk reads a chunk: in a transaction that ends with the read. */
    interface Transactions {
        <T> T read(Database.Work<T> work) throws SQLException;
    }

    /** Gives all the rows, a chunk at a time. */
    void readAll(Transactions transactions, Consumer<List<SourceChange>> chunks) throws SQLException {
        walk(transactions, null, null, chunks);
    }

    /** Gives the rows that have these keys, or equal ones. They are read through the parent, which knows their partitions. */
    void readKeys(Transactions transactions, Collection<String> keys, Consumer<List<SourceChange>> chunks)
            throws SQLException {
        if (table.hasHashedKey()) {
            // A hash does not lead back to its key, so only a scan finds the rows.
            Set<String> wanted = Set.copyOf(keys);
            readAll(
                    transactions,
                    chunk -> chunks.accept(chunk.stream()
                            .filter(row -> wanted.contains(row.change().key()))
                            .toList()));
            return;
        }
        List<String> all = List.copyOf(keys);
        int step = partitions.size() > FEW_PARTITIONS ? KEYS_AMONG_MANY_PARTITIONS : CHUNK_ROWS;
        for (int from = 0; from < all.size(); from += step) {
            List<String> some = all.subList(from, Math.min(all.size(), from + step));
            String condition = transactions.read(
                    source -> new KeyCondition(source, format.schema(), order(source), table).of(some));
            walk(transactions, condition, new ScanPosition(0, List.of()), chunks);
        }
    }

    private void walk(
            Transactions transactions,
            @Nullable String condition,
            @Nullable ScanPosition start,
            Consumer<List<SourceChange>> chunks)
            throws SQLException {
        ScanPosition position = start;
        do {
            ScanPosition from = position;
            Chunk chunk = transactions.read(source -> read(source, condition, from));
            chunks.accept(chunk.rows());
            position = chunk.next();
        } while (position != null);
    }

    private KeyOrder order(Connection source) throws SQLException {
        if (order == null) {
            order = KeyOrder.of(source, table.name(), table.key().isEmpty() ? List.of("ctid") : table.key());
        }
        return order;
    }

    /** The rows that follow a position, which is null at first. A keyless table's walk is only whole under one snapshot. */
    Chunk read(Connection source, @Nullable String condition, @Nullable ScanPosition position) throws SQLException {
        // A policy that has appeared since the table was described must be an error, and not hide rows.
        Sql.execute(source, "set local row_security = off");
        Matcher only = ONE_PARTITION.matcher(Objects.toString(condition, ""));
        boolean onePartition = table.partitioned() && only.matches();
        ScanPosition from = position != null
                ? position
                : new ScanPosition(onePartition ? Long.parseLong(only.group(1)) : firstPart(), List.of());
        Optional<Part> part = part(source, from.partition());
        ScanPosition nextPart = onePartition ? null : after(from);
        if (part.isEmpty()) {
            return new Chunk(List.of(), nextPart);
        }
        String wanted = table.condition() + (condition == null ? "" : " and " + Sql.enclose(condition));
        Chunk chunk = read(source, part.get(), wanted, from);
        SnapshotCheck.requireUnchanged(source, table);
        return chunk.next() != null ? chunk : new Chunk(chunk.rows(), nextPart);
    }

    private long firstPart() {
        return partitions.size() > (table.key().isEmpty() ? 0 : FEW_PARTITIONS) ? partitions.first() : 0;
    }

    private @Nullable ScanPosition after(ScanPosition finished) {
        Long next = finished.partition() == 0 ? null : partitions.higher(finished.partition());
        return next == null ? null : new ScanPosition(next, List.of());
    }

    /** Empty if the partition has left the table. */
    private Optional<Part> part(Connection source, long partition) throws SQLException {
        String whole = table.fromItem();
        if (partition == 0) {
            return Optional.of(new Part(whole, "true"));
        }
        // Rights are often granted on the parent alone. Without the partition's bounds, the planner would read all the
        // others.
        return Sql.rows(source, """
                        select own::text, has_table_privilege(own, 'select') and not row_security_active(own)
                                          and has_schema_privilege((pg_identify_object('pg_class'::regclass, own, 0)).schema::regnamespace, 'usage'),
                               concat_ws(' and ', 'tableoid = %1$d', '(' || pg_get_partition_constraintdef(own) || ')')
                        from (select %1$d::oid::regclass) one (own) where pg_partition_root(own) = %2$d::oid
                        """.formatted(partition, table.oid())).stream()
                .findAny()
                .map(row -> "t".equals(row.get(1))
                        ? new Part(
                                row.get(0) + " as "
                                        + Sql.identifier(table.name().name()),
                                "true")
                        : new Part(whole, requireNonNull(row.get(2))));
    }

    private Chunk read(Connection source, Part part, String condition, ScanPosition from) throws SQLException {
        KeyOrder key = order(source);
        boolean keyless = table.key().isEmpty();
        List<String> last = keyless && from.key().isEmpty() ? List.of("'(0,0)'") : from.key();
        List<String> columns =
                new ArrayList<>(format.sent().stream().map(Column::name).toList());
        if (keyless) {
            Sql.execute(source, BY_ADDRESS);
            columns.add("ctid");
        }
        Rows rows = new Rows(columns.size());
        for (String range : last.isEmpty() ? List.of("true") : key.ranges(">", key.typed(last))) {
            if (!rows.isFull()) {
                rows.copy(
                        source,
                        "select %s from %s where %s and %s and %s %s limit %d"
                                .formatted(
                                        Sql.identifiers(columns),
                                        part.from(),
                                        part.where(),
                                        condition,
                                        range,
                                        keyless ? "" : "order by " + key.ascending(),
                                        limit - rows.changes.size()));
            }
        }
        Tuple end = rows.isFull() ? requireNonNull(rows.last) : null;
        if (end == null) {
            return new Chunk(rows.changes, null);
        }
        limit = (int) Math.max(1, Math.min(CHUNK_ROWS, CHUNK_BYTES * 3L / 4 * rows.changes.size() / rows.bytes));
        IntStream keyColumns = keyless ? IntStream.of(columns.size() - 1) : format.keyColumns();
        Stream<String> lastKey = keyColumns.mapToObj(column -> encoding.literal(end.bytes(column)));
        return new Chunk(rows.changes, new ScanPosition(from.partition(), lastKey.toList()));
    }

    /** One chunk's rows. COPY hands over a row at a time, so those that do not fit are never kept. */
    private final class Rows {
        private final int columns;
        private final List<SourceChange> changes = new ArrayList<>();
        private long bytes;
        private @Nullable Tuple last;

        Rows(int columns) {
            this.columns = columns;
        }

        boolean isFull() {
            return changes.size() >= limit || bytes > CHUNK_BYTES;
        }

        void copy(Connection source, String query) throws SQLException {
            CopyOut copy = source.unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyOut("copy (%s) to stdout (encoding %s)".formatted(query, Sql.literal(encoding.sent())));
            for (byte[] line = copy.readFromCopy(); line != null; line = copy.readFromCopy()) {
                if (!isFull()) {
                    Tuple row = Tuple.ofCopy(line, columns);
                    Tuple sent = masks.apply(encoding.toUtf8(row));
                    changes.add(new SourceChange(
                            format.whole(ChangeEvent.Op.READ, sent, moment),
                            encoding.isRaw() ? encoding.rejection(masks.apply(row), format.sent()) : null,
                            format.exactKey(sent)));
                    bytes += line.length + 16L * columns;
                    last = row;
                }
            }
        }
    }
}
