package dev.relay.source.tables;

import dev.relay.source.tables.SourceTable.Attribute;
import java.util.Set;

/** The positions of the only columns of a table that a {@link ChangeTarget} reads. DDL on the others needs no snapshot. */
public record UsedColumns(Set<Integer> positions) {
    /** Like {@link SourceTable#rewrites}, for these columns alone. */
    boolean areRewritten(SourceTable now, SourceTable earlier) {
        return positions.stream().anyMatch(position -> !isKept(position, now, earlier))
                || now.recomputed(earlier).map(Attribute::position).anyMatch(positions::contains);
    }

    private static boolean isKept(int position, SourceTable now, SourceTable earlier) {
        return earlier.attributes().stream()
                .filter(old -> old.position() == position)
                .anyMatch(old -> now.attributes().stream().anyMatch(column -> column.holdsWhat(old)));
    }
}
