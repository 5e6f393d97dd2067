package dev.relay.sink.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A mirror's topics equal their source in each format. FormatParityIT compares the records with Debezium's. */
class FormatsIT {
    private final Rig rig = new Rig();

    @AfterEach
    void close() throws IOException {
        rig.close();
    }

    @Test
    void truncatesSweepsAndRepairsReachKeysThatTheFormatHasRewritten() throws Exception {
        List.of("row", "json", "schemas").forEach(name -> rig.kafka.createTopic(rig.topic + name, 2, ByKey.COMPACTED));
        rig.primary.execute("""
                create table t (day date primary key, price numeric(5, 2), j jsonb) partition by range (day);
                create table early partition of t for values from ('1970-01-01') to ('1970-01-10');
                create table late partition of t default;
                insert into t values ('1970-01-02', 1), ('1970-02-02', 1)
                """);
        rig.setUp("""
                m:
                  source: {type: tables, url: "$PRIMARY", include: [t]}
                  sinks:
                    - {type: kafka, name: row, brokers: "$BROKERS", topic: $TOPICrow, format: row}
                    - {type: kafka, name: json, brokers: "$BROKERS", topic: $TOPICjson, format: debezium,
                       debezium: {skipped.operations: none}}
                    - {type: kafka, name: schemas, brokers: "$BROKERS", topic: $TOPICschemas, format: debezium,
                       encoding: connect-json, debezium: {skipped.operations: none, tombstones.on.delete: true}}
                """);
        rig.primary.execute("""
                truncate t;
                insert into t values ('1970-01-03', 1, null), ('1970-01-11', 2.5, 'null'), ('1970-01-12', 3, '[1]'),
                                     ('1970-01-13', 4, null), ('1970-01-14', 5, null);
                update t set day = '1970-01-21' where day = '1970-01-14'
                """);
        rig.drain().orThrow();
        rig.primary.execute("delete from t where day = '1970-01-12'; update t set price = 6 where day = '1970-01-13'");
        rig.relay("backfill", "m", "--where", "false").orThrow();
        rig.staging.execute("delete from relay.queue_m");

        assertThat(rig.relay("verify", "m", "--repair").stdout().lines().filter(line -> line.contains("{")))
                .containsExactlyInAnyOrderElementsOf(List.of("row", "json", "schemas").stream()
                        .flatMap(sink -> List.of(
                                sink + ": public.t {\"day\":\"1970-01-12\"} is not in the source",
                                sink + ": public.t {\"day\":\"1970-01-13\"} is missing or different")
                                .stream())
                        .toList());
        rig.start("run");
        rig.awaitWorkers(1);
        rig.primary.execute("drop table early");

        Map<JsonNode, JsonNode> asDebezium = Map.of(
                Json.parse("{\"day\":10}"), Json.parse("{\"day\":10,\"price\":\"APo=\",\"j\":\"null\"}"),
                Json.parse("{\"day\":12}"), Json.parse("{\"day\":12,\"price\":\"Alg=\",\"j\":null}"),
                Json.parse("{\"day\":20}"), Json.parse("{\"day\":20,\"price\":\"AfQ=\",\"j\":null}"));
        Rig.eventually(() -> {
            assertThat(byKey("row", "", "").values())
                    .containsExactlyInAnyOrderElementsOf(rig.primary.json("select to_jsonb(t) from t"));
            assertThat(byKey("json", "", "/after")).isEqualTo(asDebezium);
            assertThat(byKey("schemas", "/payload", "/payload/after")).isEqualTo(asDebezium);
        });
        rig.relay("verify", "m").orThrow();
        assertThat(rig.published(rig.topic + "json").stream()
                        .filter(record -> record.key().equals("{\"day\":20}")))
                .singleElement()
                .extracting(record -> record.header("__debezium.oldkey"))
                .isEqualTo("{\"day\":13}");
    }

