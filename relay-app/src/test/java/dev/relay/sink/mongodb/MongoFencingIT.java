package dev.relay.sink.mongodb;

import static dev.relay.sink.mongodb.Target.documents;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.mongodb.MongoException;
import com.mongodb.client.MongoCollection;
import dev.relay.cli.Sinks;
import dev.relay.config.Pipeline;
import dev.relay.event.Column;
import dev.relay.event.Event;
import dev.relay.event.LogShape;
import dev.relay.event.Origin;
import dev.relay.failure.Failure;
import dev.relay.postgres.PgType;
import dev.relay.sink.Sink;
import dev.relay.testing.SharedServers;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.bson.BsonDocument;
import org.junit.jupiter.api.Test;

/** A worker that was taken for dead goes on, at the worst moments. */
class MongoFencingIT {
    private static final Origin ORIGIN = new Origin("p", "capture", 1);

    private final String database = "t" + UUID.randomUUID();
    private final Pipeline pipeline = Sinks.configFile()
            .parse("relay.yaml", """
                    staging: postgresql://staging/relay
                    pipelines:
                      p:
                        source: {type: log, url: "postgresql://primary/shop", table: log, key: [k]}
                        sinks: [{type: mongodb, url: "%s", database: %s, keep: latest}]
                    """.formatted(SharedServers.mongo().url(), database), Map.of())
            .pipeline("p");
    private final MongoSinkConfig config = (MongoSinkConfig) pipeline.sinks().get(0);
    private final MongoDestination destination = new MongoDestination(
            config,
            new LogShape(
                    pipeline,
                    ORIGIN,
                    List.of(Column.of("k", 1, PgType.TEXT, false), Column.of("id", 2, PgType.TEXT, false)),
                    List.of("id")),
            null);
    private final MongoCollection<BsonDocument> log =
            Target.CLIENT.getDatabase(database).getCollection("log", BsonDocument.class);

    private static List<Event> event(int id) {
        return List.of(new Event(id, false, true, ("a" + id).getBytes(UTF_8), new int[] {0, 1, 1, 2}));
    }

    @Test
    void aFencedWorkerCannotUndoADelete() {
        try (Sink old = destination.open(1, 0);
                Sink successor = destination.open(2, 0)) {
            old.write(event(1));
            assertThat(log.countDocuments()).isOne();
            successor.fence(List.of(1L));
            List<Event> delete = event(2);
            delete.get(0).decide(Event.Fate.DELETE_KEY);
            successor.write(delete);

            assertThatThrownBy(() -> old.write(event(1)))
                    .isInstanceOf(Failure.class)
                    .hasMessageContaining("has fenced");
            assertThat(log.countDocuments()).isZero();
        }
    }

    @Test
    void reopeningASinkUnderItsIdEndsTheTransactionThatItLeftOpen() {
        try (Session old = new Session(config)) {
            old.enlist(1, config.name(), ORIGIN);

            assertThatThrownBy(() -> old.atomically(() -> {
                        old.collection("other").insertOne(old.handle(), new BsonDocument());
                        try (Sink reopened = destination.open(1, 0)) {
                            reopened.write(event(2));
                        }
                    }))
                    .isInstanceOf(MongoException.class);

            assertThat(old.collection("other").countDocuments()).isZero();
            assertThat(log.find()).containsExactlyElementsOf(documents("{_id: 'a', k: 'a', id: '2'}"));
        }
    }

    @Test
    void aTransactionLeftOpenNeitherHoldsUpTheSuccessorNorCommits() {
        try (Session old = new Session(config);
                Sink successor = destination.open(2, 0)) {
            successor.write(event(1));
            old.enlist(1, config.name(), ORIGIN);
            long start = System.nanoTime();

            assertThatThrownBy(() -> old.atomically(() -> {
                        old.collection("log").deleteMany(old.handle(), new BsonDocument());
                        successor.fence(List.of(1L));
                        successor.write(event(2));
                    }))
                    .isInstanceOf(MongoException.class);

            assertThat(Duration.ofNanos(System.nanoTime() - start))
                    .as("the server itself would end the transaction after a minute")
                    .isLessThan(Duration.ofSeconds(45));
            assertThat(log.find()).containsExactlyElementsOf(documents("{_id: 'a', k: 'a', id: '2'}"));
        }
    }
}
