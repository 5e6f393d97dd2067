package dev.relay.faults.schemas;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.faults.schemas.Finding.Kind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Compares what a sink holds of one table with that table's rows.
 *
 * @param key empty if the table has none
 */
record MirrorComparison(String table, List<String> key, List<ObjectNode> rows) {
    /** Reads the table's records by key: the last record counts, and a truncate clears all before it. */
    Optional<Finding> withRecords(List<Message> records) {
        Map<String, JsonNode> held = new LinkedHashMap<>();
        for (Message record : records) {
            JsonNode before = record.value().path("before");
            if (before.path("n").isNull() || before.path("region").isNull()) {
                return found(Kind.INVENTED_BEFORE, "n and region are never null, but before is " + Json.show(before));
            }
            String op = record.value().path("op").asText();
            if (op.equals("t")) {
                held.clear();
            } else if (record.value().isNull() || op.equals("d")) {
                held.remove(String.valueOf(record.key()));
            } else {
                held.put(String.valueOf(record.key()), record.value().path("after"));
            }
        }
        return withRows(List.copyOf(held.values()))
                .or(() -> held.entrySet().stream()
                        .filter(last ->
                                !key.isEmpty() && !keyOf(last.getValue()).equals(columnsOf(last.getKey())))
                        .findFirst()
                        .flatMap(last -> found(
                                Kind.WRONG_VALUE,
                                "the row " + keyOf(last.getValue()) + " has the key " + last.getKey())));
    }

    /** Rows are counted, so a row that is held under two keys is one too many. */
    Optional<Finding> withRows(List<JsonNode> held) {
        List<JsonNode> missing = unmatched(rows, held);
        List<JsonNode> extra = unmatched(held, rows);
        for (JsonNode row : missing) {
            for (JsonNode other : extra) {
                if (row.path("n").equals(other.path("n")) && keyOf(row).equals(keyOf(other))) {
                    return firstDifference(row, other);
                }
            }
        }
        if (!missing.isEmpty()) {
            return found(
                    Kind.MISSING_ROW,
                    "the sink lacks %d of %d rows, such as %s"
                            .formatted(missing.size(), rows.size(), Json.show(missing.get(0))));
        }
        return extra.isEmpty()
                ? Optional.empty()
                : found(
                        Kind.EXTRA_ROW,
                        "the sink has %d rows that the source has not, such as %s"
                                .formatted(extra.size(), Json.show(extra.get(0))));
    }

    private List<JsonNode> unmatched(List<? extends JsonNode> these, List<? extends JsonNode> those) {
        Map<String, Integer> counts = new HashMap<>();
        those.forEach(row -> counts.merge(text(row), 1, Integer::sum));
        List<JsonNode> unmatched = new ArrayList<>();
        for (JsonNode row : these) {
            if (counts.merge(text(row), -1, Integer::sum) < 0) {
                unmatched.add(row);
            }
        }
        return unmatched;
    }

    /** A record from before a column was added has no such member, which counts as null. */
    private String text(JsonNode row) {
        ObjectNode members = Json.MAPPER.createObjectNode();
        row.properties().stream()
                .filter(member -> !member.getValue().isNull()
                        || rows.isEmpty()
                        || !rows.get(0).has(member.getKey()))
                .forEach(member -> members.set(member.getKey(), member.getValue()));
        return Json.canonical(members);
    }

    /** On a topic that tables share, a key may also name its table. */
    private static String columnsOf(String recordKey) {
        JsonNode members = Json.parse(recordKey);
        return Json.canonical(members instanceof ObjectNode object ? object.without("_relay_table") : members);
    }

    private String keyOf(JsonNode row) {
        ObjectNode members = Json.MAPPER.createObjectNode();
        key.forEach(column -> members.set(column, row.path(column)));
        return Json.canonical(members);
    }

    private Optional<Finding> firstDifference(JsonNode row, JsonNode held) {
        return Stream.concat(row.propertyStream(), held.propertyStream())
                .map(Map.Entry::getKey)
                .filter(name ->
                        !row.has(name) || !Json.canonical(row.path(name)).equals(Json.canonical(held.path(name))))
                .findFirst()
                .flatMap(name -> found(
                        name.endsWith(Case.ENRICHMENT) ? Kind.WRONG_ENRICHMENT : Kind.WRONG_VALUE,
                        "where n = %s, %s is %s at the source and %s in the sink"
                                .formatted(
                                        row.path("n"), name, Json.show(row.path(name)), Json.show(held.path(name)))));
    }

    private Optional<Finding> found(Kind kind, String detail) {
        return Optional.of(new Finding(kind, table + ": " + detail));
    }
}
