package dev.relay.oplog;

import dev.relay.documents.ExtendedJson;
import dev.relay.documents.Namespace;
import dev.relay.failure.Failure;
import java.util.Set;
import java.util.function.Consumer;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonValue;

/** Translates the commands that concern collections and indexes. */
record CommandTranslator(TableLifecycle tables) {
    private static final Set<String> WITH_OPTIONS = Set.of(
            "applyOps",
            "commitTransaction",
            "create",
            "createIndexes",
            "commitIndexBuild",
            "dropIndexes",
            "renameCollection");

    /** A command is named by its first field, but some tools sort the fields of what they save. */
    static String name(BsonDocument o) {
        if (o.isEmpty()) {
            throw Failure.needsPerson("the command is empty");
        }
        return o.keySet().stream()
                .filter(name -> WITH_OPTIONS.contains(name) || IgnoredEntries.isCommand(name))
                .findFirst()
                .orElse(o.getFirstKey());
    }

    void apply(String name, Entry entry) {
        BsonDocument o = entry.o();
        Namespace on = Namespace.parse(entry.ns());
        switch (name) {
            case "create" -> onCollection(on, o, name, namespace -> create(namespace, o));
            case "drop" -> onCollection(on, o, name, tables::drop);
            case "emptycapped" -> onCollection(on, o, name, tables::empty);
            case "createIndexes", "commitIndexBuild" ->
                onCollection(on, o, name, namespace -> addIndexes(namespace, o));
            case "dropIndexes", "dropIndex", "deleteIndexes", "deleteIndex" ->
                onCollection(on, o, name, namespace -> tables.dropIndex(namespace, Entry.text(o, "index")));
            case "renameCollection" -> rename(o);
            case "dropDatabase" -> {
                if (!on.isSystem()) {
                    tables.dropDatabase(on.database());
                }
            }
            case "convertToCapped" -> {}
            default -> {
                if (!on.isSystem()) {
                    throw Failure.needsPerson("unknown command " + ExtendedJson.mention(name));
                }
            }
        }
    }

    private static void onCollection(Namespace on, BsonDocument o, String name, Consumer<Namespace> action) {
        Namespace namespace = new Namespace(on.database(), Entry.text(o, name));
        if (!namespace.isSystem()) {
            action.accept(namespace);
        }
    }

    private void create(Namespace namespace, BsonDocument o) {
        if (!o.containsKey("viewOn")) {
            tables.catchUp(tables.own(namespace));
        }
    }

    private void addIndexes(Namespace namespace, BsonDocument o) {
        if (!o.containsKey("indexes")) {
            tables.addIndex(namespace, o);
            return;
        }
        for (BsonValue index : Entry.array(o, "indexes")) {
            if (!index.isDocument()) {
                throw Failure.needsPerson("\"indexes\" holds something that is not an index");
            }
            tables.addIndex(namespace, index.asDocument());
        }
    }

    private void rename(BsonDocument o) {
        Namespace from = Namespace.parse(Entry.text(o, "renameCollection"));
        Namespace to = Namespace.parse(Entry.text(o, "to"));
        if (from.isSystem() && !to.isSystem()) {
            throw Failure.needsPerson(to + " is replaced by the system collection " + from
                    + ", whose documents are skipped, so its rows would be lost."
                    + " Copy the collection afresh, and convert from the next entry");
        } else if (to.isSystem() && !from.isSystem()) {
            tables.drop(from);
        } else if (!from.isSystem() && !from.equals(to)) {
            // Since 4.2 dropTarget is the dropped collection's UUID.
            tables.rename(from, to, !o.get("dropTarget", BsonBoolean.FALSE).equals(BsonBoolean.FALSE));
        }
    }
}
