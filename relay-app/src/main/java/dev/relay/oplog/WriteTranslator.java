package dev.relay.oplog;

import dev.relay.documents.CollectionMapping;
import dev.relay.documents.Dialect;
import dev.relay.documents.Flattener;
import dev.relay.documents.Namespace;
import dev.relay.documents.RowSql;
import dev.relay.documents.SqlRow;
import dev.relay.failure.Failure;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;

/** Translates inserts, updates and deletes. */
final class WriteTranslator implements AutoCloseable {
    private final TableLifecycle tables;
    private final Script script;
    private final RowSql sql;

    /**
     * The updates and deletes of collections that have no table yet. If an insert goes on to create the table, they are
     * translated again for it: a replacement among them is a whole document, which belongs there with its later changes.
     */
    private final Map<CollectionMapping, Spool> early = new HashMap<>();

    WriteTranslator(TableLifecycle tables, Script script, Dialect dialect) {
        this.tables = tables;
        this.script = script;
        this.sql = new RowSql(dialect);
    }

    void insert(Namespace namespace, Entry entry) {
        BsonValue id = entry.id("o");
        CollectionMapping before = tables.mapping(namespace);
        CollectionMapping collection = before.isDeclared() ? before : tables.forInsert(namespace);
        List<SqlRow> rows = Flattener.document(collection, id, entry.o());
        tables.catchUp(collection);
        try (Spool earlier = collection == before ? null : early.remove(before)) {
            if (earlier != null) {
                earlier.drainDocuments(saved -> repeat(namespace, saved));
            }
        }
        for (SqlRow row : rows) {
            script.write(sql.insert(row));
        }
    }

    void update(Namespace namespace, Entry entry) {
        CollectionMapping collection = tables.mapping(namespace);
        BsonValue id = entry.id("o2");
        BsonDocument o = entry.o();
        write(collection, Edits.isReplacement(o) ? replace(collection, id, o) : edit(collection, id, Edits.of(o)));
        keepIfEarly(collection, entry);
    }

    void delete(Namespace namespace, Entry entry) {
        CollectionMapping collection = tables.mapping(namespace);
        write(collection, delete(collection, entry.id("o")));
        keepIfEarly(collection, entry);
    }

    private void keepIfEarly(CollectionMapping collection, Entry entry) {
        if (!collection.isDeclared() && script.withDdl()) {
            BsonDocument saved =
                    new BsonDocument("fields", entry.fields()).append("place", new BsonString(entry.place()));
            early.computeIfAbsent(collection, first -> new Spool()).add(saved);
        }
    }

    private void repeat(Namespace namespace, BsonDocument saved) {
        Entry change = new Entry(saved.getDocument("fields"), 0, 0, 0);
        try {
            if (change.op().equals("d")) {
                delete(namespace, change);
            } else {
                update(namespace, change);
            }
        } catch (Failure failure) {
            throw failure.about("the earlier change at " + Entry.text(saved, "place"));
        }
    }

    private List<String> replace(CollectionMapping collection, BsonValue id, BsonDocument document) {
        checkSameId(collection, id, document.get("_id", id));
        List<String> statements = delete(collection, id);
        Flattener.document(collection, id, document).forEach(row -> statements.add(sql.insert(row)));
        return statements;
    }

    private List<String> edit(CollectionMapping collection, BsonValue id, Map<String, Edit> edits) {
        SqlRow row = SqlRow.of(collection, collection.id(id));
        Edit ofId = edits.remove("_id");
        if (ofId instanceof Edit.Put put) {
            checkSameId(collection, id, put.value());
        } else if (ofId != null) {
            throw changedId();
        }
        return RowUpdate.statements(collection, sql, row, new Edit.Fields(edits));
    }

    private List<String> delete(CollectionMapping collection, BsonValue id) {
        SqlRow row = SqlRow.of(collection, collection.id(id));
        List<String> statements = new ArrayList<>();
        collection.tables().forEach(table -> statements.add(sql.delete(table, row)));
        return statements;
    }

    private void write(CollectionMapping collection, List<String> statements) {
        tables.alter(collection);
        statements.forEach(statement -> script.write(collection, statement));
    }

    @Override
    public void close() {
        early.values().forEach(Spool::close);
    }

    private static void checkSameId(CollectionMapping collection, BsonValue id, BsonValue newId) {
        if (!collection.id(id).equals(collection.id(newId))) {
            throw changedId();
        }
    }

    private static Failure changedId() {
        return Failure.needsPerson("the update changes \"_id\", which MongoDB never does");
    }
}
