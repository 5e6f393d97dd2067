package dev.relay.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.config.MaskKey;
import dev.relay.config.Pipeline;
import dev.relay.postgres.JsonBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The queue of a log, which has the log table's own columns. */
public final class LogFormat implements QueueFormat {
    private final TableSchema schema;
    private final TableSchema published;
    private final @Nullable MaskKey maskKey;
    private final EventStream stream;
    private final NullCheck nulls;
    private final List<Integer> key;
    private final Set<Integer> matched;

    /** Each column's name in the row's JSON, or null if it has no place there. */
    private final byte[] @Nullable [] labels;

    /** The generated columns that replication sends, by their index. */
    private final Map<Integer, EnrichedField.Slot> streamed = new LinkedHashMap<>();

    /** Throws a {@link Failure} if the pipeline names a column that it cannot have. */
    public LogFormat(Pipeline pipeline, Origin origin, List<Column> recorded, List<String> idColumns, long revision) {
        List<Column> columns = LogMasks.of(recorded, pipeline.log());
        TableSchema table = new TableSchema("", "", pipeline.log().table(), 0, columns, List.of());
        List<String> key = currentNames(table, pipeline.log().key(), "key");
        List<String> id = currentNames(table, idColumns, "id");
        this.schema = new TableSchema("", "", table.table(), 0, columns, key, id, revision);
        this.published = LogMasks.published(schema);
        this.maskKey = pipeline.log().maskKey();
        this.stream = EventStream.of(pipeline, origin, published);
        this.nulls = new NullCheck(published, columns, relaxed -> relaxed);
        this.key = schema.keyColumns();
        this.matched = pipeline.enrichments().stream()
                .flatMap(enrichment -> enrichment.match().keySet().stream())
                .flatMap(name -> Column.find(columns, name).stream())
                .collect(Collectors.toSet());
        this.labels = new byte[columns.size()][];
        List<Column> generated = schema.generatedColumns();
        for (int index = 0; index < labels.length; index++) {
            Column column = columns.get(index);
            if (generated.contains(column) && column.streamed()) {
                streamed.put(index, new EnrichedField.Slot(column.name(), column.type(), Map.of()));
            }
            boolean hidden = column.withheld()
                    || generated.contains(column)
                    || stream.enrichments().contains(column.name());
            labels[index] = hidden ? null : JsonBuffer.label(column.name());
        }
    }

    private static List<String> currentNames(TableSchema table, List<String> names, String setting) {
        return names.stream()
                .map(name -> table.columns()
                        .get(table.publishedColumn(name, setting))
                        .name())
                .toList();
    }

    /** With the types that the primary and the queue have. */
    public TableSchema schema() {
        return schema;
    }

    TableSchema published() {
        return published;
    }

    @Nullable
    MaskKey maskKey() {
        return maskKey;
    }

    @Override
    public ChangeEvent decode(StagedRow staged) {
        Row row = new TextRow(this, staged, true);
        byte[] keyText = row.text(key);
        return new ChangeEvent(
                ChangeEvent.Op.CREATE,
                nulls.schemaOf(staged::isNull),
                keyText == null ? "" : new String(keyText, UTF_8),
                null,
                row,
                null,
                List.of(),
                ChangeEvent.Commit.NONE,
                staged.seq(),
                staged.replay(),
                streamed.isEmpty() || staged.replay() ? List.of() : generatedValues(staged),
                false);
    }

    /** Those that replication has brought along, which need not be looked up. */
    private List<EnrichedField> generatedValues(StagedRow staged) {
        List<EnrichedField> fields = new ArrayList<>();
        streamed.forEach((index, slot) -> {
            Column column = columns().get(index);
            if (!staged.isNull(index) || staged.seq() > column.addedAfter()) {
                JsonBuffer json = new JsonBuffer(32);
                staged.writeJson(index, column.type(), json);
                fields.add(new EnrichedField(slot, json.toBytes()));
            }
        });
        return List.copyOf(fields);
    }

    void openJson(TextRow row, JsonBuffer out) {
        StagedRow staged = row.staged();
        out.append('{');
        for (int index = 0; index < labels.length; index++) {
            Column column = columns().get(index);
            byte[] label = labels[index];
            // A row from before a column was added, or after it was dropped, has no value for it, not a NULL.
            boolean absent = staged.isNull(index) && (column.dropped() || staged.seq() <= column.addedAfter());
            if (label != null && !absent) {
                out.appendLabel(label);
                row.writeJson(index, out);
            }
        }
    }

    @Override
    public EventStream stream() {
        return stream;
    }

    @Override
    public List<Column> columns() {
        return schema.columns();
    }

    @Override
    public List<Integer> keyColumns() {
        return key;
    }

    /** An enrichment may look up a column that is withheld. */
    @Override
    public boolean isFetched(int column) {
        return !columns().get(column).withheld() || matched.contains(column);
    }
}
