package dev.relay.oplog;

import dev.relay.documents.Dialect;
import dev.relay.documents.ExtendedJson;
import dev.relay.documents.MappingCatalog;
import dev.relay.documents.Namespace;
import dev.relay.failure.Failure;
import java.util.Set;
import java.util.function.BiConsumer;
import org.bson.BsonDocument;
import org.bson.BsonValue;

/** Sends each entry to the code that translates it, and each transaction once it has committed. */
final class Translator implements AutoCloseable {
    private static final String TIME_SERIES = "system.buckets.";

    private final Script script;
    private final OpenTransactions transactions;
    private final Warnings warnings;
    private final WriteTranslator writes;
    private final CommandTranslator commands;
    private final ShardKeys shardKeys = new ShardKeys();

    Translator(
            MappingCatalog catalog, Dialect dialect, Script script, OpenTransactions transactions, Warnings warnings) {
        this.script = script;
        this.transactions = transactions;
        this.warnings = warnings;
        TableLifecycle tables = new TableLifecycle(catalog, script, warnings);
        this.writes = new WriteTranslator(tables, script, dialect);
        this.commands = new CommandTranslator(tables);
    }

    void apply(Entry entry) {
        switch (entry.op()) {
            case "i" -> write(entry, writes::insert);
            case "u" -> write(entry, writes::update);
            case "d" -> write(entry, writes::delete);
            case "c" -> command(entry);
            default -> {
                if (!IgnoredEntries.includes(entry)) {
                    throw Failure.needsPerson(
                            "unknown op " + ExtendedJson.mention(entry.op()) + ": expected i, u, d, c or n");
                }
            }
        }
    }

    @Override
    public void close() {
        writes.close();
    }

    private void write(Entry entry, BiConsumer<Namespace, Entry> write) {
        Namespace namespace = Namespace.parse(entry.ns());
        if (!namespace.isSystem()) {
            shardKeys.check(namespace, entry);
            write.accept(namespace, entry);
        } else if (namespace.collection().startsWith(TIME_SERIES)) {
            warnings.once(namespace + " holds a time-series collection in MongoDB's internal format, and was skipped");
        }
    }

    private void command(Entry entry) {
        String name = CommandTranslator.name(entry.o());
        switch (name) {
            case "applyOps" -> applyOps(entry);
            case "commitTransaction" -> commit(entry);
            case "abortTransaction" -> transactions.abort(entry);
            default -> {
                if (!IgnoredEntries.isCommand(name)) {
                    commands.apply(name, entry);
                }
                if (Set.of("drop", "dropDatabase", "renameCollection", "emptycapped")
                        .contains(name)) {
                    shardKeys.forget();
                }
            }
        }
    }

    private void applyOps(Entry entry) {
        BsonDocument fields = entry.fields();
        if (OpenTransactions.isUndecided(entry.o())) {
            transactions.add(entry);
        } else if (fields.isNumber("multiOpType")
                && fields.getNumber("multiOpType").intValue() == 1) {
            // Ordinary inserts, which the server only logged together.
            applyEach(entry);
        } else if (transactions.continues(entry)) {
            transactions.add(entry);
            commit(entry);
        } else {
            script.atomically(() -> applyEach(entry));
        }
    }

    private void applyEach(Entry entry) {
        for (BsonValue operation : Entry.array(entry.o(), "applyOps")) {
            apply(entry.inner(operation));
        }
    }

    private void commit(Entry entry) {
        script.atomically(() -> transactions.commit(entry, operation -> apply(entry.inner(operation))));
    }
}
