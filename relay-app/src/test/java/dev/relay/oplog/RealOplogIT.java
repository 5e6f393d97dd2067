package dev.relay.oplog;

import static com.mongodb.client.model.Filters.and;
import static com.mongodb.client.model.Filters.gt;
import static com.mongodb.client.model.Filters.or;
import static com.mongodb.client.model.Filters.regex;
import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import dev.relay.testing.SharedServers;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.LongStream;
import org.bson.BsonDocument;
import org.bson.BsonTimestamp;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What a real MongoDB logs is converted and run on both real SQL servers, whose tables must equal the collections. */
class RealOplogIT {
    private static MongoClient client;
    private static List<SqlServer> servers;

    @TempDir
    Path states;

    @BeforeAll
    static void start() throws SQLException {
        client = SharedServers.mongo().client();
        servers = SqlServer.startBoth();
    }

    @AfterAll
    static void stop() {
        client.close();
        servers.forEach(SqlServer::stop);
    }

    /** For a longer search: -Drelay.seeds=100. */
    static LongStream seeds() {
        return LongStream.rangeClosed(1, Long.getLong("relay.seeds", 5));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    @Tag("long")
    void tablesEqualTheCollectionsAfterRandomOperations(long seed) {
        String database = "random" + seed;
        List<BsonDocument> oplog = logged(() -> {
            try (ClientSession session = client.startSession()) {
                new RandomWriter(client, session, database, seed).write(120);
            }
        });

        assertThat(oplog).anyMatch(entry -> entry.getDocument("o").containsKey("diff"));
        assertReplayEquals(database, oplog);
    }

    @Test
    void aggregationOutputAndMovesBetweenDatabasesArrive() {
        List<BsonDocument> oplog = logged(() -> {
            MongoCollection<BsonDocument> source = client.getDatabase("origin").getCollection("s", BsonDocument.class);
            source.insertMany(
                    List.of(BsonDocument.parse("{_id: 'a', t: [1, 2]}"), BsonDocument.parse("{_id: 'b', n: 3}")));
            List<BsonDocument> out = List.of(BsonDocument.parse("{$out: {db: 'moved', coll: 'report'}}"));
            source.aggregate(out).toCollection();
            source.updateOne(BsonDocument.parse("{_id: 'a'}"), BsonDocument.parse("{$set: {'t.1500': 9}}"));
            source.aggregate(out).toCollection();
            client.getDatabase("admin").runCommand(BsonDocument.parse("{renameCollection: 'origin.s', to: 'moved.s'}"));
            client.getDatabase("moved").runCommand(BsonDocument.parse("{convertToCapped: 's', size: 1000000}"));
            client.getDatabase("origin").getCollection("other").createIndex(BsonDocument.parse("{x: 1}"));
            client.getDatabase("origin").drop();
        });

        assertReplayEquals("moved", oplog);
        servers.forEach(server -> assertThat(server.tables("origin")).isEmpty());
    }

    /** In three overlapping files that share a state, so that the mapping and open transactions are saved too. */
    private void assertReplayEquals(String database, List<BsonDocument> oplog) {
        MongoDatabase source = client.getDatabase(database);
        Set<String> expected = new TreeSet<>();
        for (String name : source.listCollectionNames()) {
            expected.addAll(Facts.expected(
                    name, source.getCollection(name, BsonDocument.class).find().into(new ArrayList<>())));
        }
        assertThat(expected).isNotEmpty();
        for (SqlServer server : servers) {
            OplogConverter converter = server.converter().withState(states.resolve(server.toString()));
            for (int part = 0; part < 3; part++) {
                List<BsonDocument> file = oplog.subList(part * oplog.size() / 4, (part + 1) * oplog.size() / 3);
                server.run(Oplogs.convert(converter, Oplogs.bson(file)).sql());
            }
            assertThat(server.facts(database)).as(server.toString()).containsExactlyInAnyOrderElementsOf(expected);
        }
    }

    private static List<BsonDocument> logged(Runnable writes) {
        MongoCollection<BsonDocument> oplog = client.getDatabase("local").getCollection("oplog.rs", BsonDocument.class);
        BsonTimestamp before =
                oplog.find().sort(BsonDocument.parse("{$natural: -1}")).first().getTimestamp("ts");
        writes.run();
        // Other tests write to this server at the same time.
        String ours = "^(random[0-9]+|origin|moved)[.]";
        return oplog.find(and(gt("ts", before), or(regex("ns", ours), regex("o.applyOps.ns", ours))))
                .into(new ArrayList<>());
    }
}
