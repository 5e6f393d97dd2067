package dev.relay.sink.sql;

import static com.mongodb.client.model.Filters.eq;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoCollection;
import dev.relay.oplog.Facts;
import dev.relay.oplog.RandomValues;
import dev.relay.oplog.SqlServer;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.sandbox.Unchecked;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import dev.relay.testing.Warehouse;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** From MongoDB to both servers and to a script for each, through the commands. */
class SqlMirrorIT {
    private static final String PIPELINE = """
            p:
              source: {type: mongodb, url: "$MONGO", include: [depot.*]}
              sinks:
                - {type: sql, name: pg, url: "%s"}
                - {type: sql, name: my, url: "%s"}
                - {type: file, name: pg-script, format: sql, path: "%3$s/pg.sql"}
                - {type: file, name: my-script, format: sql, path: "%3$s/my.sql", dialect: mysql}
            """;

    @TempDir
    Path directory;

    private final Rig rig = new Rig();
    private final Warehouse postgres = new Warehouse(Warehouse.Kind.POSTGRESQL);
    private final Warehouse mariaDb = new Warehouse(Warehouse.Kind.MARIADB);
    private final MongoClient client = SharedServers.mongo().client();
    private final MongoCollection<BsonDocument> items =
            client.getDatabase("depot").getCollection("item", BsonDocument.class);
    private final RandomValues random = new RandomValues(new Random(6));

    @AfterEach
    void close() throws IOException {
        rig.close();
        postgres.close();
        mariaDb.close();
        client.getDatabase("depot").drop();
        client.close();
    }

    @Test
    void tablesAndScriptsEndEqualToTheCollection() throws IOException {
        insert("first", 4);
        items.createIndex(BsonDocument.parse("{pad: -1}"));
        rig.configure(PIPELINE.formatted(postgres.url(), mariaDb.url(), directory));
        postgres.run("create schema depot; create table depot.item (mine int)");
        Result refused = rig.relay("setup");
        assertThat(refused.exitCode()).isEqualTo(1);
        assertThat(refused.stderr()).contains("depot.item is where the collection \"depot.item\" belongs");
        postgres.run("drop table depot.item");
        rig.relay("setup").orThrow();
        assertThat(rig.relay("peek", "p").orThrow().stdout().lines().map(Json::parse))
                .anyMatch(line -> line.at("/replace/_id").asText().equals("first0"))
                .anyMatch(line -> line.path("statement").asText().contains("INSERT INTO depot.item "));
        rig.drain().orThrow();
        assertThat(postgres.facts("depot")).isEqualTo(expected());
        assertThat(postgres.query("select indexdef from pg_indexes where tablename = 'item'"))
                .anyMatch(index -> index.endsWith("(pad DESC)"));
        Files.move(directory.resolve("pg.sql"), directory.resolve("monday.sql"));

        items.drop();
        insert("second", 6);
        items.createIndex(BsonDocument.parse("{pad: 1}"));
        items.createIndex(BsonDocument.parse("{pad: 'text'}"));
        items.deleteOne(eq("second0"));
        items.replaceOne(
                eq("second1"),
                BsonDocument.parse("{pad: '" + Mirroring.noise(1, 9000).replace('\\', '/') + "'}"));
        rig.drain().orThrow();
        assertThat(postgres.facts("depot")).isEqualTo(expected());
        assertThat(mariaDb.facts("depot")).isEqualTo(expected());
        assertThat(rig.status().path("notes").toString())
                .contains(
                        "sink my: the index \\\"pad_text\\\"", "sink pg: the index \\\"pad_text\\\"", "split by kind");
        assertThat(rig.problems()).isEqualTo("[]");

        mariaDb.run("delete from depot.item where _id = 'second2'");
        postgres.run("insert into depot.item (_id) values ('stranger'), ('{\"$nonsense')");
        Result verify = rig.relay("verify", "p", "--repair");
        assertThat(verify.stdout())
                .contains(
                        "my: depot.item {\"_id\":\"second2\"} is missing or different",
                        "pg: depot.item {\"_id\":\"stranger\"} is not in the source",
                        "3 rows differ");
        rig.drain().orThrow();
        rig.relay("verify", "p").orThrow();
        assertThat(postgres.facts("depot")).isEqualTo(expected());
        assertThat(mariaDb.facts("depot")).isEqualTo(expected());

        assertScriptsMakeTheSame(Warehouse.Kind.POSTGRESQL, "monday.sql", "pg.sql");
        assertScriptsMakeTheSame(Warehouse.Kind.MARIADB, "my.sql");
    }

