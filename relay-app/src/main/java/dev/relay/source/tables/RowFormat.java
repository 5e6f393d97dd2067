package dev.relay.source.tables;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Column;
import dev.relay.event.JsonRow;
import dev.relay.event.NullCheck;
import dev.relay.event.Row;
import dev.relay.event.TableSchema;
import dev.relay.postgres.JsonBuffer;
import dev.relay.source.slot.Message;
import dev.relay.source.slot.Tuple;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the tuples of one table, under one schema, into changes. */
final class RowFormat {
    /** What the stream sends of a row as it was before a change. */
    enum OldRow {
        KEY,
        WHOLE,
        /** Only some partitions send it whole. The others' keys are padded with NULLs that look like values. */
        KEY_OR_WHOLE
    }

    private static final Pattern ZEROS_OF_A_FRACTION = Pattern.compile("(?:(\\.\\d*[1-9])|\\.)0+(?!\\d)");

    private final TableSchema schema;
    private final TableSchema stored;
    private final NullCheck nulls;
    private final List<Column> sent;
    private final List<byte[]> labels;
    private final int[] all;
    private final int[] key;
    private final int[] arraysOfKey;

    /** Partitions may have their columns in different orders. */
    private final int[] byName;

    RowFormat(TableSchema schema, ToLongFunction<TableSchema> versions) {
        this(
                schema,
                versions,
                schema.columns().stream().filter(column -> !column.generated()).toList());
    }

    /** For tuples that have these columns. */
    RowFormat(TableSchema schema, ToLongFunction<TableSchema> versions, List<Column> sent) {
        this.schema = schema;
        this.stored = schema.stored(schema.table(), versions.applyAsLong(schema));
        this.nulls =
                new NullCheck(stored, sent, relaxed -> relaxed.stored(schema.table(), versions.applyAsLong(relaxed)));
        this.sent = sent;
        this.labels =
                sent.stream().map(column -> JsonBuffer.label(column.name())).toList();
        this.all = IntStream.range(0, sent.size()).toArray();
        List<String> names = sent.stream().map(Column::name).toList();
        this.byName = sent.stream()
                .filter(column -> !column.generated())
                .map(Column::name)
                .sorted()
                .mapToInt(names::indexOf)
                .toArray();
        this.key = schema.keyless()
                ? new int[0]
                : schema.key().stream().mapToInt(names::indexOf).toArray();
        this.arraysOfKey = Arrays.stream(key)
                .filter(column -> column >= 0 && sent.get(column).type().element() != null)
                .toArray();
    }

    TableSchema schema() {
        return schema;
    }

    /** The columns that its tuples have. */
    List<Column> sent() {
        return sent;
    }

    /** Where the key's columns are in its tuples. */
    IntStream keyColumns() {
        return Arrays.stream(key);
    }

    /** The text of the arrays in a row's key, which says more than their JSON. Null if the key has none. */
    @Nullable
    String exactKey(@Nullable Tuple row) {
        return row == null || arraysOfKey.length == 0
                ? null
                : Arrays.stream(arraysOfKey).mapToObj(row::text).toList().toString();
    }

    ChangeEvent whole(ChangeEvent.Op op, Tuple row, ChangeEvent.Commit commit) {
        return ChangeEvent.of(op, nulls.schemaOf(row::isNull), key(row), null, row(row, all), commit);
    }

    ChangeEvent removal(String removed, ChangeEvent.Commit commit) {
        return ChangeEvent.removal(stored, removed, commit);
    }

