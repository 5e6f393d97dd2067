package dev.relay.source.tables;

import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Notices DDL that keeps a table's keys but gives them another schema, and so other bytes in some sinks. Removing the
 * records under the old bytes is left to a person: a consumer that decodes keys takes that for deleting the live rows.
 */
final class KeySchemas {
    private static final long TEXT = 25;

    /** {@code text}, {@code char} and {@code varchar}, which have one schema whatever their length. */
    private static final Set<Long> CHARACTER_TYPES = Set.of(TEXT, 1042L, 1043L);

    private KeySchemas() {}

    static Optional<String> problem(Pipeline pipeline, SourceTable table, SourceTable earlier) {
        List<String> sinks = pipeline.sinkNamesWhere(SinkConfig::keysFollowDeclarations);
        if (sinks.isEmpty() || declaration(table).equals(declaration(earlier))) {
            return Optional.empty();
        }
        return Optional.of(
                ("the key of %s has another type or default, so the sink %s may hold its rows under two keys."
                                + " Run relay verify %s --table %1$s --repair, which sends tombstones for the old keys. Then run"
                                + " relay backfill %3$s --table %1$s, since consumers may take those for deletes.")
                        .formatted(table.name(), String.join(" and ", sinks), pipeline.name()));
    }

    private static List<List<Object>> declaration(SourceTable table) {
        return table.attributes().stream()
                .filter(column -> table.key().contains(column.name()))
                .map(column -> List.<Object>of(
                        CHARACTER_TYPES.contains(column.type()) ? TEXT : List.of(column.type(), column.modifier()),
                        String.valueOf(column.defaultSql()),
                        column.labels()))
                .toList();
    }
}
