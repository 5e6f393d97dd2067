package dev.relay.encoding.avro;

import static dev.relay.testing.Rig.eventually;
import static java.util.Arrays.asList;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.Apicurio;
import dev.relay.sandbox.TcpProxy;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.Date;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.json.JsonConverter;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class AvroIT {
    private static final String ID = "5f0c7d1e-8a52-4c3b-9d57-0b6f1c2e3a4d";

    /** A column's name and type, a value, and what Avro's reader must make of it. */
    private record Sample(String name, String type, String sql, Object expected) {}

    private static final List<Sample> SAMPLES = List.of(
            new Sample("flag", "boolean", "false", false),
            new Sample("small", "smallint", "-32768", -32768),
            new Sample("big", "bigint", "-9223372036854775808", Long.MIN_VALUE),
            new Sample("single", "real", "0.1", 0.1f),
            new Sample("wide", "float8", "'-Infinity'", Double.NEGATIVE_INFINITY),
            new Sample("price", "numeric(10, 2)", "-12.5", new BigDecimal("-12.50")),
            new Sample("hundreds", "numeric(3, -2)", "99900", new BigDecimal("99900")),
            new Sample("tiny", "numeric(2, 4)", "0.0099", new BigDecimal("0.0099")),
            new Sample("free", "numeric", "'NaN'", "NaN"),
            new Sample("cost", "cents", "1.5", new BigDecimal("1.500")),
            new Sample("day", "date", "'0044-03-15 BC'", LocalDate.of(-43, 3, 15)),
            new Sample("noon", "time", "'12:00:00.000001'", LocalTime.of(12, 0, 0, 1000)),
            new Sample("wall", "timestamp", "'1969-12-31 23:59:59.5'", LocalDateTime.parse("1969-12-31T23:59:59.5")),
            new Sample(
                    "at",
                    "timestamptz",
                    "'2026-05-01 12:00:00.000001+02'",
                    Instant.parse("2026-05-01T10:00:00.000001Z")),
            new Sample("ref", "uuid", "'" + ID + "'", UUID.fromString(ID)),
            new Sample("blob", "bytea", "'a\\000é'", "bytes a\0é"),
            new Sample("doc", "jsonb", "'\"a\\nb\"'", "\"a\\nb\""),
            new Sample("note", "text", "E'\"\\\\\\n😀'", "\"\\\n😀"),
            new Sample("mood", "mood", "'so so'", "so so"),
            new Sample("prices", "numeric(4, 1)[]", "'{1,NULL}'", asList(new BigDecimal("1.0"), null)),
            new Sample("none", "text[]", "'{}'", List.of()),
            new Sample("span", "interval", "'1 day'", "1 day"));

    private final Apicurio registry = SharedServers.schemaRegistry();

    private String avroSink(String name, String more) {
        return "{type: kafka, name: %s, brokers: \"$BROKERS\", topic: $TOPIC.%1$s, encoding: avro, schema_registry: \"%s\"%s}"
                .formatted(name, registry.url(), more);
    }

    private List<Map<String, Object>> values(Rig rig, String sink) {
        return rig.published(rig.topic + "." + sink).stream()
                .map(record -> AvroConsumer.record(registry, record.raw().value()))
                .toList();
    }

    @Test
    void everyTypeArrivesWholeFromALogATableAndAnEnrichment() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute("create domain cents as numeric(7, 3); create type mood as enum ('so so');"
                    + "create table t (id int primary key, twice int generated always as (id * 2) stored)");
            SAMPLES.forEach(
                    each -> rig.primary.execute("alter table t add \"%s\" %s".formatted(each.name(), each.type())));
            rig.setUp("""
                    log:
                      source: {type: log, url: "$PRIMARY", table: t, key: [id]}
                      enrich: {same: {query: select * from t, match: {id: id}, many: true}}
                      sinks: [%s, %s, %s]
                    mirror:
                      source: {type: tables, url: "$PRIMARY"}
                      sinks: [%s, {type: kafka, brokers: "$BROKERS", topic: $TOPIC, format: row, encoding: connect-json}]
                    """.formatted(
                            avroSink("log", ""),
                            avroSink("column", ", value: price"),
                            avroSink("same", ", value: same"),
                            avroSink("mirror", "")));
            rig.drain().orThrow();
            rig.primary.execute("insert into t values (1, default, %s), (2%s)"
                    .formatted(
                            String.join(", ", SAMPLES.stream().map(Sample::sql).toList()),
                            ", default".repeat(SAMPLES.size() + 1)));
            rig.awaitBacklog(2);
            assertThat(rig.relay("peek", "log").orThrow().stdout())
                    .contains("\"price\":\"-12.50\"", "\"at\":\"2026-05-01T10:00:00.000001Z\"");
            assertThat(registry.send("GET", "/subjects", null).body()).doesNotContain(rig.topic);
            rig.drain().orThrow();

            Map<String, Object> full = new HashMap<>(Map.of("id", 1, "twice", 2));
            Map<String, Object> empty = new HashMap<>(Map.of("id", 2, "twice", 4));
            SAMPLES.forEach(each -> full.put(each.name(), each.expected()));
            SAMPLES.forEach(each -> empty.put(each.name(), null));
            assertThat(values(rig, "mirror")).map(value -> value.get("after")).containsExactlyInAnyOrder(full, empty);
            assertThat(read(rig, "same")).containsExactlyInAnyOrder(List.of(full), List.of(empty));
            assertThat(read(rig, "column")).containsExactlyInAnyOrder(new BigDecimal("-12.50"), null);
            List.of(full, empty).forEach(row -> row.put("same", List.of(new HashMap<>(row))));
            assertThat(values(rig, "log")).containsExactlyInAnyOrder(full, empty);
            assertThat(rig.published(rig.topic + ".log"))
                    .map(record -> AvroConsumer.read(registry, record.raw().key()))
                    .containsExactlyInAnyOrder(Map.of("id", 1L), Map.of("id", 2L));
            assertConnectReads(rig.published());
            rig.relay("verify", "mirror").orThrow();
        }
    }

    private List<Object> read(Rig rig, String sink) {
        return rig.published(rig.topic + "." + sink).stream()
                .map(record -> AvroConsumer.read(registry, record.raw().value()))
                .toList();
    }

    private static void assertConnectReads(List<Published> records) {
        try (JsonConverter converter = new JsonConverter()) {
            converter.configure(Map.of(), false);
            Struct row = records.stream()
                    .map(record -> (Struct)
                            converter.toConnectData("", record.raw().value()).value())
                    .filter(each -> each.get("id").equals(1))
                    .findAny()
                    .orElseThrow();
            assertThat(row.get("price")).isEqualTo(new BigDecimal("-12.50"));
            assertThat(row.get("small")).isEqualTo(Short.MIN_VALUE);
            assertThat(((Date) row.get("day")).toInstant()).isEqualTo("-0043-03-15T00:00:00Z");
            assertThat(row.get("at")).isEqualTo("2026-05-01T10:00:00.000001Z");
            assertThat(row.get("wall")).isEqualTo(-500_000L);
            assertThat(row.get("prices")).isEqualTo(asList(new BigDecimal("1.0"), null));
        }
    }

    @Test
    @Tag("long")
    void eventsQueuedAroundDdlKeepTheirValuesAndKeys() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute(
                    "create table t (id int primary key, price numeric(6, 4) not null, code text, old text not null)");
            rig.setUp("""
                    log:
                      source: {type: log, url: "$PRIMARY", table: t, key: [id]}
                      sinks: [%s]
                    mirror:
                      source: {type: tables, url: "$PRIMARY"}
                      sinks: [%s]
                    """.formatted(avroSink("log", ""), avroSink("mirror", ", format: row")));
            rig.drain().orThrow();
            rig.primary.execute("insert into t values (1, 1.2345, 'a', 'x')");
            rig.primary.execute("""
                    alter table t alter id type bigint, alter price type numeric(12, 2), alter price drop not null,
                        drop old, add "new one" int not null default 5
                    """);
            rig.primary.execute("insert into t values (5000000000, 1e9, 'b', 6), (3, null, 'c', 7)");
            rig.drain().orThrow();

            assertThat(values(rig, "log"))
                    .map(row -> asList(row.get("id"), row.get("price"), row.get("old"), row.get("new_one")))
                    .containsExactlyInAnyOrder(
                            asList(1L, new BigDecimal("1.2345"), "x", null),
                            asList(5_000_000_000L, new BigDecimal("1000000000.0000"), null, 6),
                            asList(3L, null, null, 7));
            Map<String, List<Object>> prices = new HashMap<>();
            for (Published record : rig.published(rig.topic + ".mirror")) {
                prices.computeIfAbsent(HexFormat.of().formatHex(record.raw().key()), key -> new ArrayList<>())
                        .add(AvroConsumer.record(registry, record.raw().value()).get("price"));
            }
            assertThat(prices.values()).hasSize(3).contains(List.of(new BigDecimal("1.2345"), new BigDecimal("1.23")));
            rig.relay("verify", "mirror").orThrow();
        }
    }

    @Test
    @Tag("long")
    void aLogsRowKeepsItsFormerTypeAndAnEnrichmentFollowsDdlAtOnce() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create table t (id int primary key, code text);
                    create table rates (id int primary key, rate numeric(4, 1));
                    insert into rates values (1, 0.5)
                    """);
            rig.setUp("""
                    log:
                      source: {type: log, url: "$PRIMARY", table: t, key: [id]}
                      enrich: {now: {query: select * from rates, match: {id: id}}}
                      sinks: [%s]
                    """.formatted(avroSink("log", "")));
            rig.primary.execute("insert into t values (1, 'A-7')");
            rig.awaitBacklog(1);
            rig.primary.execute("delete from t; alter table t alter code type int using 0");
            rig.start("run");
            eventually(() -> assertThat(values(rig, "log")).hasSize(1));
            registry.liftCompatibility(rig.topic + ".log-value");
            rig.primary.execute("""
                    alter table rates alter rate type numeric(8, 3), add source text default 'bank';
                    update rates set rate = 0.125;
                    insert into t values (1, 7)
                    """);
            eventually(() -> assertThat(values(rig, "log"))
                    .containsExactly(
                            Map.of("id", 1, "code", "A-7", "now", Map.of("id", 1, "rate", new BigDecimal("0.5"))),
                            Map.of(
                                    "id",
                                    1,
                                    "code",
                                    7,
                                    "now",
                                    Map.of("id", 1, "rate", new BigDecimal("0.125"), "source", "bank"))));
        }
    }

    @Test
    void aValueThatNoTypeHoldsIsADeadLetterAndARegistrysTroubleHoldsEventsBack() throws IOException {
        try (Rig rig = new Rig();
                TcpProxy proxy = TcpProxy.to(registry.port())) {
            rig.primary.execute(
                    "create table t (id int primary key, price numeric(6, 2), day date, grid int[], code int)");
            proxy.refuse();
            rig.setUp("""
                    mirror:
                      source: {type: tables, url: "$PRIMARY"}
                      sinks: [%s, {type: kafka, brokers: "$BROKERS", topic: $TOPIC, format: row}]
                    """.formatted(
                            avroSink("mirror", ", format: row").replace(":" + registry.port(), ":" + proxy.port())));
            assertThat(rig.relay("doctor").stdout()).contains("the schema registry");
            rig.primary.execute("""
                    insert into t (id, price, day, grid) values
                        (1, 'NaN', null, null), (2, 1, 'infinity', null), (3, 1, null, '{{1},{2}}'), (4, 1, null, '{1}')
                    """);
            rig.start("run");
            eventually(() -> assertThat(rig.problems()).contains("the schema registry"));
            assertThat(rig.staging.number("select count(*) from relay.dead_letters"))
                    .isZero();

            proxy.resume();
            eventually(() -> assertThat(rig.staging.column(
                            "select distinct split_part(error, ', which', 1) from relay.dead_letters"))
                    .containsExactlyInAnyOrder(
                            "the column price has NaN",
                            "the column day has an infinity",
                            "the column grid has an array of several dimensions"));
            eventually(() -> assertThat(values(rig, "mirror"))
                    .isNotEmpty()
                    .allMatch(row -> row.get("id").equals(4)));

            rig.primary.execute(
                    "delete from t where id < 4; alter table t alter code type text; update t set code = 'A-7'");
            String subject = rig.topic + ".mirror-value";
            eventually(() -> assertThat(rig.problems()).contains("refuses the schema for the subject " + subject));
            eventually(() ->
                    assertThat(rig.published().toString()).as("the other sink").contains("A-7"));
            registry.liftCompatibility(subject);
            eventually(() ->
                    assertThat(values(rig, "mirror")).anyMatch(row -> row != null && "A-7".equals(row.get("code"))));
        }
    }
}
