package dev.relay.benchmark;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.TopicReader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Relay and the real connector read the same random tables, in each mode. {@code -Dseed=N} gives other tables. */
@Tag("long")
class FormatParityIT {
    private static final long SEED = Long.getLong("seed", 1);

    /** The programs of a PostgreSQL with PostGIS and pgvector, whose types are then compared too. */
    private static final String EXTENDED = System.getenv().getOrDefault("EXTENDED_POSTGRES_BIN", "");

    private static final Map<String, String> SLOTS = Map.of("max_replication_slots", "20", "max_wal_senders", "20");
    private static final Duration PATIENCE = Duration.ofMinutes(5);

    /** Each value of each setting is in some mode. */
    private static final List<Mode> MODES = List.of(
            new Mode("a", "connect-json", ""),
            new Mode("b-1", "connect-json", """
                    time.precision.mode=connect
                    decimal.handling.mode=double
                    binary.handling.mode=base64
                    schema.name.adjustment.mode=avro
                    field.name.adjustment.mode=avro
                    skipped.operations=none
                    """),
            new Mode("c", "connect-json", """
                    time.precision.mode=isostring
                    decimal.handling.mode=string
                    binary.handling.mode=hex
                    interval.handling.mode=string
                    hstore.handling.mode=map
                    tombstones.on.delete=false
                    """),
            new Mode("d", "connect-json", """
                    time.precision.mode=nanoseconds
                    binary.handling.mode=base64-url-safe
                    schema.name.adjustment.mode=avro_unicode
                    field.name.adjustment.mode=avro_unicode
                    skipped.operations=u,t
                    """),
            new Mode("e", "json", """
                    time.precision.mode=adaptive_time_microseconds
                    extended.headers.enabled=false
                    """),
            new Mode("f", "json", """
                    time.precision.mode=microseconds
                    decimal.handling.mode=string
                    skipped.operations=c,d,t
                    """));

    private record Mode(String prefix, String encoding, String settings) {
        String connector() {
            // A NULL beside a default is the one difference that is turned off here, since it would hide all NULLs.
            return settings + "topic.prefix=" + prefix + "\n"
                    + (encoding.equals("json") ? ConnectWorker.JSON : ConnectWorker.JSON_WITH_SCHEMAS)
                    + "value.converter.replace.null.with.default=false\n";
        }

        /** The edge values that this mode's types cannot hold. */
        List<String> refused() {
            List<String> refused = new ArrayList<>(List.of("ints {{1,2},{3,4}}"));
            if (!settings.contains("decimal.handling.mode")) {
                refused.addAll(List.of("x NaN", "x Infinity", "x -Infinity", "p NaN"));
            }
            if (settings.contains("nanoseconds")) {
                refused.addAll(List.of("ts 0044-03-15 12:00 BC", "ts 12345-01-02 03:04:05.6", "ts 1500-01-01"));
            }
            return refused;
        }

        String sink(Kafka kafka) {
            return """
                    {type: kafka, name: %s, brokers: "%s", topic: "relay.%1$s.{schema}.{table}", format: debezium,
                     encoding: %s, debezium: {topic.prefix: %1$s%s}}""".formatted(
                            prefix,
                            kafka.brokers(),
                            encoding,
                            settings.lines()
                                    .map(line -> ", " + line.replace("=", ": '") + "'")
                                    .collect(joining()))
                    .replace("\n", "");
        }
    }

    @AutoClose
    private final Postgres postgres =
            EXTENDED.isEmpty() ? Postgres.start(18, SLOTS) : Postgres.startLocal(Path.of(EXTENDED), SLOTS);

    @AutoClose
    private final Postgres staging = Postgres.start(18, Map.of());

    @AutoClose
    private final Kafka kafka = Kafka.start(Map.of("num.partitions", "3"));

    private final SoftAssertions softly = new SoftAssertions();

