package dev.relay;

import static dev.relay.testing.Rig.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.http.Served;
import dev.relay.postgres.PostgresUrl;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.sandbox.TcpProxy;
import dev.relay.testing.Db;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Three shards' {@code public.outbox} in one file, each with a staging database of its own, and all to one topic. */
class ShardsIT {
    private static final List<String> REGIONS = List.of("eu", "us", "asia");

    private final Rig rig = new Rig();
    private final Postgres server = rig.staging.server();
    private final TcpProxy toAsia = TcpProxy.to(server.port());
    private final Map<String, Db> shards = new LinkedHashMap<>();
    private final Map<String, String> stagings = new LinkedHashMap<>();

    @BeforeEach
    void makeShards() throws IOException {
        rig.kafka.createTopic(rig.topic, 1, Map.of());
        for (String region : REGIONS) {
            Db shard = Db.on(server);
            shard.execute("create table outbox (id int primary key, aggregateid text, type text, payload text)");
            shards.put(region, shard);
            stagings.put(region, staging(region).url());
        }
        stagings.put("asia", toAsia.route(staging("asia").url()));
        writeFile("");
    }

    @AfterEach
    void close() throws IOException {
        toAsia.resume();
        writeFile("");
        REGIONS.forEach(region -> rig.relay("teardown", region, "--force"));
        rig.close();
        toAsia.close();
    }

    @Test
    void oneProcessDeliversEveryShardAndOutlastsTheSilenceOfOneStaging() {
        assertThat(rig.relay("setup").orThrow().stdout()).contains("created the staging database");
        REGIONS.forEach(region -> insert(region, 1));
        Served relay = Served.start(rig);
        assertThat(records(3)).containsExactlyInAnyOrder(record("eu", 1), record("us", 1), record("asia", 1));
        eventually(() ->
                assertThat(health(relay.get("/status").body())).containsExactly("eu true", "us true", "asia true"));
        assertThat(rig.relay("doctor").orThrow().stdout()).contains("eu: ok", "us: ok", "asia: ok");

        toAsia.blackhole();
        REGIONS.forEach(region -> insert(region, 2));
        assertThat(records(5).subList(3, 5)).containsExactlyInAnyOrder(record("eu", 2), record("us", 2));
        eventually(() ->
                assertThat(health(relay.get("/status").body())).containsExactly("eu true", "us true", "asia false"));
        eventually(() -> assertThat(relay.get("/metrics").body())
                .contains("relay_healthy{pipeline=\"us\"} 1.0", "relay_healthy{pipeline=\"asia\"} 0.0"));
        assertThat(relay.get("/readyz").body()).startsWith("ready").contains("_asia) ");

        toAsia.cut();
        toAsia.resume();
        assertThat(records(6).get(5)).isEqualTo(record("asia", 2));
    }

    @Test
    @Tag("long")
    void commandsUseThePipelinesOwnStagingWhileAnotherIsDown() throws IOException {
        insert("us", 1);
        toAsia.refuse();
        Result setup = rig.relay("setup");
        assertThat(setup.exitCode()).isOne();
        assertThat(setup.stdout()).contains("eu: set up", "us: set up");
        assertThat(health(rig.relay("status", "--json").stdout())).containsExactly("eu true", "us true", "asia false");

        rig.relay("backfill", "us").orThrow();
        assertThat(Json.parse(rig.relay("peek", "us").orThrow().stdout())
                        .at("/headers/ce_id")
                        .asText())
                .isEqualTo("us-1");
        assertThat(rig.relay("peek", "eu").orThrow().stdout()).isEmpty();
        assertThat(rig.relay("dead", "list", "us").orThrow().stderr()).contains("no dead letters");
        assertThat(rig.relay("recover", "us").orThrow().stdout()).contains("no gap");

        // One that leaves the file is found while the file names its staging, and needs the address after that.
        Files.writeString(rig.file, "staging: " + stagings.get("us") + "\npipelines:\n" + pipeline("eu"));
        assertThat(rig.relay("status").stdout()).contains("us: it has left the configuration file");
        rig.relay("teardown", "us", "--force").orThrow();
        Files.writeString(rig.file, "pipelines:\n" + pipeline("us"));
        assertThat(rig.relay("teardown", "eu").stderr()).contains("--staging URL");
        rig.relay("teardown", "eu", "--staging", stagings.get("eu")).orThrow();
        assertThat(slots("eu") + slots("us")).isZero();
    }

