package dev.relay.sink.mongodb;

import static java.util.Objects.requireNonNull;

import com.mongodb.client.model.Projections;
import dev.relay.event.Event;
import dev.relay.event.LogShape;
import dev.relay.postgres.PgType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** Under {@code keep: latest}, keeps a replayed event from replacing a document that was made from a higher id. */
final class Replays {
    /** The id of the event that a document was made from, as numbers. They are text, since a numeric can have any size. */
    private static final String ORDER = RowDocuments.OWN + "_order";

    private Replays() {}

    /** Adds nothing unless each column of the id is a number, a moment or a UUID that begins with its time. */
    static void note(BsonDocument document, LogShape shape, Event event) {
        BsonArray order = new BsonArray();
        for (int column : shape.idColumns()) {
            String rank = event.isNull(column)
                    ? null
                    : rank(shape.columns().get(column).type(), requireNonNull(event.text(column)));
            if (rank == null) {
                return;
            }
            order.add(new BsonString(rank));
        }
        document.put(ORDER, order);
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

    /** The steps, without the replays that come too late. No other worker has their keys, so what it reads stays true. */
    static List<Step> admitted(Session session, LogShape shape, List<Step> steps) {
        List<BsonValue> replayed = steps.stream()
                .filter(step -> step.event().replay())
                .map(step -> step.write().id())
                .toList();
        if (replayed.isEmpty()) {
            return steps;
        }
        Map<Object, BsonDocument> held = new HashMap<>();
        session.find(
                steps.get(0).write().collection(),
                replayed,
                Projections.include(ORDER),
                document -> held.put(Ids.comparable(document.get(Write.ID, BsonNull.VALUE)), document));
        // Only some UUIDs have an order, so a document without one may well be the newer.
        boolean allOrdered = shape.idColumns().stream()
                .noneMatch(column -> shape.columns().get(column).type().kind() == PgType.Kind.UUID);
        List<Step> admitted = new ArrayList<>();
        for (Step step : steps) {
            Write write = step.write();
            Object key = Ids.comparable(write.id());
            BsonDocument present = held.get(key);
            if (!step.event().replay() || present == null || mayReplace(write.document(), present, allOrdered)) {
                admitted.add(step);
                held.compute(key, (same, old) -> write.kind() == Write.Kind.DELETE ? null : write.document());
            }
        }
        return admitted;
    }

    private static boolean mayReplace(BsonDocument replay, BsonDocument present, boolean allOrdered) {
        if (!replay.isArray(ORDER) || !present.isArray(ORDER)) {
            return allOrdered && replay.isArray(ORDER);
        }
        BsonArray ours = replay.getArray(ORDER);
        BsonArray theirs = present.getArray(ORDER);
        int order = 0;
        for (int part = 0; order == 0 && part < Math.min(ours.size(), theirs.size()); part++) {
            order = new BigDecimal(ours.get(part).asString().getValue())
                    .compareTo(new BigDecimal(theirs.get(part).asString().getValue()));
        }
        return order >= 0;
    }
}
