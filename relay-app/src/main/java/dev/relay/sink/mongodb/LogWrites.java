package dev.relay.sink.mongodb;

import dev.relay.event.Column;
import dev.relay.event.Event;
import dev.relay.event.LogShape;
import dev.relay.postgres.PgType;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;

/** A log's events, as writes to one collection. */
final class LogWrites implements Writes {
    private static final String KEY = RowDocuments.OWN + "_key";

    /** A query for a value of these types can find others too. */
    private static final Set<PgType.Kind> INEXACT =
            EnumSet.of(PgType.Kind.TIMESTAMP, PgType.Kind.TIMESTAMPTZ, PgType.Kind.JSON, PgType.Kind.ARRAY);

    private final LogShape shape;
    private final boolean latest;
    private final String collection;
    private final Optional<String> flaw;
    private final Map<String, PgType> types;
    private final BsonValues values;
    private final Ids keys;
    private final Ids ids;
    private final boolean keyHasFields;

    LogWrites(LogShape shape, MongoSinkConfig config) {
        this.shape = shape;
        this.latest = config.latest();
        this.collection = config.collections().fill("", "", shape.table());
        this.flaw = config.collections().flaw(collection);
        this.types = RowDocuments.types(shape.columns());
        this.values = new BsonValues(config.textTimestamps(), false);
        List<Column> key = columns(shape.keyColumns());
        List<String> keyNames = key.stream().map(Column::name).toList();
        this.keys = new Ids(keyNames, types, config.textTimestamps());
        this.ids =
                new Ids(columns(shape.idColumns()).stream().map(Column::name).toList(), types, config.textTimestamps());
        this.keyHasFields = shape.keyColumns().stream().allMatch(shape::isPublished)
                && key.stream()
                        .allMatch(column -> !INEXACT.contains(column.type().kind())
                                && column.name().matches("[^$._][^.]*"));
    }

    private List<Column> columns(List<Integer> indexes) {
        return indexes.stream().map(shape.columns()::get).toList();
    }

    String collection() {
        return collection;
    }

    Optional<String> flaw() {
        return flaw;
    }

    @Override
    public Write of(Event event) {
        flaw.ifPresent(reason -> {
            throw new Unwritable(reason);
        });
        return latest ? forKey(event) : forEvent(event);
    }

    private Write forKey(Event event) {
        BsonValue key = keys.of(shape.object(event, shape.keyColumns()));
        boolean deletes = event.fate() == Event.Fate.DELETE_KEY;
        BsonDocument document = deletes ? new BsonDocument() : RowDocuments.of(keys, key, row(event));
        Replays.note(document, shape, event);
        return Write.of(
                deletes ? Write.Kind.DELETE : Write.Kind.REPLACE, collection, key, RowDocuments.packed(document));
    }

    private Write forEvent(Event event) {
        if (event.fate() == Event.Fate.DELETE_KEY) {
            byte[] key = shape.object(event, shape.keyColumns());
            BsonDocument filter = keyHasFields ? values.row(key, types) : new BsonDocument(KEY, keys.of(key));
            return Write.of(Write.Kind.ERASE, collection, BsonNull.VALUE, filter);
        }
        BsonValue id = ids.of(shape.object(event, shape.idColumns()));
        if (id.isNull()) {
            throw new Unwritable("the row's id is NULL, so it cannot be told from others");
        }
        BsonDocument document = RowDocuments.of(ids, id, row(event));
        if (!keyHasFields) {
            document.put(KEY, keys.of(shape.object(event, shape.keyColumns())));
        }
        return Write.of(Write.Kind.REPLACE, collection, id, RowDocuments.packed(document));
    }

    private BsonDocument row(Event event) {
        return values.row(shape.rowJson(event), types, event.members());
    }
}
