package dev.relay.sink.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Column;
import dev.relay.event.EnrichedField;
import dev.relay.event.RowJson;
import dev.relay.event.TableSchema;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Turns the events of one schema into rows of one table, which may have followed a newer schema. Columns meet by name.
 * Where a mirror's type has changed since, the value is left NULL: the source copies such a table again.
 */
final class RowValues {
    private static final int ABSENT = -1;

    private final TargetTable table;
    private final TableSchema schema;
    private final List<TargetColumn> columns;
    private final Map<String, Integer> places = new HashMap<>();

    /** For each of the table's columns, its index in the schema. */
    private final int[] sources;

    /** A key's JSON has no array bounds, so a row must be stored under its key, or its delete would not find it. */
    private final boolean takesKeyFromJson;

    RowValues(TargetTable table, TableSchema schema) {
        this.table = table;
        this.schema = schema;
        this.columns = table.columns();
        columns.forEach(column -> places.put(column.name(), places.size()));
        this.sources = columns.stream().mapToInt(this::source).toArray();
        this.takesKeyFromJson = !schema.isLog()
                && (schema.keyless()
                        || table.keyColumns().stream()
                                .anyMatch(column -> switch (column.type().kind()) {
                                    case ARRAY, JSON, FLOAT -> true;
                                    default -> false;
                                }));
    }

    private int source(TargetColumn column) {
        return schema.column(column.name())
                .filter(source -> !column.enrichment() && !source.withheld() && !source.generated())
                .filter(source -> takes(column, source.type()))
                .map(schema.columns()::indexOf)
                .orElse(ABSENT);
    }

    private boolean takes(TargetColumn column, PgType type) {
        return schema.isLog() || PgType.spellAlike(column.type().oid(), type.oid());
    }

    /** The event's new row. With {@code whole}, it has its generated columns itself, as those that verify reads do. */
    @Nullable
    String[] row(ChangeEvent event, boolean whole) {
        byte[] @Nullable [] inputs = requireNonNull(event.after()).inputs();
        @Nullable String[] row = new String[sources.length];
        for (int place = 0; place < row.length; place++) {
            int source = sources[place];
            if (source != ABSENT && inputs[source] != null) {
                row[place] = encode(place, schema.columns().get(source).type(), new String(inputs[source], UTF_8));
            }
        }
        for (Column generated : whole ? schema.generatedColumns() : List.<Column>of()) {
            byte[] input = inputs[schema.columns().indexOf(generated)];
            set(row, generated.name(), generated.type(), input == null ? null : new String(input, UTF_8));
        }
        for (EnrichedField field : event.fields()) {
            PgType type = field.slot().type() == null
                    ? TableDesigner.JSONB
                    : field.slot().type();
            set(row, field.slot().name(), type, RowJson.input(type, field.json()));
        }
        List<String> key = takesKeyFromJson ? key(event.key()) : null;
        for (int part = 0; key != null && part < key.size(); part++) {
            row[place(table.key().get(part))] = key.get(part);
        }
        return row;
    }

    private void set(@Nullable String[] row, String name, PgType type, @Nullable String input) {
        Integer place = places.get(name);
        if (place != null && input != null && takes(columns.get(place), type)) {
            row[place] = encode(place, type, input);
        }
    }

    private String encode(int place, PgType type, String input) {
        return columns.get(place).storage().encode(type, input);
    }

    /** The column's index in a row, or -1. */
    int place(String column) {
        return places.getOrDefault(column, ABSENT);
    }

    /** The values of these columns, or null if one is NULL. */
    @Nullable
    List<String> pick(@Nullable String[] row, List<String> names) {
        String[] values = new String[names.size()];
        for (int part = 0; part < values.length; part++) {
            int place = place(names.get(part));
            String value = place == ABSENT ? null : row[place];
            if (value == null) {
                return null;
            }
            values[part] = value;
        }
        return List.of(values);
    }

    /** The values of a mirror's key, given as changes spell it. Null if no row can have it. */
    @Nullable
    List<String> key(String json) {
        Map<String, byte[]> members = RowJson.split(json.getBytes(UTF_8));
        List<String> key = new ArrayList<>(table.key().size());
        for (String name : table.key()) {
            PgType type = columns.get(place(name)).type();
            String input = RowJson.keyInput(type, members.get(name));
            if (input == null) {
                return null;
            }
            key.add(encode(place(name), type, input));
        }
        return key;
    }

    /** The reverse of {@link #key}. */
    String keyJson(List<String> key) {
        return IntStream.range(0, key.size())
                .mapToObj(part -> {
                    TargetColumn column = columns.get(place(table.key().get(part)));
                    return new String(JsonBuffer.label(column.name()), UTF_8) + column.json(key.get(part));
                })
                .collect(joining(",", "{", "}"));
    }
}