    @Test
    void verifyRepairsARestoredSinkAlsoOfACollectionThatWasDroppedSince() {
        List<String> tables = List.of("depot.item", "depot.gone", "relay_mirror.writes");
        items.insertMany(List.of(Mirroring.document("a"), Mirroring.document("b")));
        client.getDatabase("depot").getCollection("gone", BsonDocument.class).insertOne(Mirroring.document("c"));
        rig.setUp("""
                p:
                  source: {type: mongodb, url: "$MONGO", include: [depot.*]}
                  sinks: [{type: sql, url: "%s"}]
                """.formatted(postgres.url())).start("run");
        awaitIds("a", "b", "c");
        tables.forEach(table -> postgres.run("create table %1$s_dump as table %1$s".formatted(table)));
        items.deleteOne(eq("a"));
        client.getDatabase("depot").getCollection("gone").drop();
        awaitIds("b");

        tables.forEach(table -> postgres.run("delete from %1$s; insert into %1$s table %1$s_dump".formatted(table)));

        Rig.eventually(() -> assertThat(rig.staging.number("select count(loss) from relay.stores"))
                .isOne());
        assertThat(rig.problems()).containsOnlyOnce("has lost writes").contains("relay verify p --repair");
        assertThat(rig.relay("verify", "p", "--repair").stdout()).contains("1 row differs");
        awaitIds("b");
        Rig.eventually(() -> assertThat(rig.problems()).isEqualTo("[]"));
    }

    private void awaitIds(String... ids) {
        Rig.eventually(() -> {
            assertThat(postgres.tables("depot")).contains("item", "gone");
            assertThat(postgres.query("select _id from depot.item union all select _id from depot.gone"))
                    .containsExactlyInAnyOrder(ids);
        });
        rig.awaitBacklog(0);
    }

    private void insert(String prefix, int count) {
        items.insertMany(IntStream.range(0, count)
                .mapToObj(number -> random.document(new BsonString(prefix + number)))
                .toList());
    }

    private Set<String> expected() {
        return Facts.expected("item", items.find().into(new ArrayList<>()));
    }

    private void assertScriptsMakeTheSame(Warehouse.Kind kind, String... scripts) throws IOException {
        assertCutDdlDoesNothing(kind, Files.readString(directory.resolve(scripts[0])));
        try (Warehouse empty = new Warehouse(kind)) {
            for (String script : List.of(scripts)) {
                empty.run(Files.readString(directory.resolve(script)));
            }
            assertThat(empty.facts("depot")).isEqualTo(expected());
        }
    }

    /** What is left of the first CREATE TABLE would be valid, and would lack its comment or its collation. */
    private static void assertCutDdlDoesNothing(Warehouse.Kind kind, String script) {
        int cut = script.indexOf(kind == Warehouse.Kind.POSTGRESQL ? "; COMMENT ON" : " /*M! COLLATE");
        assertThat(script.substring(0, cut)).contains("CREATE TABLE");
        try (Warehouse empty = new Warehouse(kind)) {
            SqlServer loader = empty.connect();
            Throwable error = catchThrowable(() -> loader.run(script.substring(0, cut)));
            assertThat(error == null)
                    .as("PostgreSQL runs it, and waits for the COMMIT")
                    .isEqualTo(empty.isPostgres());
            Unchecked.run(loader.connection()::close);

            assertThat(empty.query("select schema_name from information_schema.schemata"))
                    .contains("depot");
            assertThat(empty.tables("depot")).isEmpty();
        }
    }
}
