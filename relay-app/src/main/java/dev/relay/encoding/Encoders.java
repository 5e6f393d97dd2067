package dev.relay.encoding;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.config.Template;
import dev.relay.encoding.debezium.DebeziumFormat;
import dev.relay.encoding.debezium.DebeziumSettings;
import dev.relay.encoding.model.Encoding;
import dev.relay.encoding.model.JsonValue;
import dev.relay.encoding.model.LogicalType;
import dev.relay.encoding.typed.FormerTypes;
import dev.relay.encoding.typed.TypedFormat;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Column;
import dev.relay.event.EnrichedField;
import dev.relay.event.EventStream;
import dev.relay.event.Row;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.PgText;
import dev.relay.postgres.PgType;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the encoders for a sink's settings. Each method throws a {@link Failure}, which names the setting, if that
 * asks for a column that the events lack.
 */
public record Encoders(EventStream stream) {
    /** Follows a column's name in a template, for {@code 2026-05-01T12:00:00+00:00} in place of PostgreSQL's spelling. */
    private static final String RFC_3339 = ":rfc3339";

    /** Messages of JSON, for a sink that offers no more than a choice of format. */
    public MessageEncoder messages(FormatConfig config) {
        return messages(config, new JsonEncoding(), null, false, "");
    }

    /** A {@code column} or enrichment, if named, is the value. {@code jsonKey} is for a log's key of one column. */
    public MessageEncoder messages(
            FormatConfig config, Encoding encoding, @Nullable String column, boolean jsonKey, String setting) {
        if (config.isDebezium() && column != null) {
            return new OutboxMessages(config, encoding, stream, log().publishedColumn(column, setting), key(false));
        }
        if (config.isDebezium()) {
            return new DebeziumMessages(config, encoding, stream.origin().pipeline());
        }
        boolean hasEnvelope = hasEnvelope(config);
        Encoder values =
                column != null ? only(column, setting) : hasEnvelope ? new EnvelopeEncoder() : new RowEncoder();
        if (encoding instanceof JsonEncoding) {
            return new PlainMessages(key(jsonKey), values, hasEnvelope);
        }
        LogicalType instants = encoding.instants();
        MessageEncoder typed = new TypedMessages(new TypedFormat(instants, hasEnvelope, column), encoding, hasEnvelope);
        return stream.isMirror()
                ? typed
                : new TypedLogMessages(
                        typed,
                        new FormerTypes(instants),
                        key(false),
                        event -> column == null || values.encode(event) != null);
    }

    /** A published column as it is, or else an enrichment's JSON. One that found no row is like a NULL. */
    private Encoder only(String name, String setting) {
        if (!stream.enrichments().contains(name)
                || log().column(name)
                        .filter(column -> !column.withheld() && !column.dropped())
                        .isPresent()) {
            return raw(log().publishedColumn(name, setting));
        }
        return event -> event.fields().stream()
                .filter(field -> field.slot().name().equals(name))
                .map(EnrichedField::json)
                .filter(json -> !JsonValue.of(json).isNull())
                .findAny()
                .orElse(null);
    }

    /** Warns of columns whose values the format would refuse. */
    public void check(FormatConfig config, List<TableSchema> tables, String sink, Findings findings) {
        if (!config.isDebezium()) {
            return;
        }
        DebeziumFormat format = new DebeziumFormat(
                new DebeziumSettings(config.debezium()), stream.origin().pipeline());
        tables.forEach(table -> format.unknownColumns(table)
                .forEach(column ->
                        findings.warning("sink " + sink + ": Debezium has no type for the column " + column.name()
                                + " of " + table.table() + ", so a row with a value there will be a dead letter. "
                                + DebeziumFormat.UNKNOWN_TYPE_REMEDY + ".")));
    }

    private boolean hasEnvelope(FormatConfig config) {
        return stream.hasEnvelopes() && !config.format().equals("row");
    }

    /** A change to a whole table has no key, nor has a log's row whose one key column is NULL. */
    public Encoder key(boolean json) {
        if (stream.isMirror()) {
            return event -> event.key().isEmpty() ? null : event.key().getBytes(UTF_8);
        }
        List<Integer> key = log().keyColumns();
        return event -> {
            byte[] text = row(event).text(key);
            return json && text != null ? row(event).json(key) : text;
        };
    }

    /** Is the same for an event and its duplicates. A mirror's {@code relay_seq} is on disk before any worker sees it. */
    public Encoder id() {
        if (stream.isMirror()) {
            return event -> (event.commit().lsn() + "-" + event.seq()).getBytes(UTF_8);
        }
        List<Integer> id = log().idColumns();
        return event -> row(event).text(id);
    }

    /** A header that is a column, or text with parts. Events can do without one whose column has been dropped. */
    public Encoder header(List<String> columns, @Nullable Template text, String setting) {
        ToIntFunction<String> index = name -> Column.find(log().columns(), name)
                .filter(found -> log().columns().get(found).dropped()
                        && !log().columns().get(found).withheld())
                .orElseGet(() -> log().publishedColumn(name, setting));
        if (text == null) {
            return raw(index.applyAsInt(columns.get(0)));
        }
        Function<ChangeEvent, @Nullable String> filled = fill(text, index);
        return event -> {
            String header = filled.apply(event);
            return header == null ? null : header.getBytes(UTF_8);
        };
    }

    /** Where an event goes, such as its topic. Null if a column that the name needs is NULL. */
    public Function<ChangeEvent, @Nullable String> name(Template template, String setting) {
        return fill(template, name -> log().publishedColumn(name, setting));
    }

    /** In a mirror, a template's parts name the table. A collection's database is also its schema. */
    public static String name(Template template, TableSchema table) {
        return requireNonNull(template.fill(part -> switch (template.columns().get(part)) {
            case "schema" -> table.table().schema();
            case "db" -> table.database();
            case "cluster" -> table.cluster();
            default -> table.table().name();
        }));
    }

    private Function<ChangeEvent, @Nullable String> fill(Template template, ToIntFunction<String> index) {
        if (stream.isMirror()) {
            return event -> name(template, event.schema());
        }
        List<Encoder> parts =
                template.columns().stream().map(name -> part(name, index)).toList();
        return event -> template.fill(part -> {
            byte[] text = parts.get(part).encode(event);
            return text == null ? null : new String(text, UTF_8);
        });
    }

    private Encoder part(String name, ToIntFunction<String> index) {
        if (!name.endsWith(RFC_3339) || log().column(name).isPresent()) {
            int column = index.applyAsInt(name);
            return event -> row(event).text(column);
        }
        int column = index.applyAsInt(name.substring(0, name.length() - RFC_3339.length()));
        if (log().columns().get(column).type().kind() != PgType.Kind.TIMESTAMPTZ) {
            throw Failure.needsPerson("{" + name + "} needs a column of the type timestamptz. Name another.");
        }
        return event -> {
            JsonValue time = JsonValue.of(row(event).json(List.of(column)));
            return time.isNull() ? null : time.text().getBytes(UTF_8);
        };
    }

    /** A bytea column's bytes, or any other column's text. */
    private Encoder raw(int column) {
        if (log().columns().get(column).type().kind() != PgType.Kind.BYTEA) {
            return event -> row(event).text(column);
        }
        return event -> {
            byte[] input = row(event).input(column);
            return input == null ? null : PgText.bytes(new String(input, UTF_8));
        };
    }

    private TableSchema log() {
        return requireNonNull(stream.log());
    }

    private static Row row(ChangeEvent event) {
        return requireNonNull(event.after());
    }
}
