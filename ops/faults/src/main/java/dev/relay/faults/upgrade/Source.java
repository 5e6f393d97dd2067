package dev.relay.faults.upgrade;

import static com.mongodb.client.model.Filters.eq;
import static java.util.stream.Collectors.joining;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.ReplaceOptions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import org.bson.Document;

/** A table or collection, with the history of all that has been written to it. One thread writes at a time. */
final class Source {
    /** The topics take less than this, and the other sinks more. */
    static final int OVERSIZE = 600_000;

    /** {@link #change} writes to the keys from here on, and leaves the lower ones alone. */
    static final int FIRST_BUSY_KEY = 21;

    private static final int BUSY_KEYS = 40;

    /** It is also the name of its pipeline and of its topic. */
    final String name;

    final boolean isLog;
    final List<Item> history = new ArrayList<>();
    private final Consumer<List<Item>> writer;
    private final Map<Integer, Item> newest = new HashMap<>();
    private final Random random = new Random(1);

    private Source(String name, boolean isLog, Consumer<List<Item>> writer) {
        this.name = name;
        this.isLog = isLog;
        this.writer = writer;
    }

    static Source log(Site site, String name) {
        site.primary("create table %s (version bigint primary key, id int, note text, manual text)".formatted(name));
        return new Source(
                name,
                true,
                items -> site.primary("insert into %s values %s"
                        .formatted(name, items.stream().map(Source::values).collect(joining(", ")))));
    }

    static Source table(Site site, String name) {
        site.primary("""
                create table %1$s (version bigint, id int primary key, note text, manual text);
                alter table %1$s alter column manual set storage external
                """.formatted(name));
        String upsert =
                "insert into %s values %s on conflict (id) do update set version = excluded.version, note = excluded.note";
        return new Source(
                name,
                false,
                items -> site.primary(items.stream()
                        .map(item -> item.isDeleted()
                                ? "delete from %s where id = %d".formatted(name, item.id())
                                : upsert.formatted(name, values(item)))
                        .collect(joining("; "))));
    }

    static Source collection(Site site, String name) {
        MongoCollection<Document> collection =
                site.mongoClient.getDatabase("app").getCollection(name);
        return new Source(
                name,
                false,
                items -> items.forEach(item -> {
                    if (item.isDeleted()) {
                        collection.deleteOne(eq(item.id()));
                    } else {
                        Document document = new Document("version", item.version())
                                .append("note", item.note())
                                .append("manual", item.manual());
                        collection.replaceOne(eq(item.id()), document, new ReplaceOptions().upsert(true));
                    }
                }));
    }

    private static String values(Item item) {
        return "(%d, %d, $$%s$$, $$%s$$)".formatted(item.version(), item.id(), item.note(), item.manual());
    }

    /** Writes so many rows, whose keys go round from 1 to {@code keys}. */
    void fill(int rows, int keys) {
        List<Item> items = new ArrayList<>();
        for (int row = 0; row < rows; row++) {
            items.add(put(1 + row % keys, ""));
        }
        writer.accept(items);
    }

    /** Inserts into a log. Elsewhere it also updates and deletes. */
    void change(int count) {
        List<Item> items = new ArrayList<>();
        while (items.size() < count) {
            int id = FIRST_BUSY_KEY + random.nextInt(BUSY_KEYS);
            boolean deletes =
                    !isLog && !newest.getOrDefault(id, Item.deleted(id)).isDeleted() && random.nextInt(4) == 0;
            items.add(deletes ? remember(Item.deleted(id)) : put(id, ""));
        }
        writer.accept(items);
    }

    /** Writes a row that Kafka refuses, however it is compressed. */
    void putOversize(int id) {
        byte[] noise = new byte[OVERSIZE / 2];
        random.nextBytes(noise);
        writer.accept(List.of(put(id, HexFormat.of().formatHex(noise))));
    }

    private Item put(int id, String padding) {
        long version = history.size() + 1L;
        String manual = ("manual of " + id + ". ").repeat(isLog ? 1 : 300);
        return remember(new Item(id, version, "write_" + version + "_ é'\"\\\n" + padding, manual));
    }

    private Item remember(Item item) {
        history.add(item);
        newest.put(item.id(), item);
        return item;
    }

    /** What a database that has had every write holds: all of a log's events, or the newest row of each key. */
    List<Item> contents() {
        return (isLog ? history : newest.values())
                .stream().filter(item -> !item.isDeleted()).toList();
    }
}
