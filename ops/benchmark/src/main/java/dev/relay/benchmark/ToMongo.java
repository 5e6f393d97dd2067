package dev.relay.benchmark;

import com.mongodb.TransactionOptions;
import com.mongodb.WriteConcern;
import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.BulkWriteOptions;
import com.mongodb.client.model.InsertOneModel;
import dev.relay.sandbox.Mongo;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.bson.RawBsonDocument;

/** A staged table into MongoDB, beside the driver's own inserts of the documents that Relay wrote, in majority transactions. */
record ToMongo(Rig rig) implements Scenario {
    private static final int TRANSACTION_DOCUMENTS = 1_000;

    @Override
    public void measure(Report report) {
        // MongoDB may be emulated, and is then a hundred times slower than Kafka.
        int rows = rig.events / 100;
        List<Drain> relay = new ArrayList<>();
        List<Drain> driver = new ArrayList<>();
        try (Mongo mongo = Mongo.start();
                MongoClient client = mongo.client();
                Outbox outbox = rig.newOutbox()) {
            outbox.load(rows, 10);
            for (int run = 0; run < rig.runs; run++) {
                Report.progress("Run %d, to MongoDB".formatted(run + 1));
                try (MirrorPipeline pipeline = new MirrorPipeline(
                        rig.servers,
                        "{type: tables, url: \"%s\", include: [outbox]}".formatted(outbox.database.url()),
                        "{type: mongodb, url: \"%s\", database: run%d}".formatted(mongo.url(), run))) {
                    pipeline.run("setup");
                    relay.add(pipeline.drain(rig, "relay.queue_m"));
                    MongoDatabase database = client.getDatabase("run" + run);
                    List<RawBsonDocument> documents = database.getCollection("outbox", RawBsonDocument.class)
                            .find()
                            .into(new ArrayList<>());
                    if (documents.size() != rows) {
                        throw new IllegalStateException("%,d of %,d rows arrived.".formatted(documents.size(), rows));
                    }
                    driver.add(bulkWrite(client, database, documents));
                }
            }
        }
        report.figure("To MongoDB", " documents/s", Drain::rate, new Results<>(Contender.RELAY, relay), Target.NONE)
                .against(new Results<>(Contender.DRIVER, driver), Target.atLeast(0.8));
    }

    private static Drain bulkWrite(MongoClient client, MongoDatabase database, List<RawBsonDocument> documents) {
        database.createCollection("peer");
        MongoCollection<RawBsonDocument> peer = database.getCollection("peer", RawBsonDocument.class);
        List<InsertOneModel<RawBsonDocument>> writes =
                documents.stream().map(InsertOneModel::new).toList();
        Instant began = Instant.now();
        try (ClientSession session = client.startSession()) {
            for (int from = 0; from < writes.size(); from += TRANSACTION_DOCUMENTS) {
                session.startTransaction(TransactionOptions.builder()
                        .writeConcern(WriteConcern.MAJORITY)
                        .build());
                peer.bulkWrite(
                        session,
                        writes.subList(from, Math.min(writes.size(), from + TRANSACTION_DOCUMENTS)),
                        new BulkWriteOptions().ordered(false));
                session.commitTransaction();
            }
        }
        return new Drain(documents.size(), Duration.between(began, Instant.now()), null);
    }
}