    /** An update of the key is a delete and a create. In a keyless table, every update is. The new row has been filled from the old. */
    void translate(Message.Row row, OldRow oldRow, ChangeEvent.Commit commit, Consumer<ChangeEvent> changes) {
        Tuple before = row.before();
        Tuple after = row.after();
        if (before == null) {
            changes.accept(withoutOldRow(row.op(), key(requireNonNull(after)), after, commit));
            return;
        }
        String oldKey = key(before);
        Row old = row(before, oldRow == OldRow.KEY ? key : oldRow == OldRow.WHOLE ? all : notNull(before, all));
        IntPredicate wasNull = column -> oldRow == OldRow.WHOLE && before.isNull(column);
        ChangeEvent delete = ChangeEvent.of(ChangeEvent.Op.DELETE, nulls.schemaOf(wasNull), oldKey, old, null, commit);
        if (after == null) {
            changes.accept(delete);
            return;
        }

        String newKey = key(after);
        if (newKey.equals(oldKey) && !schema.keyless()) {
            TableSchema schema = nulls.schemaOf(wasNull.or(after::isNull));
            changes.accept(
                    written(ChangeEvent.Op.UPDATE, schema, newKey, oldRow == OldRow.KEY ? null : old, after, commit));
            return;
        }
        delete = delete.withCounterpart(new ChangeEvent.Counterpart(newKey, null));
        ChangeEvent create = withoutOldRow(ChangeEvent.Op.CREATE, newKey, after, commit)
                .withCounterpart(new ChangeEvent.Counterpart(oldKey, schema.keyless() ? old : null));
        if (create.isWhole()) {
            changes.accept(delete);
            changes.accept(create);
        } else {
            boolean respelled = withoutScale(newKey).equals(withoutScale(oldKey));
            changes.accept(create.withUnchanged(create.unchanged(), oldKey));
            changes.accept(delete.withUnchanged(List.of(), respelled ? newKey : null));
        }
    }

    /** Is the same for 1, 1.0 and 1.00, which a sink may take for one key. */
    private static String withoutScale(String key) {
        return ZEROS_OF_A_FRACTION.matcher(key).replaceAll("$1");
    }

    private ChangeEvent withoutOldRow(ChangeEvent.Op op, String rowKey, Tuple after, ChangeEvent.Commit commit) {
        return written(op, nulls.schemaOf(after::isNull), rowKey, null, after, commit);
    }

    private ChangeEvent written(
            ChangeEvent.Op op,
            TableSchema schema,
            String rowKey,
            @Nullable Row before,
            Tuple after,
            ChangeEvent.Commit commit) {
        return ChangeEvent.of(op, schema, rowKey, before, row(after, all), commit)
                .withUnchanged(unchanged(after), null);
    }

    private Row row(Tuple tuple, int[] columns) {
        Map<String, String> texts = Map.of();
        for (int column : columns) {
            if (tuple.losesAsJson(column, sent.get(column).type())) {
                texts = texts.isEmpty() ? new HashMap<>() : texts;
                texts.put(sent.get(column).name(), requireNonNull(tuple.text(column)));
            }
        }
        return new JsonRow(stored, json(tuple, columns), texts);
    }

    private List<String> unchanged(Tuple row) {
        List<String> names = List.of();
        for (int column : all) {
            if (row.isUnchanged(column)) {
                names = Stream.concat(names.stream(), Stream.of(sent.get(column).name()))
                        .toList();
            }
        }
        return names;
    }

    /** For a keyless table, a hash that {@link EqualRows} makes a key of. NULLs are left out, so that a new column changes none. */
    private String key(Tuple row) {
        if (!schema.keyless()) {
            return new String(json(row, key), UTF_8);
        }
        return UUID.nameUUIDFromBytes(json(row, notNull(row, byName))).toString();
    }

    private static int[] notNull(Tuple row, int[] columns) {
        return Arrays.stream(columns).filter(column -> !row.isNull(column)).toArray();
    }

    private byte[] json(Tuple row, int[] columns) {
        JsonBuffer out = new JsonBuffer(columns.length < all.length ? 64 : row.size() + 24 * columns.length);
        out.append('{');
        for (int column : columns) {
            if (!row.isUnchanged(column)) {
                out.appendLabel(labels.get(column));
                row.writeJson(column, sent.get(column).type(), out);
            }
        }
        out.append('}');
        return out.toBytes();
    }
}
