package dev.relay.sink.sql;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoClient;
import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import dev.relay.testing.Warehouse;
import java.util.Map;
import java.util.stream.IntStream;
import org.bson.BsonArray;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.junit.jupiter.api.Test;

/** A small document can make many rows that are nearly all NULLs. */
class WideRowsIT {
    @Test
    void aLongArrayOfManyDifferentFieldsLoadsInASmallHeap() throws Exception {
        MongoClient mongo = SharedServers.mongo().client();
        try (Rig rig = new Rig();
                Warehouse warehouse = new Warehouse(Warehouse.Kind.POSTGRESQL)) {
            BsonArray list = new BsonArray(IntStream.range(0, 62_000)
                    .mapToObj(at -> new BsonDocument("field" + at % 300, BsonBoolean.TRUE))
                    .toList());
            mongo.getDatabase("wide_rows")
                    .getCollection("item", BsonDocument.class)
                    .insertOne(Mirroring.document("a").append("list", list));
            rig.setUp("""
                    p:
                      source: {type: mongodb, url: "$MONGO", include: ["wide_rows.*"]}
                      sinks: [{type: sql, url: "%s"}]
                    """.formatted(warehouse.url()));

            RelayProcess.run(Map.of("JAVA_OPTS", "-Xmx96m"), "run", "--until-empty", "-c", rig.file.toString())
                    .orThrow();

            assertThat(warehouse.query("select concat(count(*), ' ', count(field299)) from wide_rows.item__list"))
                    .containsExactly("62000 206");
        } finally {
            try (mongo) {
                mongo.getDatabase("wide_rows").drop();
            }
        }
    }
}
