package dev.relay.sink.sql;

import static java.util.stream.Collectors.toSet;

import dev.relay.event.Column;
import dev.relay.event.EventStream;
import dev.relay.event.TableSchema;
import dev.relay.postgres.PgType;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Decides what a table in the sink should look like, given what it is now. It runs no DDL.
 *
 * @param latest a log's table has a row for each key, not for each event
 */
record TableDesigner(ColumnTypes types, EventStream stream, boolean latest) {
    static final PgType JSONB = new PgType(3802, "jsonb", 'U', ',', null);

    /** The names of the columns that tell the table's rows apart. */
    List<String> key(TableSchema schema) {
        return schema.isLog() && !latest ? schema.id() : schema.key();
    }

    /**
     * The table for a newer schema. It is the same object if nothing has to change. A mirror loses the columns that its
     * source has lost. A log's table may be the only record of its events, so it loses none.
     */
    TargetTable follow(TargetTable before, TableSchema schema) {
        List<Column> wanted = wanted(schema);
        Set<String> names = wanted.stream().map(Column::name).collect(toSet());
        List<String> key = key(schema);
        List<TargetColumn> kept = new ArrayList<>();
        List<Column> added = new ArrayList<>();
        for (Column column : wanted) {
            before.column(column.name())
                    .or(() -> renamed(column, wanted, before, schema).filter(old -> !names.contains(old.name())))
                    .ifPresentOrElse(old -> kept.add(succeed(old, column, before, schema)), () -> added.add(column));
        }
        for (TargetColumn old : before.columns()) {
            boolean stays =
                    schema.isLog() || (old.enrichment() && stream.enrichments().contains(old.name()));
            if (stays && kept.stream().noneMatch(column -> column.id() == old.id())) {
                kept.add(old);
            }
        }
        TargetTable after = extended(
                new TargetTable(kept, key, before.index().isEmpty() ? List.of() : schema.key()), added, schema, before);
        boolean same = Set.copyOf(after.columns()).equals(Set.copyOf(before.columns()))
                && after.key().equals(before.key())
                && after.index().equals(before.index());
        return same ? before : after;
    }

    /** The columns that sinks get. A mirror's enrichments are added when they first come, since few tables have them. */
    List<Column> wanted(TableSchema schema) {
        List<String> enrichments = schema.isLog() ? stream.enrichments() : List.of();
        return Stream.of(
                        schema.columns().stream()
                                .filter(column -> !column.withheld() && !enrichments.contains(column.name())),
                        enrichments.stream().map(TableDesigner::enrichment),
                        schema.keyless()
                                ? Stream.of(Column.of(TableSchema.ROW_KEY, 1, PgType.TEXT, false))
                                : Stream.<Column>empty())
                .flatMap(columns -> columns)
                .toList();
    }

    static Column enrichment(String name) {
        return Column.of(name, 1, JSONB, false);
    }

    /**
     * A mirror's schema has no former names. But PostgreSQL adds columns only at the end, so a new name before a known
     * column is a rename. Should that be wrong, the copy that follows any rename or drop corrects the values.
     */
    private static Optional<TargetColumn> renamed(
            Column column, List<Column> wanted, TargetTable before, TableSchema schema) {
        if (schema.isLog()) {
            return column.formerNames().stream()
                    .flatMap(name -> before.column(name).stream())
                    .findFirst();
        }
        int index = wanted.indexOf(column);
        boolean inPlace = index + 1 < Math.min(wanted.size(), before.columns().size())
                && wanted.get(index + 1)
                        .name()
                        .equals(before.columns().get(index + 1).name());
        return inPlace ? Optional.of(before.columns().get(index)) : Optional.empty();
    }

    private TargetColumn succeed(TargetColumn old, Column column, TargetTable before, TableSchema schema) {
        List<TargetColumn> others = before.columns().stream()
                .filter(other -> other.id() != old.id())
                .toList();
        int keyLength = keyLength(column.name(), schema);
        boolean sameType = old.type().oid() == column.type().oid()
                && old.type().modifier() == column.type().modifier()
                && (schema.isLog()
                        || keyLength
                                == (before.key().contains(old.name())
                                        ? before.key().size()
                                        : 0));
        return new TargetColumn(
                old.id(),
                column.name(),
                old.name().equals(column.name()) ? old.sqlName() : freeName(column.name(), others),
                sameType ? old.type() : column.type(),
                isEnrichment(column, schema),
                sameType ? old.storage() : types.storage(column.type(), keyLength, others));
    }

    /** The table with those of the columns that it lacks. */
    TargetTable extended(TargetTable table, Collection<Column> more, TableSchema schema) {
        return extended(table, more, schema, table);
    }

    private TargetTable extended(TargetTable table, Collection<Column> more, TableSchema schema, TargetTable before) {
        List<TargetColumn> columns = new ArrayList<>(table.columns());
        int id = before.columns().stream().mapToInt(TargetColumn::id).max().orElse(0);
        for (Column column : more) {
            if (table.column(column.name()).isEmpty()) {
                columns.add(new TargetColumn(
                        ++id,
                        column.name(),
                        freeName(column.name(), columns),
                        column.type(),
                        isEnrichment(column, schema),
                        types.storage(column.type(), keyLength(column.name(), schema), columns)));
            }
        }
        return new TargetTable(List.copyOf(columns), table.key(), table.index());
    }

    private boolean isEnrichment(Column column, TableSchema schema) {
        return stream.enrichments().contains(column.name())
                && (schema.isLog() || schema.column(column.name()).isEmpty());
    }

    /** The key of a log's events counts too, since they may have to be found by it. */
    private int keyLength(String column, TableSchema schema) {
        List<String> key = key(schema).contains(column) ? key(schema) : schema.key();
        return key.contains(column) ? key.size() : 0;
    }

    /** The table with the next wider type for a column. */
    TargetTable widened(TargetTable table, TargetColumn column) {
        int keyLength = table.key().contains(column.name()) ? table.key().size() : 0;
        return table.withColumn(column.withStorage(types.wider(column.storage(), keyLength)));
    }

    private String freeName(String name, List<TargetColumn> others) {
        Set<String> taken =
                others.stream().map(other -> types.folded(other.sqlName())).collect(toSet());
        String free = types.legalName(name);
        for (int number = 2; taken.contains(types.folded(free)) || types.isSystemColumn(free); number++) {
            String suffixed = name + "_" + number;
            free = types.legalName(suffixed).endsWith("_" + number)
                    ? types.legalName(suffixed)
                    : types.legalName(suffixed) + "_" + number;
        }
        return free;
    }
}
