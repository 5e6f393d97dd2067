package dev.relay.source.tables;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.config.Mask;
import dev.relay.config.MaskKey;
import dev.relay.event.Column;
import dev.relay.event.TableSchema;
import dev.relay.source.slot.Tuple;
import dev.relay.source.tables.Rules.Treatment;
import java.util.Comparator;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Drops and masks a row's columns. Every row of a table with rules passes through one before anything is made of it. */
final class Projection implements UnaryOperator<Tuple> {
    private final int[] sources;
    private final List<Column> columns;
    private final @Nullable MaskKey maskKey;

    /** From tuples that start with the given columns, to those of the {@link #schema}. */
    Projection(List<String> given, TableSchema projected, @Nullable MaskKey maskKey) {
        this.columns = projected.columns();
        this.sources =
                columns.stream().map(Column::name).mapToInt(given::indexOf).toArray();
        this.maskKey = maskKey;
    }

    /** Capture computes the generated columns of such a table, since delivery lacks the hidden values that it would need. */
    static TableSchema schema(TableSchema table, Rules rules) {
        return table.withColumns(table.columns().stream()
                .filter(column -> rules.of(column.name()) != Treatment.EXCLUDE)
                .sorted(Comparator.comparing(Column::generated))
                .map(column -> Column.of(column.name(), column.position(), column.type(), false)
                        .withNotNull(column.notNull())
                        .withDefault(column.defaultSql())
                        .withMask(rules.maskOf(column.name()))
                        .published())
                .toList());
    }

    @Override
    public Tuple apply(Tuple row) {
        Tuple.Builder projected = new Tuple.Builder(sources.length);
        for (int index = 0; index < sources.length; index++) {
            int source = sources[index];
            Mask mask = columns.get(index).mask();
            if (source >= row.columns()) {
                projected.addUnchanged();
            } else if (mask == Mask.REDACT && row.isUnchanged(source)) {
                // Only a large value is left out, so it is not NULL.
                projected.add(Mask.REDACTED.getBytes(UTF_8));
            } else if (mask == null || row.isNull(source)) {
                projected.copy(row, source);
            } else {
                projected.add(mask.apply(row.bytes(source), maskKey));
            }
        }
        return projected.build();
    }
}
