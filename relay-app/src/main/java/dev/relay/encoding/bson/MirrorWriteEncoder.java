package dev.relay.encoding.bson;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Origin;
import dev.relay.event.TableSchema;
import dev.relay.postgres.PgType;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonNull;
import org.bson.BsonValue;

/** A mirror's changes, as writes to a collection for each table. */
public final class MirrorWriteEncoder implements WriteEncoder {
    private record Table(Target target, Map<String, PgType> types, Ids ids) {}

    private final CollectionTemplate template;
    private final BsonValues values;
    private final BsonValue stamp;
    private final Map<TableSchema, Table> tables = new HashMap<>();

    public MirrorWriteEncoder(Origin origin, CollectionTemplate template, boolean textTimestamps) {
        this.template = template;
        this.values = new BsonValues(textTimestamps, false);
        String setup = origin.capture() + " " + origin.generation() + " " + textTimestamps;
        this.stamp = new BsonInt32(UUID.nameUUIDFromBytes(setup.getBytes(UTF_8)).hashCode());
    }

    /** Tells this setup's documents from an earlier one's, and from other people's. It changes with the form of timestamps, since ids do. */
    @Override
    public BsonValue stamp() {
        return stamp;
    }

    @Override
    public Target target(TableSchema table) {
        return table(table).target();
    }

    public Ids ids(TableSchema table) {
        return table(table).ids();
    }

    private Table table(TableSchema table) {
        return tables.computeIfAbsent(table, schema -> {
            String collection = template.fill(schema.cluster(), schema.database(), schema.table());
            Optional<String> flaw = template.flaw(collection)
                    .map(cause -> "\"" + collection + "\" is no collection's name: " + cause
                            + ". Rename or exclude the table");
            Map<String, PgType> types = RowDocuments.types(schema.columns());
            return new Table(
                    new Target(collection, flaw), types, new Ids(schema.key(), types, values.textTimestamps()));
        });
    }

    @Override
    public Write of(ChangeEvent change) {
        Table table = table(change.schema());
        String collection = table.target().collection();
        table.target().flaw().ifPresent(flaw -> {
            throw new Unwritable(flaw);
        });
        if (change.op() == ChangeEvent.Op.TRUNCATE) {
            // One that only makes way for a copy is Relay's doing, and spares other people's documents.
            BsonDocument filter = change.commit().xid() == 0
                    ? new BsonDocument(RowDocuments.OWN, new BsonDocument("$exists", BsonBoolean.TRUE))
                    : new BsonDocument();
            return Write.of(Write.Kind.TRUNCATE, collection, BsonNull.VALUE, filter);
        }
        BsonValue id = table.ids().ofKey(change.key());
        if (endsMoveInPlace(change, table.ids(), id)) {
            return Write.of(
                    Write.Kind.PATCH, collection, id, RowDocuments.packed(new BsonDocument(RowDocuments.OWN, stamp)));
        }
        if (change.after() == null || change.tombstone()) {
            return Write.of(Write.Kind.DELETE, collection, id, new BsonDocument());
        }
        BsonDocument row = values.row(change, table.types());
        BsonDocument document =
                RowDocuments.packed(RowDocuments.of(table.ids(), id, row).append(RowDocuments.OWN, stamp));
        if (change.isMove()) {
            BsonValue formerId = table.ids().ofKey(requireNonNull(change.otherKey()));
            return new Write(Write.Kind.MOVE, collection, id, document, formerId);
        }
        return Write.of(change.isWhole() ? Write.Kind.REPLACE : Write.Kind.PATCH, collection, id, document);
    }

    /** A key that changes from 1.0 to 1.00 keeps its id, so deleting the former would delete the row. */
    private static boolean endsMoveInPlace(ChangeEvent change, Ids ids, BsonValue formerId) {
        return change.op() == ChangeEvent.Op.DELETE
                && change.otherKey() != null
                && Ids.comparable(ids.ofKey(change.otherKey())).equals(Ids.comparable(formerId));
    }

    /** A whole row's document, without what is looked up. */
    public BsonDocument columnsOf(ChangeEvent row) {
        Table table = table(row.schema());
        return RowDocuments.of(table.ids(), table.ids().ofKey(row.key()), values.row(row, table.types()));
    }
}
