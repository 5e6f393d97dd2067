package dev.relay.oplog;

import dev.relay.documents.CollectionMapping;
import dev.relay.documents.Ddl;
import dev.relay.documents.ExtendedJson;
import dev.relay.documents.MappingCatalog;
import dev.relay.documents.Namespace;
import dev.relay.failure.Failure;
import java.util.ArrayList;
import java.util.List;
import org.bson.BsonDocument;

/** Creates, renames and drops a collection's tables and indexes. */
final class TableLifecycle {
    private final MappingCatalog catalog;
    private final Script script;
    private final Warnings warnings;
    private final Ddl ddl;

    TableLifecycle(MappingCatalog catalog, Script script, Warnings warnings) {
        this.catalog = catalog;
        this.script = script;
        this.warnings = warnings;
        this.ddl = new Ddl(catalog, script::ddl);
    }

    CollectionMapping mapping(Namespace namespace) {
        return catalog.mapping(namespace);
    }

    /** The mapping of a collection that the script is to create, if it has not yet. Call {@link #catchUp} next. */
    CollectionMapping own(Namespace namespace) {
        CollectionMapping collection = catalog.mapping(namespace);
        if (collection.isDeclared()) {
            return collection;
        }
        if (script.withdraw(collection)) {
            warnings.once(namespace + " has changes to documents from before the oplog's start."
                    + " Its new table has only those that the oplog gives in full. If the table exists, use --no-ddl");
        }
        return catalog.restart(collection);
    }

    /** The same for an insert. Without DDL the tables exist already, so what earlier updates showed of them holds. */
    CollectionMapping forInsert(Namespace namespace) {
        if (script.withDdl()) {
            return own(namespace);
        }
        CollectionMapping collection = catalog.mapping(namespace);
        if (!collection.isDeclared()) {
            collection.adopt();
        }
        return collection;
    }

    void catchUp(CollectionMapping collection) {
        ddl.catchUp(collection);
    }

    /** For the tables that the script has created, only. */
    void alter(CollectionMapping collection) {
        if (collection.isDeclared()) {
            ddl.catchUp(collection);
        }
    }

    void empty(Namespace namespace) {
        CollectionMapping collection = catalog.mapping(namespace);
        collection.tables().forEach(table -> script.write(collection, "DELETE FROM " + table.sql()));
    }

    void drop(Namespace namespace) {
        script.flushTransaction();
        if (!script.withDdl()) {
            empty(namespace);
        }
        CollectionMapping collection = catalog.mapping(namespace);
        script.withdraw(collection);
        ddl.drop(collection);
    }

    void dropDatabase(String database) {
        for (CollectionMapping collection : catalog.collections()) {
            if (collection.namespace().database().equals(database)) {
                drop(collection.namespace());
            }
        }
        ddl.dropDatabase(database);
    }

    void rename(Namespace from, Namespace to, boolean dropTarget) {
        script.flushTransaction();
        if (dropTarget || catalog.find(to) != null) {
            drop(to);
        }
        CollectionMapping collection = catalog.mapping(from);
        boolean inPlace = script.withDdl() && from.database().equals(to.database());
        if (inPlace && collection.isDeclared()) {
            ddl.rename(collection, to);
        } else if (inPlace) {
            List<String> statements = new ArrayList<>();
            new Ddl(catalog, statements::add).rename(collection, to);
            statements.forEach(statement -> script.write(collection, statement));
        } else if (!collection.isComplete()) {
            throw Failure.needsPerson("the rows of " + from + " would have to be copied to " + to
                    + ", and its columns are unknown. Start from the collection's creation, or continue with --state");
        } else {
            ddl.move(collection, to, statement -> {
                script.write(statement);
                script.flushTransaction();
            });
        }
    }

    void addIndex(Namespace namespace, BsonDocument definition) {
        CollectionMapping collection = catalog.mapping(namespace);
        String name = Entry.text(definition, "name");
        if (!collection.addIndex(name, Entry.document(definition, "key"))) {
            warnings.once("the index " + ExtendedJson.mention(name) + " on " + namespace
                    + " is a text, geospatial or wildcard index, and was left out");
        }
        alter(collection);
    }

    void dropIndex(Namespace namespace, String name) {
        ddl.dropIndex(catalog.mapping(namespace), name);
    }
}
