package dev.relay.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import dev.relay.sandbox.MongoShell;
import dev.relay.sandbox.SearchServer;
import dev.relay.sandbox.Unchecked;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Receiver;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import dev.relay.testing.Warehouse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.bson.Document;

/**
 * A sink for {@link SinkContractIT}: how it is configured, and how its users read it.
 *
 * @param settings the members of its YAML mapping, but for the name
 * @param rows what it has by now, oldest first if it keeps more than one row for a key
 * @param limit makes it refuse its source's longest text. Null if it takes any row.
 */
record ContractSink(ContractSource source, String name, String settings, Supplier<List<Row>> rows, Runnable limit) {
    /** A null text ends the key. */
    record Row(int key, String text) {}

    /** Its topic has one partition, so that a truncate has its place among the rows. */
    static ContractSink kafka(Rig rig, ContractSource source, String name, boolean fencing) {
        String topic = rig.topic + "." + source.pipeline() + "." + name;
        rig.kafka.createTopic(topic, 1, Map.of());
        Supplier<List<Row>> read = () -> {
            List<Row> rows = new ArrayList<>();
            for (Published record : rig.published(topic)) {
                if (record.key() == null) {
                    rows.clear();
                } else {
                    JsonNode key = Json.parse(record.key());
                    String text = record.value() == null
                            ? null
                            : record.json()
                                    .at(source.isLog() ? "/text" : "/after/text")
                                    .textValue();
                    rows.add(new Row((source.isLog() ? key : key.elements().next()).asInt(), text));
                }
            }
            return rows;
        };
        String settings = "type: kafka, brokers: \"$BROKERS\", topic: %s, fencing: %b".formatted(topic, fencing);
        return new ContractSink(source, name, settings, read, () -> {});
    }

    /** It reads requests in their order of arrival, without the help of relay-sequence. */
    static ContractSink http(Receiver receiver, ContractSource source, String more) {
        Supplier<List<Row>> read = () -> {
            List<Row> rows = new ArrayList<>();
            for (Receiver.Request request : receiver.taken()) {
                String key = request.header("relay-key");
                if ("t".equals(request.header("relay-op"))) {
                    rows.clear();
                    continue;
                }
                for (JsonNode event : request.events()) {
                    JsonNode row = event.has("op") ? event.path("after") : event;
                    JsonNode number = key == null
                            ? row.path("k")
                            : Json.parse(key).elements().next();
                    rows.add(new Row(number.asInt(), row.path("text").textValue()));
                }
            }
            return rows;
        };
        return new ContractSink(
                source,
                "http",
                "type: http, url: \"%s\", secret: %s, %s".formatted(receiver.url(), Receiver.SECRET, more),
                read,
                () -> receiver.answer(request -> request.body().length() > 1 << 20 ? 413 : 204));
    }

    /** The collection has the sink's name. */
    static ContractSink mongodb(MongoDatabase database, ContractSource source, String name, String more) {
        return new ContractSink(
                source,
                name,
                "type: mongodb, url: \"$MONGO\", database: %s, collection: %s, %s"
                        .formatted(database.getName(), name, more),
                () -> documents(database.getCollection(name)),
                () -> database.runCommand(
                        Document.parse("{collMod: '%s', validator: {text: {$not: /^xxx/}}}".formatted(name))));
    }

    /** The index has the sink's name. A keyword refuses a text of over 32 kB. */
    static ContractSink search(SearchServer server, ContractSource source, String name, String more) {
        String index = "contract-" + name;
        return new ContractSink(
                source,
                name,
                "%s, index: %s, %s".formatted(server.sinkSettings(), index, more),
                () -> server.documents(index).values().stream()
                        .sorted(Comparator.comparingLong(row -> row.path("id").asLong()))
                        .map(row ->
                                new Row(row.path("k").asInt(), row.path("text").textValue()))
                        .toList(),
                () -> server.call("PUT", "/" + index + "/_mapping", """
                        {"properties": {"text": {"type": "text", "fields": {"whole": {"type": "keyword"}}}}}"""));
    }

