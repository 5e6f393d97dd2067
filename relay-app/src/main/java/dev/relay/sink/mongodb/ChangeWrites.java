package dev.relay.sink.mongodb;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.event.Change;
import dev.relay.event.ChangeShape;
import dev.relay.event.Event;
import dev.relay.event.Layout;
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

/** The changes of a {@code tables} source, as writes to a collection for each table. */
public final class ChangeWrites implements Writes {
    /** What the rows of one layout have in common. {@code flaw} says why the collection cannot exist. */
    record Table(Layout layout, String collection, Optional<String> flaw, Map<String, PgType> types, Ids ids) {}

    private final ChangeShape shape;
    private final CollectionTemplate template;
    private final BsonValues values;
    private final BsonValue stamp;
    private final Map<Long, Table> tables = new HashMap<>();

    public ChangeWrites(ChangeShape shape, CollectionTemplate template, boolean textTimestamps) {
        this.shape = shape;
        this.template = template;
        this.values = new BsonValues(textTimestamps, false);
        String setup = shape.origin().capture() + " " + shape.origin().generation() + " " + textTimestamps;
        this.stamp = new BsonInt32(UUID.nameUUIDFromBytes(setup.getBytes(UTF_8)).hashCode());
    }

    /** Each document's field {@code _relay}. It tells this setup's documents from an earlier one's, and from other people's.
     * It changes with the form of timestamps, since ids do. */
    BsonValue stamp() {
        return stamp;
    }

    Table table(Layout layout) {
        String collection = template.fill(layout.cluster(), layout.database(), layout.table());
        Map<String, PgType> types = RowDocuments.types(layout.columns());
        return new Table(
                layout,
                collection,
                template.flaw(collection)
                        .map(flaw -> "\"" + collection + "\" is no collection's name: " + flaw
                                + ". Rename or exclude the table"),
                types,
                new Ids(layout.key(), types, values.textTimestamps()));
    }

    Table table(Change change) {
        return tables.computeIfAbsent(change.layout(), id -> table(shape.layout(change)));
    }

    @Override
    public Write of(Event event) {
        Change change = shape.change(event);
        Table table = table(change);
        table.flaw().ifPresent(flaw -> {
            throw new Unwritable(flaw);
        });
        if (change.op() == Change.Op.TRUNCATE) {
            // One that only makes way for a copy is Relay's doing, and spares other people's documents.
            BsonDocument filter = change.commit().xid() == 0
                    ? new BsonDocument(RowDocuments.OWN, new BsonDocument("$exists", BsonBoolean.TRUE))
                    : new BsonDocument();
            return Write.of(Write.Kind.TRUNCATE, table.collection(), BsonNull.VALUE, filter);
        }
        BsonValue id = table.ids().ofKey(change.key());
        if (endsMoveInPlace(change, table.ids(), id)) {
            return Write.of(
                    Write.Kind.PATCH,
                    table.collection(),
                    id,
                    RowDocuments.packed(new BsonDocument(RowDocuments.OWN, stamp)));
        }
        if (!change.hasRow() || event.fate() == Event.Fate.DELETE_KEY) {
            return Write.of(Write.Kind.DELETE, table.collection(), id, new BsonDocument());
        }
        BsonDocument row = values.row(requireNonNull(change.after()), table.types(), event.members());
        BsonDocument document =
                RowDocuments.packed(RowDocuments.of(table.ids(), id, row).append(RowDocuments.OWN, stamp));
        if (change.isMove()) {
            BsonValue formerId = table.ids().of(requireNonNull(change.before()));
            return new Write(Write.Kind.MOVE, table.collection(), id, document, formerId);
        }
        return Write.of(change.isWhole() ? Write.Kind.REPLACE : Write.Kind.PATCH, table.collection(), id, document);
    }

    /** A key that changes from 1.0 to 1.00 keeps its id, so deleting the former would delete the row. */
    private static boolean endsMoveInPlace(Change change, Ids ids, BsonValue formerId) {
        return change.op() == Change.Op.DELETE
                && change.after() != null
                && Ids.comparable(ids.of(change.after())).equals(Ids.comparable(formerId));
    }

    /** A whole row's document, without what is looked up. */
    BsonDocument columnsOf(Change row) {
        Table table = table(row);
        return RowDocuments.of(
                table.ids(), table.ids().ofKey(row.key()), values.row(requireNonNull(row.after()), table.types()));
    }
}
