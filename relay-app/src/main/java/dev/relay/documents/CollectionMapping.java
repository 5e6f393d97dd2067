package dev.relay.documents;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * One collection's tables. The mapping only grows, and a path never moves once it has a place, which is what lets a
 * change be applied without the earlier document. Not thread-safe.
 */
public final class CollectionMapping {
    private static final int MAX_TABLES = 200;
    static final int MAX_NESTED_TABLES = 8;

    final Dialect dialect;

    /** Parents come before their children. */
    final List<Table> tables = new ArrayList<>();

    final Map<String, Index> indexes = new LinkedHashMap<>();
    Schema schema;
    String name;

    /** The kind of {@code _id} that is written without a tag: the first that was seen, ObjectIds aside. */
    @Nullable
    String plainIdKind;

    /** The same, among ids that look like an ObjectId. So ObjectIds stay plain hex even if the first id was of another kind. */
    @Nullable
    String hexIdKind;

    /** Whether the mapping has changes that {@link Ddl#catchUp} has not seen. */
    boolean changed = true;

    /** Its tables, and rows in them, were there before the mapping began. */
    boolean adopted;

    CollectionMapping(Schema schema, String name) {
        this.dialect = schema.dialect;
        this.schema = schema;
        this.name = name;
        tables.add(new Table(this, null, false));
    }

    public Namespace namespace() {
        return new Namespace(schema.database, name);
    }

    public Table table() {
        return tables.get(0);
    }

    public List<Table> tables() {
        return tables;
    }

    /** Whether the DDL for its table has been issued. */
    public boolean isDeclared() {
        return table().declared;
    }

    /** Whether the server has no column or child table for the collection beyond those mapped here. */
    public boolean isComplete() {
        return isDeclared() && !adopted;
    }

    /** Records that the tables were there before the mapping began. */
    public void adopt() {
        adopted = true;
    }

    /** The text that stands for an {@code _id} in all of the collection's tables. */
    public RowId id(BsonValue id) {
        if (plainIdKind == null && !id.isObjectId()) {
            plainIdKind = RowId.kindOf(id);
            changed = true;
        }
        if (hexIdKind == null && RowId.looksLikeObjectId(id)) {
            hexIdKind = RowId.kindOf(id);
            changed = true;
        }
        return knownId(id).orElseThrow();
    }

    private Optional<RowId> knownId(BsonValue id) {
        return Optional.ofNullable(RowId.looksLikeObjectId(id) ? hexIdKind : plainIdKind)
                .map(kind -> RowId.of(id, kind));
    }

    /** The reverse of {@link #id}. Empty for a digest, and for text that stands for no id. */
    public Optional<BsonValue> parseId(String text) {
        String kind = RowId.looksLikeObjectId(text) ? hexIdKind : plainIdKind;
        return RowId.parse(text, requireNonNullElse(kind, ValueKind.JSON.name()))
                .filter(id -> knownId(id).map(RowId::text).equals(Optional.of(text)));
    }

    /** Records an index, which {@link Ddl#catchUp} builds once its columns exist. False if SQL has nothing like it. */
    public boolean addIndex(String indexName, BsonDocument key) {
        if (!Index.isOrdinary(key)) {
            return false;
        }
        indexes.putIfAbsent(indexName, new Index(indexName, key));
        changed = true;
        return true;
    }

    /** The table for the elements of arrays at a field, added if need be; null past the caps. */
    public @Nullable Table elementsOf(Field field) {
        return field.elements == null && hasRoomUnder(field) ? add(field, false) : field.elements;
    }

    /** The table for a key of the sub-document at a field, added if need be; null if the key is an ordinary field. */
    public @Nullable Table entriesOf(Field field, String key) {
        if (field == table().root() || !ValueKeys.isValue(key)) {
            return null;
        }
        return field.entries == null && hasRoomUnder(field) ? add(field, true) : field.entries;
    }

    /** Once false for a field, this stays false. */
    public boolean hasRoomUnder(Field field) {
        return tables.size() < MAX_TABLES && field.table.keys.size() <= MAX_NESTED_TABLES && !field.isTooDeep();
    }

    private Table add(Field field, boolean keyed) {
        Table table = attach(field, keyed);
        claimName(table);
        return table;
    }

    Table attach(Field field, boolean keyed) {
        Table table = new Table(this, field, keyed);
        if (keyed) {
            field.entries = table;
        } else {
            field.elements = table;
        }
        field.remember();
        tables.add(table);
        changed = true;
        return table;
    }

    void claimName(Table table) {
        Field owner = table.owner;
        table.name(schema.claim(owner == null ? name : owner.table.name() + "__" + owner.label()));
    }
}
