package dev.relay.encoding.avro;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.sandbox.Apicurio;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import dev.relay.testing.Secrets;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.json.JsonConverter;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A compacted topic with schemas, read by each key's last record, equals its source. */
class AvroMirrorIT {
    private static final ObjectMapper JSON = new ObjectMapper();

    private final Apicurio registry = SharedServers.schemaRegistry();

    /** Each sink has one compacted topic of its own name, for all tables. */
    private String sink(Rig rig, String name, String encoding, String more) {
        rig.kafka.createTopic(rig.topic + "." + name, 2, Map.of("cleanup.policy", "compact"));
        return "{type: kafka, name: %s, brokers: \"$BROKERS\", topic: $TOPIC.%1$s, encoding: %s%s%s}"
                .formatted(
                        name,
                        encoding,
                        encoding.equals("avro") ? ", schema_registry: \"" + registry.url() + "\"" : "",
                        more);
    }

    private static List<Published> live(Rig rig, String sink) {
        Map<ByteBuffer, Published> last = new HashMap<>();
        rig.published(rig.topic + "." + sink)
                .forEach(record -> last.put(ByteBuffer.wrap(record.raw().key()), record));
        return last.values().stream().filter(record -> record.value() != null).toList();
    }

    private JsonNode decoded(byte[] message) {
        return Json.parse(JSON.valueToTree(AvroConsumer.read(registry, message)).toString());
    }

    /** The pointer leads from a value to its row. */
    private void assertHolds(Rig rig, String sink, String pointer, String query) {
        assertThat(live(rig, sink))
                .as(sink)
                .map(record -> decoded(record.raw().value()).at(pointer))
                .containsExactlyInAnyOrderElementsOf(rig.primary.json(query));
    }

    private static void loseChanges(Rig rig, String sql) {
        rig.primary.execute(
                "select pg_drop_replication_slot(slot_name) from pg_replication_slots where database = current_database();"
                        + sql);
    }

