package dev.relay.source.tables;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.relay.event.Change;
import dev.relay.event.Column;
import dev.relay.postgres.JsonFields;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.source.slot.Tuple;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** Reads a table's rows as the stream would send them. COPY hands over a row at a time, so memory does not depend on their size. */
final class TableReader {
    private static final int CHUNK_ROWS = 10_000;
    private static final int CHUNK_BYTES = 4 << 20;

    private final Connection source;
    private final SourceTable table;
    private final RowFormat format;
    private final String key;

    TableReader(Connection source, SourceTable table, RowFormat format) {
        this.source = source;
        this.table = table;
        this.format = format;
        this.key = Sql.identifiers(table.key());
    }

    /** The rows that follow a position, in key order: one chunk, or all of a keyless table. Returns the next position, or null at the end. */
    @Nullable
    String chunk(@Nullable String condition, @Nullable String position, Consumer<Tuple> rows) throws SQLException {
        String where = condition == null ? "true" : Sql.enclose(condition);
        if (table.key().isEmpty()) {
            select(where, rows);
            return null;
        }
        List<Tuple> last = new ArrayList<>();
        long count = select(
                where + (position == null ? "" : " and (%s) > (%s)".formatted(key, position)) + " order by " + key
                        + " limit " + CHUNK_ROWS,
                row -> {
                    last.clear();
                    last.add(row);
                    rows.accept(row);
                });
        return count < CHUNK_ROWS
                ? null
                : format.keyValues(last.get(0)).stream().map(Sql::literal).collect(joining(", "));
    }

    /** Every row, some at a time, with the key that capture gives it. */
    void scan(Consumer<List<Change>> chunks) throws SQLException {
        Chunks chunker = new Chunks(chunks);
        if (table.key().isEmpty()) {
            // In this order equal rows are neighbours.
            select("true order by (" + table.name().sql() + ".*)::text collate \"C\"", chunker::addNumbered);
        } else {
            for (String position = chunk(null, null, chunker::add); position != null; ) {
                position = chunk(null, position, chunker::add);
            }
        }
        chunker.flush();
    }

    /** The rows that have these keys. */
    void byKeys(Collection<String> keys, Consumer<Change> rows) throws SQLException {
        Set<String> wanted = Set.copyOf(keys);
        if (table.key().isEmpty()) {
            scan(chunk ->
                    chunk.stream().filter(row -> wanted.contains(row.key())).forEach(rows));
        } else {
            byValues(
                    wanted.stream().filter(this::hasKeyColumns).toList(),
                    row -> Optional.of(format.whole(Change.Op.READ, row, Change.Commit.NONE))
                            .filter(change -> wanted.contains(change.key()))
                            .ifPresent(rows));
        }
    }

    private boolean hasKeyColumns(String json) {
        return table.key().stream()
                .allMatch(column -> JsonFields.text(json.getBytes(UTF_8), column) != null
                        || format.layout().column(column).orElseThrow().type().kind() == PgType.Kind.JSON);
    }

    /** Halves the keys until it has those that are no values of the key's types. */
    private void byValues(List<String> keys, Consumer<Tuple> rows) throws SQLException {
        if (keys.isEmpty()) {
            return;
        }
        List<Column> columns = table.key().stream()
                .map(name -> format.layout().column(name).orElseThrow())
                .toList();
        String values = keys.stream()
                .map(json ->
                        columns.stream().map(column -> literal(json, column)).collect(joining(", ", "(", ")")))
                .collect(joining(", "));
        Savepoint before = source.setSavepoint();
        try {
            select("(%s) in (values %s)".formatted(key, values), rows);
            source.releaseSavepoint(before);
        } catch (SQLException error) {
            if (!SqlFailures.causedByData(error)) {
                throw error;
            }
            source.rollback(before);
            if (keys.size() > 1) {
                byValues(keys.subList(0, keys.size() / 2), rows);
                byValues(keys.subList(keys.size() / 2, keys.size()), rows);
            }
        }
    }

    private static String literal(String key, Column column) {
        String type = column.type().name();
        if (column.type().kind() == PgType.Kind.JSON) {
            return "(%s::jsonb -> %s)".formatted(Sql.literal(key), Sql.literal(column.name()));
        }
        if (column.type().element() != null) {
            return "(select %1$s from jsonb_to_record(%2$s) given (%1$s %3$s))"
                    .formatted(Sql.identifier(column.name()), Sql.literal(key), type);
        }
        String text = requireNonNull(JsonFields.text(key.getBytes(UTF_8), column.name()));
        return Sql.literal(text.replace("\0", "")) + "::" + type;
    }

    private long select(String where, Consumer<Tuple> rows) throws SQLException {
        List<Column> columns = format.sent();
        CopyOut copy = source.unwrap(PGConnection.class)
                .getCopyAPI()
                .copyOut("copy (select %s from %s where %s) to stdout"
                        .formatted(
                                Sql.identifiers(
                                        columns.stream().map(Column::name).toList()),
                                table.from(),
                                where));
        long count = 0;
        for (byte[] line = copy.readFromCopy(); line != null; line = copy.readFromCopy()) {
            rows.accept(Tuple.ofCopy(line, columns.size()));
            count++;
        }
        return count;
    }

    private final class Chunks {
        private final Consumer<List<Change>> receiver;

        private List<Change> rows = new ArrayList<>();
        private long bytes;
        private String lastHash = "";
        private long equal;

        Chunks(Consumer<List<Change>> receiver) {
            this.receiver = receiver;
        }

        void add(Tuple row) {
            add(format.whole(Change.Op.READ, row, Change.Commit.NONE), row.size());
        }

        void addNumbered(Tuple row) {
            Change change = format.whole(Change.Op.READ, row, Change.Commit.NONE);
            equal = change.key().equals(lastHash) ? equal + 1 : 1;
            lastHash = change.key();
            add(change.withKey(EqualRows.key(lastHash, equal)), row.size());
        }

        private void add(Change change, int size) {
            rows.add(change);
            bytes += size;
            if (rows.size() >= CHUNK_ROWS || bytes > CHUNK_BYTES) {
                flush();
            }
        }

        void flush() {
            if (!rows.isEmpty()) {
                receiver.accept(rows);
            }
            rows = new ArrayList<>();
            bytes = 0;
        }
    }
}
