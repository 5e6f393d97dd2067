package dev.relay.enrich;

import static java.util.Objects.requireNonNull;

import dev.relay.config.Enrichment;
import dev.relay.event.Column;
import dev.relay.event.Row;
import dev.relay.event.RowJson;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgType;
import dev.relay.postgres.TableName;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A query must select the columns that it is matched on. Where the event's is masked, the query's would give its value away. */
final class MatchMasks {
    /** For each such column of the query, the index of the event's. */
    private final Map<String, Integer> masked = new HashMap<>();

    private final Map<String, PgType> fields;

    MatchMasks(Enrichment enrichment, List<Column> matched, List<Integer> indexes, Map<String, PgType> selected) {
        this.fields = new LinkedHashMap<>(selected);
        List<String> names = List.copyOf(enrichment.match().values());
        for (int pair = 0; pair < names.size(); pair++) {
            if (matched.get(pair).mask() != null) {
                String name =
                        selected.containsKey(names.get(pair)) ? names.get(pair) : TableName.unquote(names.get(pair));
                masked.put(name, indexes.get(pair));
                fields.put(name, PgType.TEXT);
            }
        }
    }

    /** The types of the query's columns, as sinks get them. */
    Map<String, PgType> fields() {
        return fields;
    }

    /** The JSON of the rows that were found, with the event's masked values in those columns. */
    List<byte @Nullable []> apply(Match match) {
        if (masked.isEmpty() || match.events.isEmpty()) {
            return match.values;
        }
        Row event = requireNonNull(match.events.get(0).current().after());
        return match.values.stream()
                .map(row -> apply(requireNonNull(row), event))
                .toList();
    }

    private byte[] apply(byte[] row, Row event) {
        JsonBuffer out = new JsonBuffer(row.length + 72 * masked.size());
        out.append('{');
        RowJson.split(row).forEach((name, value) -> {
            out.appendLabel(JsonBuffer.label(name));
            Integer column = masked.get(name);
            if (column == null) {
                out.append(value);
            } else {
                event.writeJson(column, out);
            }
        });
        out.append('}');
        return out.toBytes();
    }
}
