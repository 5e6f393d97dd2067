package dev.relay.sink.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.cli.Sinks;
import dev.relay.delivery.Bisection;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Documents;
import dev.relay.event.EventStream;
import dev.relay.event.Origin;
import dev.relay.oplog.Facts;
import dev.relay.postgres.TableName;
import dev.relay.sandbox.Unchecked;
import dev.relay.sink.Rejections;
import dev.relay.sink.Replica;
import dev.relay.sink.Sink;
import dev.relay.testing.Warehouse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Drives the sink as workers do, on each server, with changes to {@code shop.item} unless a test says otherwise. */
@ParameterizedClass
@EnumSource(Warehouse.Kind.class)
abstract class Mirroring {
    static final TableName ITEM = new TableName("shop", "item");
    static final Origin ORIGIN = new Origin("p", "relay_p_1", 1);

    private static final ChangeEvent.Commit COMMIT = new ChangeEvent.Commit(0, 0, 0);
    private static final AtomicLong NUMBERS = new AtomicLong();

    @Parameter
    Warehouse.Kind kind;

    Warehouse warehouse;
    SqlDestination destination;
    long worker;
    Sink sink;

    /** The collections of which a sink has asked for a repair. */
    final List<TableName> repairs = new ArrayList<>();

    private final List<Sink> opened = new ArrayList<>();

    @BeforeEach
    void open() {
        warehouse = new Warehouse(kind);
        destination = destination(warehouse.url(), ORIGIN);
        sink = open(destination);
        worker = NUMBERS.get() << 33;
    }

    @AfterEach
    void close() {
        opened.forEach(Sink::close);
        warehouse.close();
    }

    Sink open(SqlDestination at) {
        return closedAfterwards(at.enlist(at.connect(), NUMBERS.incrementAndGet() << 33, repairs::add));
    }

    Sink closedAfterwards(Sink opening) {
        opened.add(opening);
        return opening;
    }

    /** It has no staging, which only a sink that is watched for restores needs. */
    static SqlDestination destination(String url, Origin origin) {
        return new SqlDestination(config(url), new EventStream(origin, null, List.of()), null);
    }

    static SqlSinkConfig config(String url) {
        return Unchecked.get(() -> {
            Path file = Files.writeString(Files.createTempFile("relay", ".yaml"), """
                    staging: postgresql://staging/relay
                    pipelines: {p: {source: {type: mongodb, url: "mongodb://m"}, sinks: [{type: sql, url: "%s"}]}}
                    """.formatted(url));
            try {
                return (SqlSinkConfig) Sinks.configFile()
                        .read(file, Map.of())
                        .pipeline("p")
                        .sinks()
                        .get(0);
            } finally {
                Files.delete(file);
            }
        });
    }

    static BsonDocument document(String id) {
        return new BsonDocument("_id", new BsonString(id));
    }

    static ChangeEvent put(String json) {
        return put(BsonDocument.parse(json));
    }

    static ChangeEvent put(BsonDocument document) {
        return put(ITEM, document);
    }

    static ChangeEvent put(TableName collection, BsonDocument document) {
        return Documents.whole(
                ChangeEvent.Op.UPDATE, collection, new RawBsonDocument(document, new BsonDocumentCodec()), COMMIT);
    }

    static ChangeEvent delete(BsonValue id) {
        return removal(Documents.key(id));
    }

    /** With an empty key, a drop. */
    static ChangeEvent removal(String key) {
        return Documents.removal(ITEM, key, COMMIT);
    }

    /** Each is a name, a colon and a key. */
    static ChangeEvent indexes(String... indexes) {
        return Documents.indexes(
                ITEM,
                Stream.concat(Stream.of("_id_:{_id: 1}"), Arrays.stream(indexes))
                        .map(index -> BsonDocument.parse(
                                "{unique: true, name: '" + index.replaceFirst(":", "', key: ") + "}"))
                        .toList(),
                COMMIT);
    }

    /** Text that no server can compress. */
    static String noise(long seed, int length) {
        StringBuilder text = new StringBuilder();
        new Random(seed).ints(length, '0', '{').forEach(text::appendCodePoint);
        return text.toString();
    }

    void write(ChangeEvent... changes) {
        write(sink, List.of(changes));
    }

    static void write(Sink to, List<ChangeEvent> changes) {
        assertThat(rejected(to, changes)).isEmpty();
    }

    /** Writes as delivery does, and returns the reasons for rejections by the changes' indexes. */
    static Map<Integer, String> rejected(Sink to, List<ChangeEvent> changes) {
        List<ChangeEvent> queued = new ArrayList<>();
        for (ChangeEvent change : changes) {
            queued.add(new ChangeEvent(
                    change.op(),
                    change.schema(),
                    change.key(),
                    null,
                    change.after(),
                    null,
                    List.of(),
                    COMMIT,
                    queued.size(),
                    false,
                    List.of(),
                    false));
        }
        Rejections rejections = new Rejections();
        new Bisection(queued, false).write(to::write, rejections);
        return queued.stream()
                .filter(change -> rejections.reason(change) != null)
                .collect(Collectors.toMap(queued::indexOf, rejections::reason));
    }

    void assertStored(List<BsonDocument> documents) {
        write(sink, documents.stream().map(Mirroring::put).toList());
        assertHolds(documents);
    }

    /** By the oracle, and so also by {@code relay verify}. */
    void assertHolds(List<BsonDocument> documents) {
        assertThat(warehouse.facts("shop")).isEqualTo(Facts.expected("item", documents));
        List<ChangeEvent> changes = documents.stream().map(Mirroring::put).toList();
        try (Replica replica = destination.replica(List.of()).orElseThrow()) {
            assertThat(replica.differing(changes)).isEmpty();
            assertThat(keys(replica))
                    .isEqualTo(changes.stream().map(ChangeEvent::key).sorted().toList());
        }
    }

    static List<String> keys(Replica replica) {
        List<String> keys = new ArrayList<>();
        replica.keys(ITEM, keys::addAll);
        return keys.stream().sorted().toList();
    }
}