    @Test
    @Tag("long")
    void tablesThatShareATopicStayEqualThroughDeletesATruncateAndAGap() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create table a (id int primary key, note text); create table b (like a including all);
                    create table bag (id int, note text); alter table bag replica identity full;
                    insert into a select n, 'a' || n from generate_series(1, 6) n;
                    insert into b select n, 'b' || n from generate_series(1, 3) n;
                    insert into bag values (1, 'twice'), (1, 'twice'), (2, null);
                    """);
            rig.setUp("m: {source: {type: tables, url: \"$PRIMARY\"}, sinks: [%s, %s, %s]}"
                    .formatted(
                            sink(rig, "envelopes", "avro", ""),
                            sink(rig, "rows", "avro", ", format: row"),
                            sink(rig, "connect", "connect-json", ", format: row")));
            rig.drain().orThrow();
            rig.primary.execute("""
                    delete from a where id = 1; update a set id = 20 where id = 2; truncate b; insert into b values (3, 'back');
                    delete from bag where ctid = (select min(ctid) from bag); update bag set note = 'set' where id = 2;
                    """);
            rig.drain().orThrow();
            String all = "select to_jsonb(t) from (table a union all table b union all table bag) t";
            assertHolds(rig, "envelopes", "/after", all);
            assertHolds(rig, "rows", "", all);
            rig.relay("verify", "m").orThrow();

            loseChanges(rig, "delete from a where id = 3; update a set note = 'new' where id = 4");
            int before = rig.published(rig.topic + ".rows").size();
            rig.relay("recover", "m").orThrow();
            rig.drain().orThrow();
            assertHolds(rig, "envelopes", "/after", all);
            assertHolds(rig, "rows", "", all);
            assertThat(rig.published(rig.topic + ".rows")).hasSize(before + 2);
            assertThat(live(rig, "connect"))
                    .map(record -> record.json().get("payload"))
                    .containsExactlyInAnyOrderElementsOf(rig.primary.json(all));
            rig.relay("verify", "m").orThrow();
        }
    }

    @Test
    void documentsHaveTypedEmbedsThatFollowDdl() throws IOException {
        try (Rig rig = new Rig();
                JsonConverter converter = new JsonConverter()) {
            rig.primary.execute(Secrets.HASHED + """
                    create table customers (id int primary key, pin int);
                    create table orders (id int primary key, customer_id int);
                    create table lines (id int primary key, order_id int, price numeric(6, 2));
                    insert into customers values (1, 1234); insert into orders values (1, 1), (2, null), (3, 1);
                    insert into lines values (1, 1, 1.25), (2, 1, null), (3, 3, 7.75);
                    """);
            rig.setUp("""
                    d:
                      source:
                        type: documents
                        url: "$PRIMARY"
                        table: orders
                        mask_key: pepper
                        embed:
                          customer: {table: customers, match: {customer_id: id}, mask: {pin: hash}}
                          lines: {table: lines, match: {id: order_id}, many: true}
                      sinks: [%s, %s]
                    """.formatted(sink(rig, "avro", "avro", ""), sink(rig, "connect", "connect-json", "")));
            rig.drain().orThrow();
            rig.primary.execute("""
                    delete from orders where id = 3;
                    alter table lines alter price type numeric(9, 3), alter id type bigint, add note text default 'new';
                    update lines set price = 1.125 where id = 1;
                    """);
            rig.drain().orThrow();

            assertHolds(rig, "avro", "", """
                    select to_jsonb(o) || jsonb_build_object(
                        'customer', (select jsonb_build_object('id', id, 'pin', hashed(pin)) from customers where id = o.customer_id),
                        'lines', (select coalesce(jsonb_agg(l order by id), '[]') from lines l where order_id = o.id))
                    from orders o""");
            assertThat(live(rig, "avro"))
                    .map(record -> AvroConsumer.read(registry, record.raw().key()))
                    .containsExactlyInAnyOrder(Map.of("id", 1L), Map.of("id", 2L));
            converter.configure(Map.of(), false);
            String pin = rig.primary.value("select hashed(1234)");
            assertThat(live(rig, "connect"))
                    .map(record -> converter
                            .toConnectData("", record.raw().value())
                            .value()
                            .toString())
                    .containsExactlyInAnyOrder(
                            "Struct{id=2,lines=[]}",
                            "Struct{id=1,customer_id=1,customer=Struct{id=1,pin=" + pin + "},lines=["
                                    + "Struct{id=1,order_id=1,price=1.125,note=new}, Struct{id=2,order_id=1,note=new}]}");
            rig.relay("verify", "d").orThrow();
        }
    }

    @Test
    @Tag("long")
    void aKeyWithAnotherSchemaIsReportedAndDeletesNoLiveRowUntilAPersonAsks() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create table wider (id int primary key, note text); create table plain (id serial primary key, note text);
                    create table longer (code varchar(5) primary key, note text);
                    insert into wider values (1, 'a'), (2, 'b'); insert into plain values (3, 'c'); insert into longer values ('x', 'd');
                    """);
            List<String> tables = List.of("wider", "plain", "longer");
            tables.forEach(table -> rig.kafka.createTopic(rig.topic + "." + table, 2, Map.of()));
            rig.setUp("""
                    m:
                      source: {type: tables, url: "$PRIMARY"}
                      sinks:
                        - {type: kafka, brokers: "$BROKERS", topic: "$TOPIC.{table}", format: debezium, encoding: avro, schema_registry: "%s"}
                    """.formatted(registry.url()));
            rig.drain().orThrow();
            rig.primary.execute("""
                    alter table wider alter id type bigint; alter table plain alter id drop default;
                    alter table longer alter code type text; update longer set note = 'e';
                    """);
            rig.start("run");
            eventually(() -> assertThat(rig.problems())
                    .contains("the key of public.wider", "the key of public.plain")
                    .doesNotContain("public.longer", "may still hold"));
            eventually(() -> assertThat(live(rig, "wider")).hasSize(4));

            rig.relay("verify", "m", "--table", "public.wider", "--table", "public.plain", "--repair");
            for (String table : tables) {
                eventually(() -> assertHolds(rig, table, "/after", "select to_jsonb(t) from " + table + " t"));
            }
            rig.relay("verify", "m").orThrow();
            assertThat(rig.problems()).isEqualTo("[]");
        }
    }

    @Test
    @Tag("long")
    void verifyMendsARowWhoseFormerValueNoTypeHolds() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create table t (id int primary key, price numeric(6, 2)); alter table t replica identity full;
                    insert into t values (1, 1.25), (2, 2.25), (3, 3.25);
                    """);
            rig.setUp("m: {source: {type: tables, url: \"$PRIMARY\"}, sinks: [%s]}"
                    .formatted(sink(rig, "avro", "avro", "")));
            rig.drain().orThrow();
            rig.primary.execute(
                    "update t set price = 'NaN' where id < 3; update t set price = 4.25 where id = 1; delete from t where id = 2");
            rig.drain();
            assertThat(rig.relay("dead", "list", "m").stdout()).contains("the column price has NaN");

            Result repair = rig.relay("verify", "m", "--repair");
            assertThat(repair.stdout())
                    .contains("{\"id\":1} is missing or different", "{\"id\":2} is not in the source");
            rig.drain().orThrow();
            assertHolds(rig, "avro", "/after", "select to_jsonb(t) from t");
            assertThat(rig.status().get("dead_letters").asInt()).isZero();
        }
    }
}
