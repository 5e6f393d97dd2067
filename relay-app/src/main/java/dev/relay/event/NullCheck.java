package dev.relay.event;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Gives each row a schema that admits its NULLs. Replication does not say which columns were NOT NULL when a row was
 * written, and the catalog only says which are now. Thread-safe.
 */
public final class NullCheck {
    private final TableSchema schema;
    private final List<Column> sent;
    private final int[] required;
    private final UnaryOperator<TableSchema> store;
    private final Map<Set<String>, TableSchema> relaxed = new ConcurrentHashMap<>();

    /**
     * @param sent the columns that rows have, in their order
     * @param store gives a new schema its version
     */
    public NullCheck(TableSchema schema, List<Column> sent, UnaryOperator<TableSchema> store) {
        this.schema = schema;
        this.sent = sent;
        this.store = store;
        this.required = IntStream.range(0, sent.size())
                .filter(index -> sent.get(index).notNull())
                .filter(index ->
                        !sent.get(index).generated() && !sent.get(index).withheld())
                .toArray();
    }

    public TableSchema schemaOf(IntPredicate isNull) {
        for (int column : required) {
            if (isNull.test(column)) {
                Set<String> names = Arrays.stream(required)
                        .filter(isNull)
                        .mapToObj(index -> sent.get(index).name())
                        .collect(Collectors.toSet());
                return relaxed.computeIfAbsent(names, this::withNullable);
            }
        }
        return schema;
    }

    private TableSchema withNullable(Set<String> names) {
        return store.apply(schema.withColumns(schema.columns().stream()
                .map(column -> names.contains(column.name()) ? column.withNotNull(false) : column)
                .toList()));
    }
}
