package dev.relay.encoding.debezium;

import static dev.relay.encoding.debezium.SourceBlock.NUMBER;
import static dev.relay.encoding.debezium.SourceBlock.TEXT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.relay.encoding.debezium.DebeziumStruct.Member;
import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.DataType.Field;
import dev.relay.encoding.model.JsonValue;
import dev.relay.encoding.model.RecordFormat;
import dev.relay.encoding.model.RecordMapping;
import dev.relay.encoding.model.ValueWriter;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Column;
import dev.relay.event.EnrichedField;
import dev.relay.event.Row;
import dev.relay.event.TableSchema;
import dev.relay.postgres.PgType;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The keys and envelopes of Debezium 3.7's PostgreSQL connector. */
public final class DebeziumFormat implements RecordFormat {
    public static final String UNKNOWN_TYPE_REMEDY =
            "Set include.unknown.datatypes to true to send it as bytes, or to false to go without it";

    private static final Field SOURCE = new Field("source", SourceBlock.TYPE);
    private static final Field TRANSACTION = new Field(
            "transaction",
            DataType.struct(
                            "",
                            List.of(
                                    new Field("id", TEXT),
                                    new Field("total_order", NUMBER),
                                    new Field("data_collection_order", NUMBER)))
                    .named("event.block", 1)
                    .optional(true));
    private static final Field OP = new Field("op", TEXT);
    private static final Field MILLIS = new Field("ts_ms", NUMBER.optional(true));

    private final DebeziumSettings settings;
    private final DebeziumTypes types;
    private final String prefix;

    public DebeziumFormat(DebeziumSettings settings, String pipeline) {
        this.settings = settings;
        this.types = new DebeziumTypes(settings);
        this.prefix = settings.prefix(pipeline);
    }

    /** The columns whose values would make dead letters, because Debezium has no type for them. */
    public List<Column> unknownColumns(TableSchema table) {
        return published(table).stream()
                .filter(column -> types.of(column.type()) == null && !isLeftOut(column, table))
                .toList();
    }

    @Override
    public @Nullable RecordMapping key(TableSchema table) {
        if (table.keyless()) {
            return null;
        }
        List<Member> members =
                table.columnsAt(table.keyColumns()).stream().map(this::member).toList();
        DebeziumStruct key = struct(name(table) + ".Key", members);
        return new RecordMapping(key.type(), (event, out) -> key.write(keyOf(event), key.type(), out));
    }

    TypeMapping mappingOrText(Column column) {
        return requireNonNullElse(member(column).mapping(), DebeziumTypes.TEXT.optional(true));
    }

    String rowName(TableSchema table) {
        return adjusted(name(table) + ".Value");
    }

    private static JsonValue keyOf(ChangeEvent event) {
        return JsonValue.of(event.key().getBytes(UTF_8));
    }

    @Override
    public RecordMapping value(TableSchema table, List<EnrichedField.Slot> slots) {
        List<Member> members = new ArrayList<>();
        published(table).stream()
                .filter(column -> !isLeftOut(column, table))
                .map(this::member)
                .forEach(members::add);
        slots.stream()
                .filter(slot -> table.column(slot.name()).isEmpty())
                .forEach(slot -> members.add(new Member(slot.name(), enrichment(table, slot), false)));
        DebeziumStruct rows = struct(name(table) + ".Value", members);
        DataType row = rows.type().optional(true);
        Field before = new Field("before", row);
        Field after = new Field("after", row);
        DataType envelope = DataType.struct(
                        "",
                        List.of(before, after, SOURCE, TRANSACTION, OP, MILLIS, SourceBlock.MICROS, SourceBlock.NANOS))
                .named(adjusted(name(table) + ".Envelope"), 2);
        SourceBlock source = new SourceBlock(prefix, table);
        return new RecordMapping(envelope, (event, out) -> {
            out.start(envelope, envelope.fields().size());
            out.field(before);
            if (event.before() == null && event.op() == ChangeEvent.Op.DELETE) {
                rows.write(keyOf(event), row, out);
            } else {
                write(rows, event.before(), List.of(), List.of(), row, out);
            }
            out.field(after);
            write(rows, event.after(), event.fields(), event.unchanged(), row, out);
            out.field(SOURCE);
            source.write(event, out);
            writeRest(event, out);
            out.end(envelope);
        });
    }

    private static void write(
            DebeziumStruct rows,
            @Nullable Row row,
            List<EnrichedField> added,
            List<String> unavailable,
            DataType type,
            ValueWriter out) {
        if (row == null) {
            out.writeNull(type);
        } else {
            rows.write(JsonValue.of(row.json()), row.exactTexts(), added, unavailable, type, out);
        }
    }

    private static void writeRest(ChangeEvent event, ValueWriter out) {
        Instant now = Instant.now();
        long nanos = now.getEpochSecond() * 1_000_000_000 + now.getNano();
        SourceBlock.none(TRANSACTION, out);
        SourceBlock.text(OP, new byte[] {(byte) event.op().letter()}, out);
        SourceBlock.number(MILLIS, nanos / 1_000_000, out);
        SourceBlock.number(SourceBlock.MICROS, nanos / 1_000, out);
        SourceBlock.number(SourceBlock.NANOS, nanos, out);
    }

    private static List<Column> published(TableSchema table) {
        return table.columns().stream()
                .filter(column -> !column.withheld() && !column.dropped())
                .toList();
    }

    /** Without a part of its key, one row would pass for another. */
    private boolean isLeftOut(Column column, TableSchema table) {
        return settings.dropsUnknownTypes()
                && types.of(column.type()) == null
                && !table.key().contains(column.name());
    }

    /** A generated column is read from the primary, where its row may be gone. */
    private Member member(Column column) {
        TypeMapping mapping = types.of(column.type());
        if (mapping == null) {
            return new Member(column.name(), null, false);
        }
        boolean required = column.notNull() && !column.generated();
        TypeMapping typed = required ? mapping : mapping.optional(true);
        return new Member(column.name(), typed.withDefault(ColumnDefaults.text(column)), required);
    }

    /** Debezium has no enrichments, so a column of a type that it lacks is simply text. */
    private TypeMapping enrichment(TableSchema table, EnrichedField.Slot slot) {
        List<Member> members = new ArrayList<>();
        slot.fields()
                .forEach((name, type) ->
                        members.add(new Member(name, orText(type).optional(true), false)));
        DebeziumStruct object = struct(name(table) + "." + DebeziumNames.field(slot.name(), "avro"), members);
        TypeMapping one = DebeziumTypes.TEXT.as(object.type()).fromJson(object::write);
        return (slot.many() ? ArrayMappings.array(PgType.TEXT, one) : one).optional(true);
    }

    private TypeMapping orText(PgType type) {
        TypeMapping mapping = types.of(type);
        return mapping == null ? DebeziumTypes.TEXT : mapping;
    }

    private DebeziumStruct struct(String name, List<Member> members) {
        String mode = settings.choice("field.name.adjustment.mode");
        return new DebeziumStruct(adjusted(name), members, field -> DebeziumNames.field(field, mode));
    }

    private String name(TableSchema table) {
        return DebeziumNames.topic(
                prefix + "." + table.table().schema() + "." + table.table().name());
    }

    private String adjusted(String name) {
        return DebeziumNames.schema(name, settings.choice("schema.name.adjustment.mode"));
    }
}
