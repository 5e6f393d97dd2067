package dev.relay.encoding.bson;

import static java.util.Objects.requireNonNull;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Row;
import dev.relay.event.TableSchema;
import dev.relay.postgres.PgType;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;

/** A log's events, as writes to one collection. */
final class LogWriteEncoder implements WriteEncoder {
    private static final String KEY = RowDocuments.OWN + "_key";

    /** A query for a value of these types can find others too. */
    private static final Set<PgType.Kind> INEXACT =
            EnumSet.of(PgType.Kind.TIMESTAMP, PgType.Kind.TIMESTAMPTZ, PgType.Kind.JSON, PgType.Kind.ARRAY);

    private final List<Integer> keyColumns;
    private final List<Integer> idColumns;
    private final boolean latest;
    private final Target target;
    private final Map<String, PgType> types;
    private final BsonValues values;
    private final Ids keys;
    private final Ids ids;
    private final boolean keyHasFields;

    LogWriteEncoder(
            TableSchema log,
            List<String> enrichments,
            CollectionTemplate template,
            boolean textTimestamps,
            boolean latest) {
        String collection = template.fill("", "", log.table());
        this.keyColumns = log.keyColumns();
        this.idColumns = log.idColumns();
        this.latest = latest;
        this.target = new Target(collection, template.flaw(collection));
        this.types = RowDocuments.types(log.columns());
        this.values = new BsonValues(textTimestamps, false);
        this.keys = new Ids(log.key(), types, textTimestamps);
        this.ids = new Ids(log.id(), types, textTimestamps);
        this.keyHasFields = log.columnsAt(keyColumns).stream()
                .allMatch(column -> !enrichments.contains(column.name())
                        && !INEXACT.contains(column.type().kind())
                        && column.name().matches("[^$._][^.]*"));
    }

    @Override
    public Target target(TableSchema table) {
        return target;
    }

    @Override
    public Write of(ChangeEvent event) {
        target.flaw().ifPresent(reason -> {
            throw new Unwritable(reason);
        });
        Row row = requireNonNull(event.after());
        return latest ? forKey(event, row) : forEvent(event, row);
    }

    private Write forKey(ChangeEvent event, Row row) {
        BsonValue key = keys.of(row.object(keyColumns));
        BsonDocument document =
                event.tombstone() ? new BsonDocument() : RowDocuments.of(keys, key, values.row(event, types));
        EventOrder.note(document, row, idColumns);
        Write.Kind kind = event.tombstone() ? Write.Kind.DELETE : Write.Kind.REPLACE;
        return Write.of(kind, target.collection(), key, RowDocuments.packed(document));
    }

    private Write forEvent(ChangeEvent event, Row row) {
        if (event.tombstone()) {
            byte[] key = row.object(keyColumns);
            BsonDocument filter = keyHasFields ? values.row(key, types) : new BsonDocument(KEY, keys.of(key));
            return Write.of(Write.Kind.ERASE, target.collection(), BsonNull.VALUE, filter);
        }
        BsonValue id = ids.of(row.object(idColumns));
        if (id.isNull()) {
            throw new Unwritable("the row's id is NULL, so it cannot be told from others");
        }
        BsonDocument document = RowDocuments.of(ids, id, values.row(event, types));
        if (!keyHasFields) {
            document.put(KEY, keys.of(row.object(keyColumns)));
        }
        return Write.of(Write.Kind.REPLACE, target.collection(), id, RowDocuments.packed(document));
    }
}
