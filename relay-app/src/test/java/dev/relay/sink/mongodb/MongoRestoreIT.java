package dev.relay.sink.mongodb;

import static dev.relay.sink.mongodb.Target.documents;
import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.model.Filters;
import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.bson.BsonDocument;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The dumps and restores here do what mongodump and mongorestore do, through the driver. */
class MongoRestoreIT {
    private final Rig rig = new Rig();
    private final Target mongo = new Target(rig);

    @AfterEach
    void close() throws IOException {
        rig.close();
    }

    @Test
    @Tag("long")
    void eachKindOfRestoreIsNoticedAndSetupMendsIt() {
        rig.primary.execute("create table t (id int primary key); insert into t values (1), (2), (3)");
        RelayProcess run = rig.setUp(Target.mirror("p", "")).start("run", "--workers", "2");
        awaitIds(1, 2, 3);

        Map<String, List<BsonDocument>> dump = dump("t", "_relay");
        rig.primary.execute("delete from t where id = 1");
        awaitIds(2, 3);
        run.close();
        assertThat(rig.problems()).isEqualTo("[]");
        restore(dump, true);
        assertThat(rig.problems()).contains("sink mongodb has lost writes", "relay setup");
        rig.relay("setup").orThrow();
        run = rig.start("run");
        awaitIds(2, 3);

        dump = dump("t");
        rig.primary.execute("insert into t values (4)");
        awaitIds(2, 3, 4);
        restore(dump, true);
        eventually(() -> assertThat(rig.staging.value("select coalesce(loss, '') from relay.stores"))
                .contains("the collection t"));
        rig.relay("setup").orThrow();
        awaitIds(2, 3, 4);

        run.close();
        dump = dump("t", "_relay");
        rig.primary.execute("delete from t where id = 2");
        rig.drain().orThrow();
        restore(dump, false);
        rig.relay("setup").orThrow();
        rig.drain().orThrow();
        awaitIds(3, 4);

        // A dump that lacks nothing, as for a move to another server, is no loss.
        restore(dump("t", "_relay"), true);
        assertThat(rig.problems()).isEqualTo("[]");
    }

    private void awaitIds(Integer... ids) {
        List<BsonDocument> expected = documents(List.of(ids).stream()
                .map(id -> "{_id: %1$d, id: %1$d}".formatted(id))
                .toArray(String[]::new));
        eventually(() -> assertThat(mongo.read("t")).isEqualTo(expected));
        rig.awaitBacklog(0);
    }

    private Map<String, List<BsonDocument>> dump(String... collections) {
        Map<String, List<BsonDocument>> dump = new HashMap<>();
        List.of(collections)
                .forEach(name -> dump.put(name, mongo.collection(name).find().into(new ArrayList<>())));
        return dump;
    }

    private void restore(Map<String, List<BsonDocument>> dump, boolean drop) {
        dump.forEach((name, documents) -> {
            if (drop) {
                mongo.collection(name).drop();
            }
            documents.stream()
                    .filter(document -> mongo.collection(name).countDocuments(Filters.eq(document.get("_id"))) == 0)
                    .forEach(mongo.collection(name)::insertOne);
        });
    }
}