    @Test
    void aMoveToAnotherStagingIsRefusedUnlessAskedForAndThenSkipsNothing() throws IOException {
        rig.relay("setup", "--pipeline", "eu").orThrow();
        insert("eu", 1);
        String former = stagings.put("eu", rig.staging.url());
        Files.writeString(rig.file, "pipelines:\n" + pipeline("eu"));
        assertThat(rig.relay("setup").stderr()).contains("already set up in another staging", "relay setup --move");
        assertThat(slots("eu")).isOne();

        String moved = "staging: " + former + "\npipelines:\n" + pipeline("eu");
        Files.writeString(rig.file, moved);
        assertThat(rig.relay("setup").stderr())
                .contains("already set up in the staging", staging("eu").name());
        rig.relay("setup", "--move").orThrow();
        String address = PostgresUrl.parse(former).toString();
        assertThat(rig.problems()).contains("still set up in its former staging", "teardown eu --staging " + address);
        assertThat(rig.relay("teardown", "eu", "--staging", address).exitCode()).isOne();

        Files.writeString(rig.file, "pipelines:\n" + pipeline("eu").replace(rig.staging.url(), former));
        rig.drain().orThrow();
        Files.writeString(rig.file, moved);
        rig.relay("teardown", "eu", "--staging", address).orThrow();
        insert("eu", 2);
        rig.drain().orThrow();
        assertThat(records(2)).containsExactly(record("eu", 1), record("eu", 2));
        rig.relay("status").orThrow();
    }

    @Test
    void aRoleThatMayNotCreateTheDatabaseIsToldWhatToAskFor() throws IOException {
        String role = rig.staging.name() + "_role";
        rig.staging.execute("create role " + role + " login password 'hunter2'");
        stagings.put("eu", server.url(staging("eu").name(), role, "hunter2"));
        writeFile("");

        assertThat(rig.relay("setup", "--pipeline", "eu").stderr())
                .contains("Give the role CREATEDB, or have a DBA run: create database")
                .doesNotContain("hunter2");
    }

    @Test
    void thePrintedScriptsGoFromDatabaseToDatabase() throws IOException {
        REGIONS.forEach(region ->
                rig.staging.execute("create database " + staging(region).name()));
        stagings.put("asia", staging("asia").url());
        writeFile("staging: " + rig.staging.url() + "\n");

        rig.primary.psql(rig.relay("setup", "--print", "primary").orThrow().stdout());
        rig.staging.psql("\\set primary_password '" + Postgres.PASSWORD + "'\n"
                + rig.relay("setup", "--print", "staging").orThrow().stdout());

        REGIONS.forEach(region -> insert(region, 1));
        for (String region : REGIONS) {
            eventually(() -> assertThat(staging(region).column("select aggregateid from outbox"))
                    .containsExactly(region + " 1"));
        }
    }

    private Db staging(String region) {
        return new Db(server, rig.staging.name() + "_" + region);
    }

    private void writeFile(String top) throws IOException {
        Files.writeString(
                rig.file,
                top + "pipelines:\n" + REGIONS.stream().map(this::pipeline).collect(joining()));
    }

    private String pipeline(String region) {
        return """
                  %1$s:
                    staging: %2$s
                    source: {type: log, url: "%3$s", table: public.outbox, key: [aggregateid]}
                    sinks:
                      - type: kafka
                        brokers: %4$s
                        topic: %5$s
                        value: payload
                        headers: {eventType: type, region: {text: %1$s}, ce_id: {text: "%1$s-{id}"}}
                """.formatted(region, stagings.get(region), shards.get(region).url(), rig.kafka.brokers(), rig.topic);
    }

    private void insert(String region, int id) {
        shards.get(region)
                .execute("insert into outbox values (%2$d, '%1$s %2$d', 'Créé', 'from %1$s')".formatted(region, id));
    }

    private static String record(String region, int id) {
        return "%1$s %2$d: from %1$s [id=%2$d, eventType=Créé, region=%1$s, ce_id=%1$s-%2$d]".formatted(region, id);
    }

    /** Waits for so many, and returns each one's key, value and headers. */
    private List<String> records(int count) {
        return rig.awaitPublished(count).stream()
                .map(record -> record.key() + ": " + record.value() + " "
                        + Stream.of(record.raw().headers().toArray())
                                .map(header -> header.key() + "=" + record.header(header.key()))
                                .toList())
                .toList();
    }

    private static List<String> health(String status) {
        return Json.parse(status)
                .path("pipelines")
                .valueStream()
                .map(pipeline -> pipeline.path("name").asText() + " " + pipeline.path("healthy"))
                .toList();
    }

    private long slots(String region) {
        return shards.get(region)
                .number("select count(*) from pg_replication_slots where database = current_database()");
    }
}
