package dev.relay.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.relay.cli.Sinks;
import dev.relay.failure.Failure;
import dev.relay.testing.Schemas;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Holds the manual and the JSON Schema to the code that reads the file. */
class DocumentedConfigTest {
    private static final YAMLMapper YAML = new YAMLMapper();
    private static final Pattern EXAMPLE = Pattern.compile("(?s)```yaml\n(.*?)```");

    private static final String EVERY_KEY = """
            staging: postgresql://staging/relay
            max_connections: 8
            max_wal_held: 2GB
            max_backlog_age: 1h
            pipelines:
              p:
                source: {type: log, url: "postgresql://a/b", table: t, key: [k], id: i, where: k > 0, columns: [i, k, x],
                         exclude_columns: [x], mask: {x: redact}, mask_key: m, subscription_url: "jdbc:postgresql://c/b"}
                enrich:
                  e: {query: select 1 as one, match: {k: one}, many: true, order_by: [one], missing: skip, table: t}
                sinks:
                  - {type: kafka, name: s, where: k > 1, brokers: "k:1", topic: t, value: k, headers: {h: k},
                     format: row, encoding: avro, debezium: {}, schema_registry: "https://r", schema_registry_ca_file: a,
                     envelope: {}, partition: k, timestamp: i, key_format: text, fencing: false, exactly_once: false, properties: {linger.ms: 1}}
                  - {type: http, name: h, where: k > 3, url: "https://h/a", secret: whsec_c2VjcmV0, headers: {h: k}, value: k,
                     format: row, debezium: {}, batch: 10, concurrency: 4, timeout: 1s, ca_file: ca.pem}
                  - {type: mongodb, name: m, where: k > 2, url: "mongodb://m", database: d, collection: c, keep: latest,
                     timestamps: text, fencing: false, transactions: false}
                  - {type: opensearch, name: o, where: k > 5, url: "https://o", index: i, keep: latest, api_key: a2V5, ca_file: ca.pem}
                  - {type: sql, name: w, where: k > 4, url: "mysql://me@w", schema: s, table: "{table}_copy", keep: latest}
                staging: postgresql://staging/own
                max_rate: 5
                max_wal_held: 3GB
                max_backlog_age: 2h
              documents:
                source: {type: mongodb, url: "mongodb://m", include: ["a.*"], exclude: [a.b]}
                sinks: [{type: kafka, brokers: "k:1", topic: t}]
              warehouse:
                source: {type: mongodb, url: "mongodb://m"}
                sinks: [{type: sql, url: "mysql://me@w"},
                        {type: file, name: f, where: op = 'c', format: sql, path: a.sql, dialect: mysql}]
              t:
                source: {type: tables, url: "postgresql://a/b", include: ["a.*"], exclude: [a.b], cluster_name: c,
                         snapshot: never, mask_key: m,
                         tables: {a.c: {columns: [i, k, x], exclude_columns: [x], mask: {k: redact}, where: k > 0}}}
                sinks: [{type: kafka, brokers: "k:1", topic: t}]
              tree:
                source:
                  {type: documents, url: "postgresql://a/b", table: t, columns: [i, k], exclude_columns: [x], mask: {k: redact},
                   where: k > 0, mask_key: m, cluster_name: c,
                   embed: {e: {table: u, through: {table: l, match: {i: t}, where: k > 0}, match: {u: i}, many: true, order_by: [k],
                               columns: [k], exclude_columns: [x], mask: {k: redact}, where: k > 0, embed: {}}}}
                sinks: [{type: kafka, brokers: "k:1", topic: t}]
              script:
                source: {type: tables, url: "postgresql://a/b"}
                sinks:
                  - {type: file, name: s, where: op = 'c', format: mongo, path: a.js, database: d, collection: "c_{table}",
                     timestamps: text, transactions: true}
            """;

    @TempDir
    Path directory;

    /** The names of each section's keys. */
    static Stream<List<String>> sections() {
        return Stream.concat(
                        Stream.of(
                                Config.class,
                                Pipeline.class,
                                Enrichment.class,
                                TableRules.class,
                                Embed.class,
                                Embed.Through.class),
                        Sinks.configFile().reader.variants().stream())
                .map(section ->
                        DeclaredKey.of(section).stream().map(DeclaredKey::name).toList());
    }

    @ParameterizedTest
    @MethodSource("sections")
    void schemaAndCodeAgreeOnEachKeyLeftOutOrGivenNonsense(List<String> keys) throws IOException {
        JsonNode nonsense = YAML.readTree("[[]]");
        for (String key : keys) {
            JsonNode file = YAML.readTree(EVERY_KEY);
            ObjectNode section = (ObjectNode) descendants(file)
                    .filter(node -> node.size() == keys.size() && keys.stream().allMatch(node::has))
                    .findFirst()
                    .orElseThrow(() -> new AssertionError("EVERY_KEY needs a section with all of " + keys));
            section.remove(key);
            assertThat(loads(file))
                    .as("without " + key)
                    .isEqualTo(Schemas.violations("config", file).isEmpty());

            section.set(key, nonsense);
            assertThat(Schemas.violations("config", file)).as(key).isNotEmpty();
            assertThatThrownBy(() -> load(file.toString()), key).isInstanceOf(Failure.class);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "avro.md",
                "cloudevents.md",
                "configuration.md",
                "documents.md",
                "events.md",
                "exactly-once.md",
                "file-sink.md",
                "from-debezium.md",
                "http-sink.md",
                "kafka-mirror.md",
                "masking.md",
                "mongodb-sink.md",
                "mongodb-source.md",
                "search-sink.md",
                "sql-mirror.md",
                "sql-sink.md",
                "tables.md"
            })
    void theManualsExamplesLoadAndFitTheSchema(String name) throws IOException {
        assertThat(EXAMPLE.matcher(page(name)).results()).isNotEmpty().allSatisfy(example -> {
            assertThat(load(example.group(1)).pipelines()).isNotEmpty();
            assertThat(Schemas.violations("config", YAML.readTree(example.group(1))))
                    .isEmpty();
        });
    }

    /** A running process replaces the pipelines that differ when it reads its file again. */
    @Test
    void aFileThatIsReadTwiceEqualsItself() throws IOException {
        assertThat(load(EVERY_KEY)).isEqualTo(load(EVERY_KEY));
    }

    private static Stream<JsonNode> descendants(JsonNode node) {
        return Stream.concat(Stream.of(node), node.valueStream().flatMap(DocumentedConfigTest::descendants));
    }

    private boolean loads(JsonNode file) throws IOException {
        try {
            load(file.toString());
            return true;
        } catch (Failure refused) {
            return false;
        }
    }

    private Config load(String yaml) throws IOException {
        return Sinks.configFile()
                .read(
                        Files.writeString(directory.resolve("relay.yaml"), yaml),
                        Map.of(
                                "STAGING_PASSWORD",
                                "a",
                                "PRIMARY_PASSWORD",
                                "b",
                                "WEBHOOK_SECRET",
                                "whsec_c2VjcmV0",
                                "MASK_KEY",
                                "m",
                                "TOKEN",
                                "t"));
    }

    private static String page(String name) throws IOException {
        return Files.readString(Path.of("..", "docs", name));
    }
}
