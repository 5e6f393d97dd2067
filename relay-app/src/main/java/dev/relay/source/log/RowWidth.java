package dev.relay.source.log;

import dev.relay.event.Column;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Optional;

/** Whether every row of a table fits a page of its queue. A float8 takes 8 bytes on the primary, but up to 24 as text. */
final class RowWidth {
    static final String REMEDY = "Name the columns that events need in the source's columns";

    private static final int PAGE = 8160;

    /** PostgreSQL moves a longer value out of the row, and leaves a pointer that is shorter than this. */
    private static final int LONGEST_INLINE = 24;

    private static final int HEADER = 23;
    private static final int OWN_COLUMNS = 4;
    private static final int OWN_BYTES = 8 + 8 + 4 + LONGEST_INLINE;

    private RowWidth() {}

    /** Ends with its remedy. */
    static Optional<String> problem(TableName table, List<Column> columns) {
        int names = columns.stream().mapToInt(column -> column.names().size()).sum();
        int bytes = aligned(HEADER + aligned(names + OWN_COLUMNS) / 8);
        for (Column column : columns) {
            if (!column.dropped()) {
                bytes = (column.stagedAs().equals("bigint") ? aligned(bytes) : bytes) + longest(column);
            }
        }
        bytes = aligned(bytes) + OWN_BYTES;
        return bytes <= PAGE
                ? Optional.empty()
                : Optional.of(table + " has too many columns for its queue: a row can take " + bytes
                        + " bytes there, and one over " + PAGE + " would stop replication (row is too big). " + REMEDY
                        + ".");
    }

    private static int longest(Column column) {
        return switch (column.type().kind()) {
            case BOOLEAN -> 1;
            case INTEGER -> 8;
            case UUID, DATE -> 16;
            default -> LONGEST_INLINE;
        };
    }

    private static int aligned(int bytes) {
        return (bytes + 7) / 8 * 8;
    }
}
