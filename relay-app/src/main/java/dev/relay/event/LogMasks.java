package dev.relay.event;

import dev.relay.config.LogSource;
import dev.relay.config.Mask;
import dev.relay.failure.Failure;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Puts a log's {@code mask} on its columns. A column keeps its mask when it is renamed. */
public final class LogMasks {
    private LogMasks() {}

    /** Where a column has a mask already, the one that tells less stays. */
    public static List<Column> applied(List<Column> columns, Map<String, Mask> masks) {
        List<Column> masked = new ArrayList<>(columns);
        masks.forEach((name, mask) -> Column.find(columns, name)
                .filter(index -> masked.get(index).mask() != Mask.REDACT)
                .ifPresent(index -> masked.set(index, masked.get(index).withMask(mask))));
        return masked;
    }

    /** A generated value bypasses the row that is masked, so such a column is withheld, and setup refuses to mask it. */
    static List<Column> of(List<Column> columns, LogSource source) {
        return applied(columns, source.mask()).stream()
                .map(column -> column.generated() && column.mask() != null ? column.withWithheld(true) : column)
                .toList();
    }

    /** The schema that sinks see. */
    static TableSchema published(TableSchema staged) {
        Stream.concat(staged.key().stream(), staged.id().stream())
                .filter(name -> staged.column(name).orElseThrow().mask() == Mask.REDACT)
                .findAny()
                .ifPresent(name -> {
                    throw Failure.needsPerson(
                            "mask redacts the column \"" + name + "\", which is in the key or the id, and"
                                    + " sinks need those to tell events apart. Use hash for it.");
                });
        return staged.withColumns(
                staged.columns().stream().map(Column::published).toList());
    }
}
