package dev.relay.source.log;

import dev.relay.config.Mask;
import dev.relay.event.Column;
import dev.relay.event.LogMasks;
import dev.relay.failure.Failure;
import dev.relay.staging.QueueTable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Works out the queue's columns from the ones that it had and the ones that the primary has now. */
final class ColumnHistory {
    /**
     * A column's {@code addedAfter} while rows that lack it may still be on their way. Staging gives those a NULL that
     * the primary does not have, so until then none of its NULLs is published.
     */
    static final long UNSETTLED = Long.MAX_VALUE;

    private ColumnHistory() {}

    /**
     * Follows columns by position, so through renames. Dropped ones stay, for the rows that still hold them.
     *
     * @param head the queue's newest {@code relay_seq}
     */
    static List<Column> follow(List<Column> known, List<Column> catalog, List<String> excluded, long head) {
        Set<String> taken = catalog.stream().map(Column::name).collect(Collectors.toCollection(HashSet::new));
        List<Column> columns = new ArrayList<>();
        for (Column current : catalog) {
            if (QueueTable.OWN_COLUMNS.contains(current.name())) {
                throw Failure.needsPerson("the source's column " + current.name()
                        + " has the name of one of Relay's own. Rename it, or leave it out with the source's columns.");
            }
            columns.add(known.stream()
                    .filter(earlier -> earlier.position() == current.position())
                    .findAny()
                    .map(earlier -> succeed(earlier, current, taken))
                    .orElse(
                            known.isEmpty()
                                    ? current.withAddedAfter(0)
                                    : current.withNotNull(false).withAddedAfter(Math.max(head, current.addedAfter()))));
        }
        for (Column earlier : known) {
            if (catalog.stream().noneMatch(current -> current.position() == earlier.position())
                    && taken.add(earlier.name())) {
                columns.add(earlier.withPosition(0)
                        .withNotNull(false)
                        .withFormerNames(claim(earlier.formerNames(), taken)));
            }
        }
        // Waiting rows hold an excluded column's values under its names, whichever column has taken one of them over.
        Stream<String> hidden = known.stream().filter(Column::withheld).flatMap(column -> column.names().stream());
        Map<String, Mask> masks = new HashMap<>();
        known.stream()
                .filter(column -> column.mask() != null)
                .forEach(column -> column.names().forEach(name -> masks.put(name, column.mask())));
        return LogMasks.applied(
                withheld(columns, Stream.concat(excluded.stream(), hidden).toList(), true), masks);
    }

    private static Column succeed(Column earlier, Column current, Set<String> taken) {
        Column column = holding(earlier, current)
                .withFormerNames(claim(earlier.names(), taken))
                .withWithheld(earlier.withheld())
                .withMask(earlier.mask());
        // If its old name has gone to another column, older rows have nothing under any name that it has now.
        // Nor have they a value from while replication did not send it.
        boolean staged = column.names().containsAll(earlier.names()) && (earlier.replicated() || !current.replicated());
        return column.withAddedAfter(staged ? earlier.addedAfter() : UNSETTLED);
    }

    /** All of a log's waiting rows share one schema, so it only ever admits more. Format 1 recorded no limits to keep. */
    private static Column holding(Column earlier, Column current) {
        return earlier.type().catalogName().isEmpty()
                ? current
                : current.withType(current.type().holding(earlier.type()))
                        .withNotNull(current.notNull() && earlier.notNull());
    }

    static boolean isSettled(List<Column> columns) {
        return columns.stream().noneMatch(column -> column.addedAfter() == UNSETTLED);
    }

    /** For when all rows that lack any of the columns have arrived, and the queue's head is past them. */
    static List<Column> settled(List<Column> columns, long head) {
        return columns.stream()
                .map(column -> column.addedAfter() == UNSETTLED ? column.withAddedAfter(head) : column)
                .toList();
    }

    /** A name belongs to one column, and to the one that has it now before any that once had it. */
    private static List<String> claim(List<String> names, Set<String> taken) {
        return names.stream().filter(taken::add).toList();
    }

    static List<Column> withheld(List<Column> columns, List<String> names, boolean withheld) {
        List<Column> changed = new ArrayList<>(columns);
        names.forEach(name -> Column.find(columns, name)
                .ifPresent(index -> changed.set(index, columns.get(index).withWithheld(withheld))));
        return changed;
    }

    static List<Column> unmasked(List<Column> columns, Set<String> names) {
        List<Column> changed = new ArrayList<>(columns);
        names.forEach(name -> Column.find(columns, name)
                .ifPresent(index -> changed.set(index, columns.get(index).withMask(null))));
        return changed;
    }

    /** For a table that has replaced another: positions mean nothing across the two, so names decide. */
    static List<Column> repositioned(List<Column> known, List<Column> catalog) {
        return known.stream()
                .map(earlier -> earlier.withPosition(catalog.stream()
                        .filter(current -> current.name().equals(earlier.name()))
                        .mapToInt(Column::position)
                        .findAny()
                        .orElse(0)))
                .toList();
    }

    /**
     * Adds the names that only the replication stream still has. A name between two known columns is a former name of
     * the column that stands there now, unless one has been dropped there, which leaves no way to tell.
     */
    static List<Column> includeStreamed(List<Column> known, List<Column> streamed, Set<Integer> droppedPositions) {
        List<Column> columns = new ArrayList<>(known);
        Set<String> sent = streamed.stream().map(Column::name).collect(Collectors.toSet());
        // An excluded or masked column that is missing from the stream may be there under the unknown name.
        boolean mayBeWithheld = known.stream()
                .anyMatch(column ->
                        (column.withheld() || column.mask() != null) && Collections.disjoint(column.names(), sent));
        int previous = 0;
        for (Column column : streamed) {
            Optional<Column> same = columns.stream()
                    .filter(other -> other.names().contains(column.name()))
                    .findAny();
            if (same.isPresent()) {
                previous = Math.max(previous, same.get().position());
                continue;
            }
            int after = previous;
            Optional<Column> next = columns.stream()
                    .filter(other -> other.position() > after && other.replicated())
                    .findFirst()
                    .filter(other -> Collections.disjoint(other.names(), sent))
                    .filter(other ->
                            droppedPositions.stream().noneMatch(gone -> gone > after && gone < other.position()));
            if (next.isPresent()) {
                Column renamed = next.get();
                columns.set(
                        columns.indexOf(renamed),
                        renamed.withFormerNames(Stream.concat(Stream.of(column.name()), renamed.formerNames().stream())
                                .toList()));
                previous = renamed.position();
            } else {
                columns.add(column.withWithheld(mayBeWithheld));
            }
        }
        return columns;
    }
}
