package dev.relay.oplog;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;
import org.bson.Document;
import org.bson.types.Binary;

/** Keeps the operations of partial and prepared transactions until the entry that decides them. */
final class OpenTransactions implements AutoCloseable {
    /** A transaction's operations so far, and where its first entry is. */
    private record Open(String place, Spool operations) {}

    private final Map<String, Open> open = new LinkedHashMap<>();
    private final Warnings warnings;

    OpenTransactions(Warnings warnings) {
        this.warnings = warnings;
    }

    static boolean isUndecided(BsonDocument applyOps) {
        return BsonBoolean.TRUE.equals(applyOps.get("partialTxn")) || BsonBoolean.TRUE.equals(applyOps.get("prepare"));
    }

    /** Whether earlier entries may hold a part of this one's transaction. */
    boolean continues(Entry entry) {
        return entry.o().containsKey("count") || (!open.isEmpty() && open.containsKey(key(entry)));
    }

    void add(Entry entry) {
        Open transaction = open.computeIfAbsent(key(entry), key -> new Open(entry.place(), new Spool()));
        for (BsonValue operation : Entry.array(entry.o(), "applyOps")) {
            transaction.operations().add(entry.inner(operation).fields());
        }
        // The last part says how many operations there are in all.
        if (entry.o().isNumber("count")
                && entry.o().getNumber("count").longValue()
                        > transaction.operations().count()) {
            abort(entry);
        }
    }

    void commit(Entry entry, Consumer<BsonDocument> apply) {
        Open transaction = open.remove(key(entry));
        if (transaction == null) {
            warnings.once(entry.place() + ": a transaction that began before the oplog's start was not applied");
            return;
        }
        try (Spool operations = transaction.operations()) {
            operations.drainDocuments(apply);
        }
    }

    void abort(Entry entry) {
        Open transaction = open.remove(key(entry));
        if (transaction != null) {
            transaction.operations().close();
        }
    }

    void reportUnfinished() {
        open.values()
                .forEach(transaction -> warnings.once(transaction.place()
                        + ": the transaction that starts here is unfinished, and its "
                        + transaction.operations().count()
                        + " operation(s) were not applied. With --state, the next file can finish it"));
    }

    /** Moves the unfinished transactions into a document for the state file. */
    Document save() {
        Document saved = new Document();
        open.forEach((key, transaction) -> {
            List<Binary> operations = new ArrayList<>();
            transaction.operations().drain((bytes, tag) -> operations.add(new Binary(bytes)));
            saved.put(key, operations);
        });
        return saved;
    }

    void restore(Document saved) {
        for (String key : saved.keySet()) {
            Spool spool = new Spool();
            open.put(key, new Open("an earlier file", spool));
            saved.getList(key, Binary.class).forEach(operation -> spool.add(operation.getData(), 0));
        }
    }

    @Override
    public void close() {
        open.values().forEach(transaction -> transaction.operations().close());
    }

    private static String key(Entry entry) {
        BsonDocument fields = entry.fields();
        return new BsonDocument("lsid", fields.get("lsid", BsonNull.VALUE))
                .append("txnNumber", fields.get("txnNumber", BsonNull.VALUE))
                .toJson();
    }
}
