package dev.relay.event;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.config.Enrichment;
import dev.relay.config.Pipeline;
import dev.relay.config.Spelling;
import dev.relay.failure.Failure;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgText;
import dev.relay.postgres.PgType;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How a log's events are read: which columns make the key and the id, and what the JSON holds. Immutable. */
public final class LogShape implements EventShape {
    private final Origin origin;
    private final TableName table;
    private final List<Column> columns;
    private final List<Integer> key;
    private final List<Integer> id;
    private final List<String> members;
    private final List<byte[]> columnLabels;

    private final boolean[] published;
    private final Set<Integer> matched;

    /** Throws a {@link Failure} if the pipeline names a column that it cannot have. */
    public LogShape(Pipeline pipeline, Origin origin, List<Column> columns, List<String> idColumns) {
        this.origin = origin;
        this.table = pipeline.log().table();
        this.columns = columns;
        this.key = pipeline.log().key().stream()
                .map(name -> publishedColumn(name, "key"))
                .toList();
        this.id = idColumns.stream().map(name -> publishedColumn(name, "id")).toList();
        this.members = Stream.concat(
                        generatedColumns().stream().map(Column::name),
                        pipeline.enrichments().stream().map(Enrichment::name))
                .toList();
        this.columnLabels =
                columns.stream().map(column -> JsonBuffer.label(column.name())).toList();

        this.matched = pipeline.enrichments().stream()
                .flatMap(enrichment -> enrichment.match().keySet().stream())
                .flatMap(name -> Column.find(columns, name).stream())
                .collect(Collectors.toSet());
        this.published = new boolean[columns.size()];
        for (int index = 0; index < published.length; index++) {
            published[index] = !columns.get(index).withheld()
                    && !members.contains(columns.get(index).name());
        }
    }

    @Override
    public Origin origin() {
        return origin;
    }

    @Override
    public List<Column> columns() {
        return columns;
    }

    @Override
    public List<Integer> keyColumns() {
        return key;
    }

    public TableName table() {
        return table;
    }

    /** Whether the column is part of the event's JSON. */
    public boolean isPublished(int column) {
        return published[column];
    }

    public List<Integer> idColumns() {
        return id;
    }

    /** An enrichment may look up a column that is withheld. */
    @Override
    public boolean isFetched(int column) {
        return !columns.get(column).withheld() || matched.contains(column);
    }

    public List<Column> generatedColumns() {
        return columns.stream()
                .filter(column -> column.generated() && !column.withheld() && !column.dropped())
                .toList();
    }

    /** Whether replication has brought a generated column's value along, so that it need not be looked up. */
    public boolean carries(Event event, int column) {
        Column generated = columns.get(column);
        return generated.streamed()
                && !event.replay()
                && (!event.isNull(column) || event.seq() > generated.addedAfter());
    }

    /** Makes members of the generated values that the events carry. */
    public void addCarriedMembers(List<Event> events) {
        for (Column column : generatedColumns()) {
            int index = columns.indexOf(column);
            Member.Slot slot = new Member.Slot(column.name(), column.type(), Map.of());
            for (Event event : events) {
                if (carries(event, index)) {
                    JsonBuffer json = new JsonBuffer(32);
                    event.writeJson(index, column.type(), json);
                    event.add(new Member(slot, json.toBytes()));
                }
            }
        }
    }

    /** The column that a setting names. It must be one that the primary still sends. */
    public int stagedColumn(String name, String setting) {
        String named = setting + " names the column \"" + name + "\"";
        int index = Column.find(columns, name)
                .orElseThrow(() -> Failure.needsPerson(named + ", which is not among those captured from " + table
                        + ". "
                        + Spelling.hint(name, columns.stream().map(Column::name).toList())));
        if (columns.get(index).dropped()) {
            throw Failure.needsPerson(
                    named + ", which was dropped from " + table + ". Name another and run relay setup.");
        }
        if (columns.get(index).generated()) {
            throw Failure.needsPerson(
                    named
                            + ", which is generated, and replication does not send it. Name the columns that it is computed from.");
        }
        return index;
    }

    /** Like {@link #stagedColumn}, for a setting that shows the value to a sink. */
    public int publishedColumn(String name, String setting) {
        int index = stagedColumn(name, setting);
        if (columns.get(index).withheld()) {
            throw Failure.needsPerson(setting + " would publish the column \"" + name
                    + "\", which is in exclude_columns. Remove it from one of the two.");
        }
        return index;
    }

    /** A column's text as UTF-8, whatever the primary's settings are. */
    public byte @Nullable [] text(Event event, int column) {
        if (event.isNull(column)) {
            return null;
        }
        PgType type = columns.get(column).type();
        return PgText.dependsOnSettings(type)
                ? PgText.canonical(type, requireNonNull(event.text(column))).getBytes(UTF_8)
                : event.bytes(column);
    }

    /** A bytea column's bytes, or any other column's text. */
    public byte @Nullable [] raw(Event event, int column) {
        return columns.get(column).type().kind() == PgType.Kind.BYTEA && !event.isNull(column)
                ? PgText.bytes(requireNonNull(event.text(column)))
                : text(event, column);
    }

    /** One column's text, or a JSON array of several. */
    public byte @Nullable [] key(Event event) {
        return key.size() == 1 ? text(event, key.get(0)) : json(event, key);
    }

    /** A NULL key is empty. */
    @Override
    public String keyText(Event event) {
        byte[] text = key(event);
        return text == null ? "" : new String(text, UTF_8);
    }

    public byte @Nullable [] jsonKey(Event event) {
        return key.size() == 1 && event.isNull(key.get(0)) ? null : json(event, key);
    }

    /** Written like the key. */
    public byte @Nullable [] id(Event event) {
        return id.size() == 1 ? text(event, id.get(0)) : json(event, id);
    }

    private byte[] json(Event event, List<Integer> chosen) {
        JsonBuffer out = new JsonBuffer(64);
        for (int column : chosen) {
            if (chosen.size() > 1) {
                out.append(out.size() == 0 ? '[' : ',');
            }
            event.writeJson(column, columns.get(column).type(), out);
        }
        if (chosen.size() > 1) {
            out.append(']');
        }
        return out.toBytes();
    }

    /** A JSON object of these columns. */
    public byte[] object(Event event, List<Integer> chosen) {
        JsonBuffer out = new JsonBuffer(64);
        out.append('{');
        for (int column : chosen) {
            out.appendLabel(columnLabels.get(column));
            event.writeJson(column, columns.get(column).type(), out);
        }
        out.append('}');
        return out.toBytes();
    }

    /** The row's columns, then its members. */
    public byte[] json(Event event) {
        JsonBuffer out = openRow(event);
        event.writeMembers(out);
        out.append('}');
        return out.toBytes();
    }

    /** The row's columns alone. */
    public byte[] rowJson(Event event) {
        JsonBuffer out = openRow(event);
        out.append('}');
        return out.toBytes();
    }

    private JsonBuffer openRow(Event event) {
        JsonBuffer out = new JsonBuffer(event.size() + 32 * published.length + 256 * members.size());
        out.append('{');
        for (int index = 0; index < published.length; index++) {
            Column column = columns.get(index);
            // A row from before a column was added, or after it was dropped, has no value for it, not a NULL.
            boolean absent = event.isNull(index) && (column.dropped() || event.seq() <= column.addedAfter());
            if (published[index] && !absent) {
                out.appendLabel(columnLabels.get(index));
                event.writeJson(index, column.type(), out);
            }
        }
        return out;
    }
}
