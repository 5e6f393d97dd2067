package dev.relay.http;

import static dev.relay.testing.Rig.eventually;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.TcpProxy;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** One process with a sound pipeline, and one in trouble at each stage that can be. */
record Troubles(Rig rig, TcpProxy deadBroker, Served relay) implements AutoCloseable {
    static final String MARKUP = "<img src=x onerror=alert(1)>";

    /** Where each pipeline's problems lie. */
    static final Map<String, List<String>> STUCK = Map.of(
            "sound",
            List.of(),
            "paused",
            List.of("source"),
            "behind",
            List.of("source"),
            "broken",
            List.of("enrichment"),
            "down",
            List.of("staging", "sink:archive"),
            "rejected",
            List.of("sink:kafka"));

    private static final String PIPELINES = """
            sound:
              source: {type: log, url: "$PRIMARY", table: sound, key: [k]}
              enrich: {ad: {query: select id from ads, match: {k: id}}}
              sinks:
                - {type: kafka, brokers: "$BROKERS", topic: $TOPIC}
                - {type: kafka, name: even, brokers: "$BROKERS", topic: $TOPIC-even, where: k % 2 = 0}
            paused:
              source: {type: log, url: "$PRIMARY", table: paused, key: [k]}
              sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC-other}]
            behind:
              source: {type: mongodb, url: "$MONGO", include: ["$TOPIC.*"]}
              sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC-other}]
            broken:
              source: {type: log, url: "$PRIMARY", table: broken, key: [k]}
              enrich: {'$MARKUP': {query: 'select id from "$MARKUP"', match: {k: id}}}
              sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC-other}]
            down:
              source: {type: log, url: "$PRIMARY", table: down, key: [k]}
              max_backlog_age: 1s
              sinks:
                - {type: kafka, brokers: "$BROKERS", topic: $TOPIC-other}
                - {type: kafka, name: archive, brokers: "$ARCHIVE", topic: archive, properties: {max.block.ms: 3000}}
            rejected:
              source: {type: log, url: "$PRIMARY", table: rejected, key: [k]}
              sinks: [{type: kafka, brokers: "$BROKERS", topic: "$TOPIC{note}", where: "k < 3 or note::int > 0"}]
            """;

    static Troubles start() {
        Rig rig = new Rig();
        TcpProxy broker = TcpProxy.to(rig.kafka.port());
        STUCK.keySet()
                .forEach(name ->
                        rig.primary.execute("create table " + name + " (id serial primary key, k int, note text)"));
        rig.primary.execute("create table ads (id int primary key); create table \"" + MARKUP + "\" (like ads)");
        String pipelines = PIPELINES.replace("$MARKUP", MARKUP);
        rig.setUp(pipelines.replace("$ARCHIVE", broker.route(rig.kafka.brokers())));
        broker.refuse();
        // Capture stopped at a gap an hour ago. A cluster time has its seconds in the upper half.
        rig.staging.execute("""
                update relay.pipelines set gap = 'the oplog has rolled over' where name = 'behind';
                update relay.streams set position = json_build_object(
                    'through', (position::json ->> 'through')::int8 - (3600::int8 << 32), 'filter', '')
                """);
        rig.staging.execute("alter subscription "
                + rig.staging.value("select capture from relay.pipelines where name = 'paused'") + " disable");
        rig.primary.execute("""
                drop table "%s";
                insert into sound (k, note) select n, repeat('secret payload', 100) from generate_series(1, 30) n;
                insert into broken (k, note) values (1, 'secret payload');
                insert into down (k, note) select n, 'secret payload' from generate_series(1, 7) n;
                insert into rejected (k, note) values (1, 'secret payload'), (2, 'secret: "payload"'), (3, 'secret payload');
                """.formatted(MARKUP));
        Troubles troubles = new Troubles(rig, broker, Served.start(rig));
        eventually(() -> {
            assertThat(Json.parse(troubles.relay().get("/status").body())
                            .path("pipelines")
                            .valueStream()
                            .collect(toMap(pipeline -> pipeline.path("name").asText(), Troubles::stuck)))
                    .isEqualTo(STUCK);
            assertThat(rig.staging.column("select events || '/' || dead_letters from relay.backlog order by pipeline"))
                    .containsExactly("0/0", "1/0", "7/0", "0/0", "0/3", "0/0");
        });
        return troubles;
    }

    static List<String> stuck(JsonNode pipeline) {
        return pipeline.path("stages")
                .valueStream()
                .filter(stage -> !stage.path("problems").isEmpty())
                .map(stage -> stage.path("id").asText())
                .toList();
    }

    @Override
    public void close() throws IOException {
        rig.close();
        deadBroker.close();
    }
}
