package dev.relay.sink;

import static com.mongodb.client.model.Filters.eq;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.DeleteOneModel;
import com.mongodb.client.model.ReplaceOneModel;
import com.mongodb.client.model.ReplaceOptions;
import com.mongodb.client.model.WriteModel;
import dev.relay.testing.Db;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.bson.Document;

/**
 * A source for {@link SinkContractIT}, whose rows have a key and a text.
 *
 * @param pipeline also the name of its table or collection
 * @param change gives each key its text. Null deletes a mirror's row, and is a log's event without a text.
 * @param truncate null for a log
 * @param refusedLength a text of so many x's is refused by each of its sinks that refuses any
 */
record ContractSource(
        String pipeline, String settings, Consumer<Map<Integer, String>> change, Runnable truncate, int refusedLength) {
    static ContractSource log(Db primary) {
        primary.execute("create table log (id bigserial primary key, k int, text text)");
        return new ContractSource(
                "log",
                "{type: log, url: \"$PRIMARY\", table: log, key: [k]}",
                statements(
                        primary,
                        "insert into log (k) values (%d);",
                        "insert into log (k, text) values (%d, $t$%s$t$);"),
                null,
                2 << 20);
    }

    /** A script for the Mongo shell refuses only what is over MongoDB's limit. */
    static ContractSource table(Db primary) {
        primary.execute("create table items (k int primary key, text text)");
        return new ContractSource(
                "items",
                "{type: tables, url: \"$PRIMARY\", include: [items]}",
                statements(
                        primary,
                        "delete from items where k = %d;",
                        "insert into items values (%d, $t$%s$t$) on conflict (k) do update set text = excluded.text;"),
                () -> primary.execute("truncate items"),
                16 << 20);
    }

    private static Consumer<Map<Integer, String>> statements(Db primary, String remove, String put) {
        return texts -> {
            StringBuilder sql = new StringBuilder();
            texts.forEach((key, text) -> sql.append((text == null ? remove : put).formatted(key, text)));
            primary.execute(sql.toString());
        };
    }

    static ContractSource collection(MongoCollection<Document> collection) {
        return new ContractSource(
                collection.getNamespace().getCollectionName(),
                "{type: mongodb, url: \"$MONGO\", include: [" + collection.getNamespace() + "]}",
                texts -> {
                    List<WriteModel<Document>> writes = new ArrayList<>();
                    texts.forEach((key, text) -> writes.add(
                            text == null
                                    ? new DeleteOneModel<>(eq(key))
                                    : new ReplaceOneModel<>(
                                            eq(key), new Document("text", text), new ReplaceOptions().upsert(true))));
                    collection.bulkWrite(writes);
                },
                collection::drop,
                2 << 20);
    }

    boolean isLog() {
        return truncate == null;
    }
}
