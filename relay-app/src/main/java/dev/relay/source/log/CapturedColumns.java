package dev.relay.source.log;

import dev.relay.config.Enrichment;
import dev.relay.config.LogSource;
import dev.relay.config.Mask;
import dev.relay.config.Pipeline;
import dev.relay.config.Spelling;
import dev.relay.event.Column;
import dev.relay.event.LogMasks;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Server;
import dev.relay.staging.Registration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Applies the source's {@code columns}, {@code exclude_columns}, {@code mask} and {@code id} to the table. */
final class CapturedColumns {
    private CapturedColumns() {}

    static List<Column> columns(
            Pipeline pipeline,
            LogTable table,
            Server primary,
            @Nullable Registration registration,
            long head,
            Findings findings) {
        LogSource source = pipeline.log();
        List<Column> known = List.of();
        if (registration != null) {
            Registration.SourceIdentity identity = registration.identity();
            boolean sameTable = identity.sourceOid() == table.oid()
                    && identity.primaryIdentity().equals(primary.identity());
            List<String> noLongerExcluded =
                    new ArrayList<>(registration.definition().excludedColumns());
            noLongerExcluded.removeAll(source.excludeColumns());
            known = ColumnHistory.withheld(
                    sameTable
                            ? registration.columns()
                            : ColumnHistory.repositioned(registration.columns(), table.columns()),
                    noLongerExcluded,
                    false);
            Map<String, Mask> noLongerMasked = registration.definition().masks();
            source.mask().forEach(noLongerMasked::remove);
            known = ColumnHistory.unmasked(known, noLongerMasked.keySet());
        }
        // The file may still call a column by a name that it has lost.
        List<Column> nameable =
                Stream.concat(table.columns().stream(), known.stream()).toList();
        source.excludeColumns()
                .forEach(name -> findings.check(() -> position(nameable, name, "exclude_columns", source)));
        source.mask().keySet().forEach(name -> findings.check(() -> checkMasked(nameable, name, source)));
        Set<Integer> listed = source.columns().stream()
                .map(name -> position(nameable, name, "columns", source))
                .collect(Collectors.toSet());
        List<Column> captured = table.columns().stream()
                .filter(column -> listed.isEmpty() || listed.contains(column.position()))
                .toList();
        for (Enrichment enrichment : pipeline.enrichments()) {
            if (registration == null
                    && captured.stream().anyMatch(column -> column.name().equals(enrichment.name()))
                    && !source.excludeColumns().contains(enrichment.name())) {
                findings.problem(
                        "enrichment " + enrichment.name()
                                + " has the name of a column, and would hide it. Rename it, or list the column in exclude_columns.");
            }
        }
        boolean listChanged = registration != null
                && registration.definition().changesTo(pipeline).stream()
                        .anyMatch(change -> change.path().equals("source.columns"));
        List<Column> columns = ColumnHistory.follow(
                known, captured, source.excludeColumns(), listChanged ? ColumnHistory.UNSETTLED : head);
        // A mask that has been left on a column that took over a name must not outlast the key.
        return LogMasks.applied(columns, source.mask()).stream()
                .map(column -> source.maskKey() == null && column.mask() == Mask.HASH ? column.withMask(null) : column)
                .toList();
    }

    private static void checkMasked(List<Column> columns, String name, LogSource source) {
        int position = position(columns, name, "mask", source);
        if (columns.stream()
                .anyMatch(column -> column.position() == position && column.generated() && !column.dropped())) {
            throw Failure.needsPerson("mask names the column \"" + name
                    + "\", which is generated, and is not part of the staged row. List it in exclude_columns instead.");
        }
    }

    private static int position(List<Column> columns, String name, String setting, LogSource source) {
        return Column.find(columns, name)
                .map(index -> columns.get(index).position())
                .orElseThrow(() -> Failure.needsPerson(setting + " names the column \"" + name + "\", which "
                        + source.table() + " does not have. "
                        + Spelling.hint(name, columns.stream().map(Column::name).toList())));
    }

    static List<String> id(Pipeline pipeline, LogTable table, @Nullable Registration registration) {
        if (!pipeline.log().id().isEmpty()) {
            return pipeline.log().id();
        }
        if (!table.primaryKey().isEmpty()) {
            // Consumers of a pipeline that is already set up know its ids in their present form.
            if (registration != null
                    && registration.idColumns().size() == table.primaryKey().size()) {
                return table.primaryKey();
            }
            return table.partitionKey()
                    .id(table.primaryKey())
                    .orElseThrow(
                            () -> Failure.needsPerson(
                                    table.partitionKey().cause(pipeline.log().table())
                                            + " under another primary key. Name the columns that identify a row, and never change, in the source's id."));
        }
        if (registration != null) {
            return registration.idColumns();
        }
        throw Failure.needsPerson(pipeline.log().table()
                + " has no primary key. Name the columns that identify a row in the source's id.");
    }
}
