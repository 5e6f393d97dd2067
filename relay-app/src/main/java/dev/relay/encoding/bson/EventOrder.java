package dev.relay.encoding.bson;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.event.Column;
import dev.relay.event.Row;
import dev.relay.event.TableSchema;
import dev.relay.postgres.Moments;
import dev.relay.postgres.PgType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.jspecify.annotations.Nullable;

/** Under {@code keep: latest}, each document records the id of the event that it was made from, to rank replays by. */
public final class EventOrder {
    /** The id as an array of numbers. They are text, since a numeric can have any size. */
    public static final String FIELD = RowDocuments.OWN + "_order";

    private EventOrder() {}

    /** Adds nothing unless each column of the id is a number, a moment or a UUID that begins with its time. */
    static void note(BsonDocument document, Row row, List<Integer> id) {
        List<@Nullable String> inputs = new ArrayList<>();
        for (int column : id) {
            byte[] text = row.input(column);
            inputs.add(text == null ? null : new String(text, UTF_8));
        }
        note(document, row.schema().columnsAt(id), inputs);
    }

    private static void note(BsonDocument document, List<Column> id, List<@Nullable String> inputs) {
        BsonArray order = new BsonArray();
        for (int part = 0; part < id.size(); part++) {
            String text = inputs.get(part);
            String rank = text == null ? null : rank(id.get(part).type(), text);
            if (rank == null) {
                return;
            }
            order.add(new BsonString(rank));
        }
        document.put(FIELD, order);
    }

    private static @Nullable String rank(PgType type, String text) {
        return switch (type.kind()) {
            case INTEGER, NUMERIC, FLOAT -> isNumber(text) ? text : null;
            case DATE, TIMESTAMP, TIMESTAMPTZ -> {
                Instant moment = Moments.parse(text.replaceFirst(" (?=\\d)", "T"));
                yield moment == null
                        ? null
                        : BigDecimal.valueOf(moment.getEpochSecond())
                                .add(BigDecimal.valueOf(moment.getNano(), 9))
                                .toPlainString();
            }
            case UUID -> text.matches(".{14}7.{21}") ? new BigInteger(text.replace("-", ""), 16).toString() : null;
            default -> null;
        };
    }

    private static boolean isNumber(String text) {
        return !text.isEmpty() && Character.isDigit(text.charAt(text.length() - 1));
    }

    /** Like the next method, for a sink that keeps the id's columns themselves. Each id is PostgreSQL's text of them. */
    public static boolean mayReplace(TableSchema log, List<@Nullable String> replay, List<@Nullable String> present) {
        BsonDocument ours = new BsonDocument();
        BsonDocument theirs = new BsonDocument();
        note(ours, log.columnsAt(log.idColumns()), replay);
        note(theirs, log.columnsAt(log.idColumns()), present);
        return mayReplace(log, ours, theirs);
    }

    /** Whether a replay of this log may take the place of a document. */
    public static boolean mayReplace(TableSchema log, BsonDocument replay, BsonDocument present) {
        if (!replay.isArray(FIELD) || !present.isArray(FIELD)) {
            // Only some UUIDs have an order, so a document without one may well be the newer.
            return replay.isArray(FIELD)
                    && log.columnsAt(log.idColumns()).stream()
                            .noneMatch(column -> column.type().kind() == PgType.Kind.UUID);
        }
        BsonArray ours = replay.getArray(FIELD);
        BsonArray theirs = present.getArray(FIELD);
        int order = 0;
        for (int part = 0; order == 0 && part < Math.min(ours.size(), theirs.size()); part++) {
            order = new BigDecimal(ours.get(part).asString().getValue())
                    .compareTo(new BigDecimal(theirs.get(part).asString().getValue()));
        }
        return order >= 0;
    }
}
