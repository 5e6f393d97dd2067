package dev.relay.faults.upgrade;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.Updates;
import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.MongoShell;
import dev.relay.sandbox.Rows;
import dev.relay.sandbox.Unchecked;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.bson.Document;

/** Reads the sinks as their users do. */
record Sinks(Site site) {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final String DOCS = "select _id, version, note, manual from app.docs";

    /** A record on a topic. A {@code replay} comes from a backfill. */
    record Message(Item item, boolean replay) {}

    /** In order within each key, without the tombstones that follow deletes. */
    List<Message> topic(Source source) {
        List<Message> messages = new ArrayList<>();
        Map<Integer, String> manuals = new HashMap<>();
        for (ConsumerRecord<byte[], byte[]> record : site.kafka.readAll(source.name)) {
            if (record.value() != null) {
                JsonNode value = Unchecked.get(() -> JSON.readTree(record.value()));
                Item item =
                        source.isLog ? Item.of(value.path("id").asInt(), value) : change(record.key(), value, manuals);
                messages.add(new Message(item, record.headers().lastHeader("relay_replay") != null));
            }
        }
        return messages;
    }

    /** A consumer keeps the value that it has of a column that an update names as {@code unchanged}. */
    private static Item change(byte[] key, JsonNode value, Map<Integer, String> manuals) {
        if (key == null) {
            throw new IllegalStateException("A mirror's topic was truncated: " + value);
        }
        int id = Unchecked.get(() -> JSON.readTree(key)).elements().next().asInt();
        if (value.path("op").asText().equals("d")) {
            return Item.deleted(id);
        }
        Item after = Item.of(id, value.path("after"));
        if (!value.has("unchanged")) {
            manuals.put(id, after.manual());
        }
        return new Item(id, after.version(), after.note(), manuals.getOrDefault(id, ""));
    }

    /** The rows of the sinks that are databases, by a name that starts with their source's. */
    Map<String, List<Item>> databases() {
        return Map.of(
                "events in MongoDB", documents("sink", "events"),
                "stock in MongoDB", documents("sink", "stock"),
                "docs in PostgreSQL", rows(() -> site.postgres.connect(site.warehouse), DOCS),
                "docs in MySQL", rows(site.mariaDb::connect, DOCS));
    }

    /**
     * Negates every version in those databases, by hand. Writing a row again would otherwise leave no trace there, and
     * now takes its mark away.
     */
    void flipMarks(boolean on) {
        String sql = "update app.docs set version = -version where version " + (on ? "> 0" : "< 0");
        rows(() -> site.postgres.connect(site.warehouse), sql);
        rows(site.mariaDb::connect, sql);
        for (String name : List.of("events", "stock")) {
            collection("sink", name)
                    .updateMany(
                            new Document("version", new Document(on ? "$gt" : "$lt", 0)), Updates.mul("version", -1));
        }
    }

    List<Item> loadMongoScript(Path script) {
        MongoShell.load(site.mongo, script);
        return documents("script", "stock");
    }

    List<Item> loadSqlScript(Path script) {
        String database = site.postgres.createDatabase();
        ChildProcess psql = new ChildProcess(new ProcessBuilder(
                "psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", script.toString(), site.postgres.url(database)));
        if (psql.awaitExit() != 0) {
            throw new IllegalStateException("The SQL script does not load:\n" + psql.log());
        }
        return rows(() -> site.postgres.connect(database), DOCS);
    }

    private MongoCollection<Document> collection(String database, String name) {
        return site.mongoClient.getDatabase(database).getCollection(name);
    }

    private List<Item> documents(String database, String name) {
        return collection(database, name)
                .find()
                .map(row -> new Item(
                        row.getInteger("id"), row.getLong("version"), row.getString("note"), row.getString("manual")))
                .into(new ArrayList<>());
    }

    private static List<Item> rows(Callable<Connection> connect, String sql) {
        return Unchecked.get(() -> {
            try (Connection connection = connect.call()) {
                return Rows.of(connection, sql).stream()
                        .map(row -> new Item(
                                Integer.parseInt(row.get(0)),
                                new BigDecimal(row.get(1)).longValueExact(),
                                row.get(2),
                                row.get(3)))
                        .toList();
            }
        });
    }
}