    static ContractSink sql(Warehouse warehouse, ContractSource source, String name) {
        return new ContractSink(
                source,
                name,
                "type: sql, url: \"" + warehouse.url() + "\"",
                () -> table(warehouse),
                () -> warehouse.run("alter table contract.docs add check (text not like 'xxx%')"));
    }

    /** The table has the sink's name. A log's is in the order of its ids. */
    static ContractSink typedSql(Warehouse warehouse, ContractSource source, String name, String more) {
        String select = "select concat(k, case when text is not null then concat(' ', text) else '' end) from typed."
                + name + (source.isLog() ? " order by id" : "");
        return new ContractSink(
                source,
                name,
                "type: sql, url: \"%s\", schema: typed, table: %s, %s".formatted(warehouse.url(), name, more),
                () -> warehouse.query(select).stream()
                        .map(row -> row.split(" ", 2))
                        .map(row -> new Row(Integer.parseInt(row[0]), row.length > 1 ? row[1] : null))
                        .toList(),
                () -> warehouse.run("alter table typed." + name + " add check (text not like 'xxx%')"));
    }

    static ContractSink mongoScript(Rig rig, MongoDatabase database, ContractSource source, Path file) {
        String use = "use " + database.getName() + ";\n";
        Runnable load = loader(
                rig,
                file,
                part -> MongoShell.load(
                        SharedServers.mongo(),
                        Unchecked.get(() -> Files.writeString(file.resolveSibling("part.js"), use + part))));
        return new ContractSink(
                source,
                "script",
                "type: file, format: mongo, database: %s, path: \"%s\"".formatted(database.getName(), file),
                () -> {
                    load.run();
                    return documents(database.getCollection(source.pipeline()));
                },
                () -> {});
    }

    static ContractSink sqlScript(Rig rig, Warehouse warehouse, ContractSource source, Path file) {
        Runnable load = loader(rig, file, warehouse::run);
        return new ContractSink(
                source,
                "script",
                "type: file, format: sql, path: \"" + file + "\"",
                () -> {
                    load.run();
                    return table(warehouse);
                },
                null);
    }

    /** Each call loads the whole batches that the script has gained since the last. */
    private static Runnable loader(Rig rig, Path file, Consumer<String> load) {
        AtomicInteger loaded = new AtomicInteger();
        return () -> {
            int whole = (int) rig.staging.number(
                    "select coalesce(max(length), 0) from relay.scripts where path like '%" + file.getFileName() + "'");
            int start = loaded.getAndSet(whole);
            if (whole > start) {
                load.accept(new String(Unchecked.get(() -> Files.readAllBytes(file)), start, whole - start, UTF_8));
            }
        };
    }

    private static List<Row> documents(MongoCollection<Document> collection) {
        return collection
                .find()
                .sort(new Document("_id", 1))
                .map(row -> new Row(row.getInteger("k"), row.getString("text")))
                .into(new ArrayList<>());
    }

    private static List<Row> table(Warehouse warehouse) {
        assertThat(
                        warehouse.query(
                                "select 1 from information_schema.columns where table_schema = 'contract' and column_name = 'text'"))
                .isNotEmpty();
        return warehouse.query("select concat(_id, ' ', text) from contract.docs").stream()
                .map(row -> row.split(" ", 2))
                .map(row -> new Row(Integer.parseInt(row[0]), row[1]))
                .toList();
    }

    /** The text for each key, as a reader by key has it. */
    TreeMap<Integer, String> newest() {
        TreeMap<Integer, String> texts = new TreeMap<>();
        rows.get().forEach(row -> texts.compute(row.key(), (key, older) -> row.text()));
        return texts;
    }

    List<String> texts(int key) {
        return rows.get().stream()
                .filter(row -> row.key() == key)
                .map(Row::text)
                .toList();
    }

    boolean canRefuse() {
        return limit != null;
    }

    /** Whether it keeps every event of a log, and not only each key's newest. */
    boolean keepsEvents() {
        return source.isLog() && !settings.contains("keep: latest");
    }

    @Override
    public String toString() {
        return source.pipeline() + " to " + name;
    }
}
