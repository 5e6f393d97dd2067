package dev.relay.documents;

import dev.relay.failure.Failure;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.bson.Document;

/**
 * One collection's mapping in a live mirror. MySQL commits on DDL, so a saved mapping is only an intention: what has
 * been done is always read from the server, and the rest is done again. Not thread-safe.
 */
public final class LiveMapping {
    /** The schema in which a mirror keeps its own records. */
    public static final String OWN_SCHEMA = "relay_mirror";

    /** The comment on {@code _id} that tells a table of Relay's from one that someone has put in its place. */
    static final String MARK = "Mirrored by Relay";

    /**
     * The statements that bring the server in step. Drop the obstacles, save the mapping, then run the rest: a crash at
     * any point then leaves nothing that the saved mapping does not know. Rows need only the first two lists.
     *
     * @param obstacles drops of the indexes that could refuse a row
     */
    public record Plan(List<String> obstacles, List<String> tables, List<String> indexDrops, List<String> indexes) {}

    private final MappingCatalog catalog;
    private final CollectionMapping collection;
    private final List<String> leftOut = new ArrayList<>();
    private final RetiredIndexes retired;

    private LiveMapping(MappingCatalog catalog, CollectionMapping collection) {
        this.catalog = catalog;
        this.collection = collection;
        this.retired = new RetiredIndexes(collection);
    }

    public static String schemaName(Dialect dialect, Namespace namespace) {
        return emptyCatalog(dialect).schema(namespace.database()).name;
    }

    /**
     * For a collection that has no mapping. Refuses one whose name is that of someone else's table.
     *
     * @param recorded the tables in the schema that other collections' mappings name
     */
    public static LiveMapping start(
            Dialect dialect, Namespace namespace, Inventory server, Collection<String> recorded) {
        MappingCatalog catalog = emptyCatalog(dialect);
        Schema schema = catalog.schema(namespace.database());
        recorded.forEach(schema.names::reserve);
        String usual = schema.names.next(dialect.tableLabel(namespace.collection()));
        if (server.tables().contains(usual)) {
            throw Failure.needsPerson(schema.qualify(usual) + " is where the collection " + namespace
                    + " belongs, but Relay did not create it and will not touch it. Rename it or drop it.");
        }
        reserve(schema, server);
        return new LiveMapping(catalog, catalog.mapping(namespace));
    }

    public static LiveMapping restore(Dialect dialect, String saved) {
        Document document = Document.parse(saved);
        MappingCatalog catalog = CatalogCodec.restore(document, dialect);
        LiveMapping mapping = new LiveMapping(catalog, catalog.collections().get(0));
        mapping.leftOut.addAll(document.getList("leftOut", String.class));
        mapping.retired.restore(document.get("retired", Document.class));
        return mapping;
    }

    /** Call {@link #plan} first. */
    public String save() {
        return CatalogCodec.save(catalog)
                .append("leftOut", leftOut)
                .append("retired", retired.save())
                .toJson();
    }

    public CollectionMapping collection() {
        return collection;
    }

    public String schemaName() {
        return collection.schema.name;
    }

    public List<String> tableNames() {
        return collection.tables.stream().map(Table::name).toList();
    }

    /** Whether documents have needed more than the last {@link #plan} provided. */
    public boolean hasGrown() {
        return collection.changed;
    }

    /** Takes note of what the server really has, and returns the tables and columns that it lacks. */
    public List<String> reconcile(Inventory server, Collection<String> recorded) {
        collection.schema.declared = server.schemaExists();
        for (Index index : collection.indexes.values()) {
            Inventory.Detail table = index.built == null
                    ? null
                    : server.details().get(index.built.table().name());
            if (table == null || !table.indexes().contains(index.sqlName)) {
                index.release(collection.schema);
            }
        }
        retired.reconcile(server);
        List<String> lacking = new ArrayList<>();
        for (Table table : collection.tables) {
            Inventory.Detail found = server.details().get(table.name());
            if (found != null) {
                reconcile(table, found, lacking);
            } else if (table.declared) {
                table.declared = false;
                lacking.add(table.sql());
            }
        }
        reserve(collection.schema, server);
        recorded.forEach(collection.schema.names::reserve);
        return lacking;
    }

    private void reconcile(Table table, Inventory.Detail found, List<String> lacking) {
        if (!found.comments().getOrDefault("_id", "").contains(MARK)) {
            throw Failure.needsPerson(table.sql() + " is not the table that Relay created, and Relay will not touch it."
                    + " Rename it or drop it. If only the comment on its _id was changed, run: "
                    + catalog.dialect.commentOnId(table, MARK));
        }
        found.comments().keySet().forEach(table.columnNames::reserve);
        for (SqlColumn column : table.columns) {
            if (!found.comments().containsKey(column.name)) {
                column.declaredType = null;
                lacking.add(table.sql() + "." + column.sql());
            }
        }
    }

    /** Takes the collection's full list of indexes, as {@code listIndexes} gives it. */
    public void follow(List<BsonDocument> indexes) {
        leftOut.clear();
        leftOut.addAll(new Ddl(catalog, drop -> {}).followIndexes(collection, indexes));
    }

    /** Returns the statements to run. The mapping then assumes that they have succeeded. */
    public Plan plan() {
        new Ddl(catalog, drop -> {}).dropOutdatedIndexes(collection);
        retired.collect();
        Plan plan = new Plan(retired.takeObstacles(), new ArrayList<>(), retired.drops(), new ArrayList<>());
        new Ddl(catalog, plan.tables()::add).declareTables(collection);
        Ddl indexes = new Ddl(catalog, plan.indexes()::add);
        collection.indexes.values().forEach(index -> indexes.build(collection, index));
        collection.changed = false;
        return plan;
    }

    /** What an analyst should know of these tables. Call {@link #reconcile} first. */
    public List<String> notes() {
        return Stream.concat(MappingNotes.of(collection, leftOut).stream(), retired.notes().stream())
                .toList();
    }

    private static void reserve(Schema schema, Inventory server) {
        server.tables().forEach(schema.names::reserve);
        server.otherNames().forEach(schema.names::reserve);
    }

    private static MappingCatalog emptyCatalog(Dialect dialect) {
        MappingCatalog catalog = new MappingCatalog(dialect);
        catalog.schemaNames.reserve(OWN_SCHEMA);
        return catalog;
    }
}
