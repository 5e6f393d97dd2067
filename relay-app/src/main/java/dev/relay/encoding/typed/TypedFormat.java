package dev.relay.encoding.typed;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.JsonValue;
import dev.relay.encoding.model.LogicalType;
import dev.relay.encoding.model.RecordFormat;
import dev.relay.encoding.model.RecordMapping;
import dev.relay.encoding.model.ValueWriter;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Column;
import dev.relay.event.EnrichedField;
import dev.relay.event.TableSchema;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgType;
import dev.relay.postgres.TableName;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Messages with the members that Relay's plain JSON has, each with a type. One thread. */
public final class TypedFormat implements RecordFormat {
    private final ValueMappings values;
    private final ValueMappings keys;
    private final boolean hasEnvelope;
    private final @Nullable String only;

    /** A delete is not enriched. It keeps the schema of the rows before it, so that the latest schema lacks nothing. */
    private final Map<TableName, List<EnrichedField.Slot>> lastSlots = new HashMap<>();

    /** {@code only} names the one column or enrichment of a log that is the value. */
    public TypedFormat(LogicalType instants, boolean hasEnvelope, @Nullable String only) {
        this.values = new ValueMappings(instants, false);
        this.keys = new ValueMappings(instants, true);
        this.hasEnvelope = hasEnvelope;
        this.only = only;
    }

    private static String namespace(TableSchema table) {
        return "relay." + table.table().schema() + "." + table.table().name();
    }

    /** A log's key has each column's first name, since a rename would otherwise move keys to other partitions. */
    @Override
    public RecordMapping key(TableSchema table) {
        Map<String, ValueMapping> fields = new LinkedHashMap<>();
        for (String name : table.key()) {
            Column column = table.column(name).orElseGet(() -> Column.of(name, 1, PgType.TEXT, false));
            fields.put(column.names().get(column.formerNames().size()), keys.of(column.type(), namespace(table)));
        }
        StructMapping key = new StructMapping(namespace(table) + ".Key", fields);
        List<Integer> columns = table.keyColumns();
        return new RecordMapping(
                key.type(),
                (event, out) -> key.write(
                        key.type(),
                        table.isLog()
                                ? columns.stream()
                                        .map(index -> column(event, index))
                                        .toArray(JsonValue[]::new)
                                : key.find(event.key().getBytes(UTF_8)),
                        out));
    }

    static JsonValue column(ChangeEvent event, int index) {
        JsonBuffer json = new JsonBuffer(48);
        requireNonNull(event.after()).writeJson(index, json);
        return JsonValue.of(json.toBytes());
    }

    @Override
    public RecordMapping value(TableSchema table, List<EnrichedField.Slot> own) {
        List<EnrichedField.Slot> slots = own.isEmpty() ? lastSlots.getOrDefault(table.table(), own) : own;
        lastSlots.put(
                table.table(),
                slots.stream().filter(slot -> slot.type() == null).toList());

        String namespace = namespace(table);
        Map<String, ValueMapping> fields = new LinkedHashMap<>();
        table.columns().stream()
                .filter(column -> !column.withheld())
                .forEach(
                        column -> fields.put(column.name(), values.of(column.type(), namespace + "." + column.name())));
        slots.forEach(slot -> fields.put(slot.name(), values.of(slot, namespace + "." + slot.name())));
        if (only != null) {
            return alone(table, only, own, fields);
        }
        StructMapping row = new StructMapping(namespace + ".Value", fields);
        int[] places = own.stream().mapToInt(slot -> row.indexOf(slot.name())).toArray();
        Rows rows = (event, as, out) -> {
            @Nullable JsonValue[] found = row.find(requireNonNull(event.after()).json());
            for (int index = 0; index < places.length; index++) {
                found[places[index]] = JsonValue.of(event.fields().get(index).json());
            }
            row.write(as, found, out);
        };
        return hasEnvelope
                ? new TypedEnvelope(namespace + ".Envelope", table, row, rows).mapping()
                : new RecordMapping(row.type(), (event, out) -> rows.write(event, row.type(), out));
    }

    /** Writes an event's new row with its enrichments. */
    interface Rows {
        void write(ChangeEvent event, DataType as, ValueWriter out);
    }

    /** A NULL is a record with no value, so the type is not optional. */
    private static RecordMapping alone(
            TableSchema table, String name, List<EnrichedField.Slot> slots, Map<String, ValueMapping> fields) {
        int slot = slots.stream().map(EnrichedField.Slot::name).toList().indexOf(name);
        int index = slot < 0 ? table.publishedColumn(name, "value") : -1;
        ValueMapping optional =
                requireNonNull(fields.get(slot < 0 ? table.columns().get(index).name() : name));
        ValueMapping value = new ValueMapping(optional.type().optional(false), optional.conversion());
        return new RecordMapping(value.type(), (event, out) -> {
            JsonValue json = slot < 0
                    ? column(event, index)
                    : JsonValue.of(event.fields().get(slot).json());
            if (json.isNull()) {
                // Only the JSON value null gets here.
                json.writeJson(value.type(), out);
            } else {
                value.writeColumn(name, json, out);
            }
        });
    }
}