    @Test
    void debeziumsFormatHasItsHabitsButLosesNothing() {
        rig.primary.execute("""
                create table "no key" (v int); alter table "no key" replica identity full;
                create table t (id int primary key, v text not null, big text, x numeric, note text default 'none');
                alter table t alter big set storage external;
                insert into "no key" values (1), (1)
                """);
        rig.setUp("""
                m:
                  source: {type: tables, url: "$PRIMARY"}
                  sinks: [{type: kafka, brokers: "$BROKERS", format: debezium, debezium: {topic.prefix: $TOPIC}}]
                """);
        rig.primary.execute("""
                update "no key" set v = 2 where ctid = '(0,1)';
                truncate t;
                insert into t values (1, 'a', repeat('x', 9000), null, null), (2, 'b', null, 'NaN', null), (3, 'c', null, 1, null);
                update t set v = 'd' where id = 1;
                delete from t where id = 3
                """);
        rig.drain();

        List<Published> keyless = rig.published(rig.topic + ".public.no_key");
        assertThat(keyless).allSatisfy(record -> assertThat(record.raw().key()).isNull());
        assertThat(keyless.stream().map(FormatsIT::change))
                .containsExactly("r null {\"v\":1}", "r null {\"v\":1}", "u {\"v\":1} {\"v\":2}");
        String rest = "\"big\":\"" + "x".repeat(9000) + "\",\"x\":null,\"note\":null}";
        assertThat(rig.published(rig.topic + ".public.t").stream().map(FormatsIT::change))
                .containsExactlyInAnyOrder(
                        "c null {\"id\":1,\"v\":\"a\"," + rest,
                        "u null {\"id\":1,\"v\":\"d\"," + rest,
                        "c null {\"id\":3,\"v\":\"c\",\"big\":null,\"x\":{\"scale\":0,\"value\":\"AQ==\"},\"note\":null}",
                        "d {\"id\":3,\"v\":\"\",\"big\":null,\"x\":null,\"note\":null} null",
                        "tombstone");
        assertThat(rig.staging.column("select key || ' ' || error from relay.dead_letters"))
                .containsExactly("public.t {\"id\":2} the column x is NaN or infinite, which a decimal cannot hold."
                        + " Set decimal.handling.mode to string");
        assertThat(rig.relay("verify", "m").stdout().lines().filter(line -> line.startsWith("kafka:")))
                .containsExactly("kafka: public.t {\"id\":2} is missing or different");
    }

    @Test
    void anUpdateThatIsSkippedLeavesTheDeadLetterOfItsRow() {
        rig.primary.execute("create table t (id int primary key, x numeric)");
        rig.setUp("""
                m:
                  source: {type: tables, url: "$PRIMARY"}
                  sinks:
                    - {type: kafka, brokers: "$BROKERS", topic: $TOPIC, format: debezium, encoding: connect-json,
                       debezium: {skipped.operations: u}}
                """);
        rig.primary.execute("insert into t values (1, 'NaN'), (2, 1); update t set x = 2");
        rig.drain();

        assertThat(rig.staging.column("select key from relay.dead_letters")).containsExactly("public.t {\"id\":1}");
        assertThat(rig.published(rig.topic))
                .singleElement()
                .extracting(record -> record.header("relay_key"))
                .isEqualTo("json:{\"id\":2}");
    }

    private static String change(Published record) {
        if (record.raw().value() == null) {
            return "tombstone";
        }
        JsonNode value = record.json();
        return value.get("op").asText() + " " + value.get("before") + " " + value.get("after");
    }

    /** A topic as compaction leaves it, with the parts of keys and values at these paths. */
    private Map<JsonNode, JsonNode> byKey(String topic, String key, String row) {
        Map<JsonNode, JsonNode> rows = new HashMap<>();
        for (Published record : rig.published(rig.topic + topic)) {
            rows.compute(
                    Json.parse(record.key()).at(key),
                    (same, earlier) ->
                            record.raw().value() == null ? null : record.json().at(row));
        }
        return rows;
    }
}
