package dev.relay.sink.search;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.encoding.bson.EventOrder;
import dev.relay.encoding.model.JsonValue;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Column;
import dev.relay.event.RowJson;
import dev.relay.event.TableSchema;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The few cases in which what is written depends on what an index holds. No other worker has these keys. */
record HeldDocuments(SearchDocuments documents, OpenIndex index) {
    /** A query may have 1,024 clauses. */
    private static final int KEYS_AT_A_TIME = 50;

    private static final int LONGEST_SOUGHT = 256;

    /**
     * Goes through a batch's events in order, beside the documents that they meet. It drops a replay that is older than its
     * key's document. It fills in the TOAST values of a row that had left the primary before they could be read there.
     */
    List<ChangeEvent> reconciled(List<ChangeEvent> events) {
        Set<String> ids = events.stream()
                .filter(event -> isRanked(event) || isPartial(event))
                .flatMap(event -> Stream.of(documents.id(event), formerId(event)))
                .filter(id -> DocumentIds.flaw(id).isEmpty())
                .collect(toSet());
        if (ids.isEmpty()) {
            return events;
        }
        Map<String, byte[]> held = new HashMap<>();
        index.reader()
                .get(ids, true, found -> found.forEach(each -> held.put(each.id(), requireNonNull(each.source()))));
        List<ChangeEvent> reconciled = new ArrayList<>(events.size());
        for (ChangeEvent event : events) {
            byte[] present = held.get(formerId(event));
            if (present != null && isRanked(event) && !mayReplace(event, present)) {
                continue;
            }
            ChangeEvent whole = present != null && isPartial(event) ? completed(event, present) : event;
            reconciled.add(whole);
            if (ids.contains(documents.id(event))) {
                held.compute(documents.id(event), (id, older) -> documents.source(whole));
            }
        }
        return reconciled;
    }

    private boolean isRanked(ChangeEvent event) {
        return event.replay() && event.schema().isLog() && !documents.keepsEvents();
    }

    private static boolean isPartial(ChangeEvent event) {
        return !event.isWhole() && !SearchDocuments.deletes(event);
    }

    private String formerId(ChangeEvent event) {
        return event.isMove()
                ? documents.ids(event.schema()).id(requireNonNull(event.otherKey()))
                : documents.id(event);
    }

    private ChangeEvent completed(ChangeEvent event, byte[] present) {
        Map<String, byte[]> held = RowJson.split(present);
        Map<String, byte[]> values = new HashMap<>();
        FieldNames fields = documents.fields(event.schema());
        event.unchanged().forEach(column -> values.compute(column, (same, none) -> held.get(fields.of(column))));
        return event.completedBy(values, Map.of());
    }

    private boolean mayReplace(ChangeEvent replay, byte[] present) {
        TableSchema log = replay.schema();
        return EventOrder.mayReplace(log, eventId(log, documents.row(replay)), eventId(log, present));
    }

    private List<@Nullable String> eventId(TableSchema log, byte[] source) {
        List<@Nullable String> id = new ArrayList<>();
        for (Column column : log.columnsAt(log.idColumns())) {
            JsonValue value = documents.value(source, log, column);
            id.add(value == null || value.isNull() ? null : value.text());
        }
        return id;
    }

    /**
     * Gives the documents of a log's events that have the keys of these tombstones. A search only narrows them down,
     * since the mapping may be the user's. Their own values decide.
     */
    void ofKeys(List<ChangeEvent> tombstones, Consumer<List<BulkItem>> found) {
        IndexReader reader = index.reader();
        for (int from = 0; from < tombstones.size(); from += KEYS_AT_A_TIME) {
            List<ChangeEvent> some = tombstones.subList(from, Math.min(tombstones.size(), from + KEYS_AT_A_TIME));
            TableSchema log = some.get(0).schema();
            Set<List<String>> keys =
                    some.stream().map(event -> key(log, documents.row(event))).collect(toSet());
            reader.scan(
                    bool("should", keys.stream().map(key -> query(log, key))),
                    page -> reader.read(
                            page,
                            true,
                            candidates -> found.accept(candidates.stream()
                                    .filter(each ->
                                            each.isRelays() && keys.contains(key(log, requireNonNull(each.source()))))
                                    .toList())));
        }
    }

    /** The JSON of each column. */
    private List<String> key(TableSchema log, byte[] source) {
        return log.columnsAt(log.keyColumns()).stream()
                .map(column -> DocumentIds.json(documents.value(source, log, column)))
                .toList();
    }

    private Object query(TableSchema log, List<String> key) {
        List<Column> columns = log.columnsAt(log.keyColumns());
        return bool("filter", IntStream.range(0, key.size()).mapToObj(at -> {
            String text = JsonValue.of(key.get(at).getBytes(UTF_8)).text();
            List<String> fields = columns.get(at).names().stream()
                    .map(documents.fields(log)::of)
                    .toList();
            boolean isFindable = key.get(at).matches("(?s)\".+\"|-?\\d{1,18}")
                    && text.length() <= LONGEST_SOUGHT
                    && fields.stream()
                            .allMatch(field ->
                                    finds(index.mappings().path("properties").path(field), key.get(at)));
            Object phrase = Map.of("query", text, "zero_terms_query", "all");
            return isFindable
                    ? bool("should", fields.stream().map(field -> Map.of("match_phrase", Map.of(field, phrase))))
                    : IndexReader.ALL;
        }));
    }

    /** Whether a search of a field that is mapped like this is sure to find the value. */
    private static boolean finds(JsonNode field, String json) {
        return field.path("type").asText().matches(json.startsWith("\"") ? "text|keyword" : "text|keyword|long")
                && field.path("ignore_above").asInt(LONGEST_SOUGHT) >= LONGEST_SOUGHT
                && Stream.of("index", "index_options", "analyzer", "search_analyzer")
                        .noneMatch(field::has);
    }

    private static Object bool(String occurrence, Stream<?> clauses) {
        return Map.of("bool", Map.of(occurrence, clauses.toList()));
    }
}
