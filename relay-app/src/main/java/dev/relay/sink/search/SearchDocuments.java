package dev.relay.sink.search;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElseGet;

import dev.relay.encoding.Encoder;
import dev.relay.encoding.Encoders;
import dev.relay.encoding.RowEncoder;
import dev.relay.encoding.model.JsonMembers;
import dev.relay.encoding.model.JsonValue;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Column;
import dev.relay.event.EnrichedField;
import dev.relay.event.EventStream;
import dev.relay.event.TableSchema;
import dev.relay.postgres.PgType;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Says where an event goes and what is written there. It needs no server. One thread. */
final class SearchDocuments {
    private record Table(FieldNames fields, DocumentIds ids) {}

    private final EventStream stream;
    private final Function<ChangeEvent, @Nullable String> names;
    private final Encoder rows = new RowEncoder();
    private final Encoder logIds;
    private final boolean keepsEvents;
    private final Map<TableSchema, Table> tables = new HashMap<>();
    private final Map<String, Optional<String>> flaws = new HashMap<>();

    SearchDocuments(SearchSinkConfig config, EventStream stream) {
        Encoders encoders = new Encoders(stream);
        this.stream = stream;
        this.names = encoders.name(config.index().template(), "sink " + config.name() + ": index");
        this.keepsEvents = !stream.isMirror() && !config.latest();
        this.logIds = keepsEvents ? encoders.id() : encoders.key(false);
    }

    /** Whether each event has a document of its own. */
    boolean keepsEvents() {
        return keepsEvents;
    }

    static boolean deletes(ChangeEvent event) {
        return event.after() == null || event.tombstone();
    }

    /** Empty if a column that the name needs is NULL. */
    String index(ChangeEvent event) {
        String name = names.apply(event);
        return name == null ? "" : IndexTemplate.lowerCase(name);
    }

    String id(ChangeEvent event) {
        if (stream.isMirror()) {
            return event.key().isEmpty() ? "" : ids(event.schema()).id(event.key());
        }
        byte[] id = logIds.encode(event);
        return id == null ? "" : new String(id, UTF_8);
    }

    /** Why the event can have no place in the server. */
    Optional<String> flaw(ChangeEvent event, String index, String id) {
        if (index.isEmpty()) {
            return Optional.of("a column in the name of the row's index is NULL or empty");
        }
        Optional<String> flaw = flaws.get(index);
        if (flaw == null) {
            flaw = IndexTemplate.flaw(index).map(cause -> "no index can have the name \"" + index + "\": " + cause);
            // A log's rows may bring any number of bad names.
            if (flaw.isEmpty()) {
                flaws.put(index, flaw);
            }
        }
        boolean needsId = event.op() != ChangeEvent.Op.TRUNCATE && !(keepsEvents && event.tombstone());
        return flaw.isPresent() || !needsId ? flaw : DocumentIds.flaw(id);
    }

    /** Null for a delete. */
    byte @Nullable [] source(ChangeEvent event) {
        return deletes(event) ? null : row(event);
    }

    /** The new row, which a log's tombstone also has. */
    byte[] row(ChangeEvent event) {
        return fields(event.schema()).document(RepeatedMembers.removed(requireNonNull(rows.encode(event))));
    }

    FieldNames fields(TableSchema schema) {
        return table(schema).fields();
    }

    DocumentIds ids(TableSchema schema) {
        return table(schema).ids();
    }

    private Table table(TableSchema schema) {
        return tables.computeIfAbsent(
                schema,
                first -> new Table(
                        FieldNames.of(
                                Stream.concat(first.columns().stream().map(Column::name), stream.enrichments().stream())
                                        .toList()),
                        new DocumentIds(first)));
    }

    /** The type of each field that a table's documents have, given the enrichments and generated columns that came along. */
    Map<String, PgType> types(TableSchema schema, Collection<EnrichedField.Slot> slots) {
        FieldNames fields = fields(schema);
        Map<String, PgType> types = new LinkedHashMap<>();
        for (Column column : schema.columns()) {
            boolean replaced = schema.isLog() && stream.enrichments().contains(column.name());
            if (!column.withheld() && !column.dropped() && !replaced) {
                types.put(fields.of(column.name()), column.type());
            }
        }
        for (EnrichedField.Slot slot : slots) {
            List<PgType.Field> members = slot.fields().entrySet().stream()
                    .map(member -> new PgType.Field(member.getKey(), member.getValue()))
                    .toList();
            types.put(
                    fields.of(slot.name()),
                    requireNonNullElseGet(slot.type(), () -> PgType.shaped(new PgType.Shape(slot.many(), members))));
        }
        return types;
    }

    /** A column's value in a document, which may be from before the column was renamed. */
    @Nullable
    JsonValue value(byte[] source, TableSchema schema, Column column) {
        List<String> names = column.names().stream().map(fields(schema)::of).toList();
        return Stream.of(new JsonMembers(names).find(JsonValue.of(source)))
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
    }
}