    @Test
    void keysPartitionsHeadersImagesAndSchemasAreDebeziums() {
        Random random = new Random(SEED);
        List<RandomTable> tables = RandomTable.of(random, 5, EXTENDED.isEmpty() ? List.of() : ColumnKind.OF_EXTENSIONS);
        Database source = new Database(postgres);
        if (!EXTENDED.isEmpty()) {
            source.execute(ColumnKind.EXTENSIONS_SQL);
        }
        source.execute(
                ColumnKind.TYPES_SQL + "create table marks (n serial primary key); insert into marks default values");
        tables.forEach(table -> source.execute(table.createSql() + table.insertSql(random, 4)));
        source.execute(EdgeValues.CREATE_SQL + "create publication peers for all tables");

        try (ConnectWorker worker = new ConnectWorker(kafka, ConnectWorker.JSON);
                MirrorPipeline relay = new MirrorPipeline(
                        new Servers(postgres, staging, kafka),
                        "{type: tables, url: \"%s\"}".formatted(source.url()),
                        MODES.stream().map(mode -> mode.sink(kafka)).collect(joining(", ")))) {
            MODES.forEach(mode -> worker.source("mode_" + mode.prefix().charAt(0), source, mode.connector()));
            try (ChildProcess connect = worker.start(ConnectWorker.LIGHT_JVM)) {
                relay.setUpQuickly();
                awaitMark(connect, 1);
                tables.forEach(table -> source.execute(table.changeSql(random)));
                source.execute(EdgeValues.insertSql() + "update edges set n = n");
                // Each mode skips at most one of these two.
                source.execute("truncate t1; insert into marks default values; update marks set n = n where n = 2");
                // It ends with an error, since some values are dead letters.
                relay.start("run", "--until-empty").awaitExit(PATIENCE);
                awaitMark(connect, 2);
                connect.terminate();
            }
            List<String> differences = new ArrayList<>();
            for (Mode mode : MODES) {
                tables.forEach(table -> differences.addAll(differences(mode, table.name(), List.of())));
                differences.addAll(differences(mode, "edges", mode.refused()));
                softly.assertThat(relay.staging
                                .value("""
                        select coalesce(string_agg(distinct key, ' '), '') from relay.dead_letters where sink = '%s'
                        """.formatted(mode.prefix()))
                                .split(" ?public.edges "))
                        .as("dead letters of " + mode.prefix())
                        .filteredOn(key -> !key.isEmpty())
                        .containsExactlyInAnyOrderElementsOf(mode.refused().stream()
                                .map(value -> "{\"n\":" + EdgeValues.row(value) + "}")
                                .toList());
            }
            // One wrong schema makes the same difference in every record, so each is named once.
            Set<String> named = new HashSet<>();
            differences.removeIf(line -> !named.add(line.substring(line.indexOf('/') + 1)));
            softly.assertThat(differences).as("with -Dseed=" + SEED).isEmpty();
            softly.assertAll();
        }
    }

    private void awaitMark(ChildProcess connect, int records) {
        for (Mode mode : MODES) {
            try (TopicReader reader = kafka.tail(mode.prefix() + ".public.marks")) {
                List<Object> arrived = new ArrayList<>();
                await().atMost(PATIENCE).pollInSameThread().until(() -> {
                    arrived.addAll(reader.poll());
                    ConnectWorker.requireNoDeadTask(connect);
                    return arrived.size() >= records;
                });
            }
        }
    }

    /** Leaves out the edge values that Relay refuses, and the type {@code name}, once it has seen Debezium lose them. */
    private List<String> differences(Mode mode, String table, List<String> refused) {
        String topic = mode.prefix() + ".public." + table.replaceAll("[^\\w-]", "_");
        Map<String, String> expected = TopicFacts.of(kafka.readAll(topic));
        Map<String, String> actual = TopicFacts.of(kafka.readAll("relay." + topic));
        assertThat(expected).as(topic).isNotEmpty();
        Set<String> paths = new TreeSet<>(expected.keySet());
        paths.addAll(actual.keySet());
        for (String value : refused) {
            String row = "row " + EdgeValues.row(value) + " ";
            assertLost(expected, row + ".*/after/" + value.split(" ", 2)[0]);
            paths.removeIf(path -> path.contains(row));
        }
        if (table.equals("edges")) {
            String name = "row " + EdgeValues.row("nm a name") + " [^/]*/after/nm";
            assertLost(expected, name);
            paths.removeIf(path -> path.matches(name) && "\"a name\"".equals(actual.get(path)));
        }
        return paths.stream()
                .filter(path -> !Objects.equals(expected.get(path), actual.get(path)))
                .map(path ->
                        "%s %s: Debezium %s, Relay %s".formatted(topic, path, expected.get(path), actual.get(path)))
                .toList();
    }

    private void assertLost(Map<String, String> facts, String pathPattern) {
        softly.assertThat(facts.keySet().stream()
                        .filter(path -> path.matches(pathPattern))
                        .map(facts::get))
                .as(pathPattern)
                .isNotEmpty()
                .isSubsetOf("null", "[null,null]");
    }
}
