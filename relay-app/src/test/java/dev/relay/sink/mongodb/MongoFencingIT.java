package dev.relay.sink.mongodb;

import static dev.relay.sink.mongodb.Target.documents;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.mongodb.MongoException;
import com.mongodb.client.MongoCollection;
import dev.relay.cli.Sinks;
import dev.relay.config.Pipeline;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Column;
import dev.relay.event.LogFormat;
import dev.relay.event.Origin;
import dev.relay.event.StagedRow;
import dev.relay.postgres.PgType;
import dev.relay.sink.Rejections;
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
    private final LogFormat format = new LogFormat(
            pipeline,
            ORIGIN,
            List.of(Column.of("k", 1, PgType.TEXT, false), Column.of("id", 2, PgType.TEXT, false)),
            List.of("id"),
            1);
    private final MongoDestination destination = new MongoDestination(config, format.stream(), null);
    private final MongoCollection<BsonDocument> log =
            Target.CLIENT.getDatabase(database).getCollection("log", BsonDocument.class);

    private void write(Sink sink, int id) {
        ChangeEvent event = format.decode(new StagedRow(id, false, ("a" + id).getBytes(UTF_8), new int[] {0, 1, 1, 2}));
        assertThat(sink.write(List.of(event), new Rejections())).isEmpty();
    }

    @Test
    void reopeningASinkUnderItsIdEndsTheTransactionThatItLeftOpen() {
        try (MongoSession old = new MongoSession(config)) {
            old.enlist(1, config.name(), ORIGIN);

            assertThatThrownBy(() -> old.atomically(() -> {
                        old.collection("other").insertOne(old.handle(), new BsonDocument());
                        try (Sink reopened = destination.open(1, 0)) {
                            write(reopened, 2);
                        }
                    }))
                    .isInstanceOf(MongoException.class);

            assertThat(old.collection("other").countDocuments()).isZero();
            assertThat(log.find()).containsExactlyElementsOf(documents("{_id: 'a', k: 'a', id: '2'}"));
        }
    }

    @Test
    void aTransactionLeftOpenNeitherHoldsUpTheSuccessorNorCommits() {
        try (MongoSession old = new MongoSession(config);
                Sink successor = destination.open(2, 0)) {
            write(successor, 1);
            old.enlist(1, config.name(), ORIGIN);
            long start = System.nanoTime();

            assertThatThrownBy(() -> old.atomically(() -> {
                        old.collection("log").deleteMany(old.handle(), new BsonDocument());
                        successor.fence(List.of(1L));
                        write(successor, 2);
                    }))
                    .isInstanceOf(MongoException.class);

            assertThat(Duration.ofNanos(System.nanoTime() - start))
                    .as("the server itself would end the transaction after a minute")
                    .isLessThan(Duration.ofSeconds(45));
            assertThat(log.find()).containsExactlyElementsOf(documents("{_id: 'a', k: 'a', id: '2'}"));
        }
    }
}
