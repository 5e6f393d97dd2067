package dev.relay.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.relay.cli.Sinks;
import dev.relay.failure.Failure;
import dev.relay.sink.file.FileSinkConfig;
import dev.relay.sink.file.SqlFileSinkConfig;
import dev.relay.sink.kafka.KafkaSinkConfig;
import dev.relay.sink.mongodb.MongoSinkConfig;
import dev.relay.sink.sql.SqlSinkConfig;
import dev.relay.testing.Schemas;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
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
                         exclude_columns: [x], subscription_url: "jdbc:postgresql://c/b"}
                enrich:
                  e: {query: select 1 as one, match: {k: one}, many: true, order_by: [one], missing: skip, table: t}
                sinks:
                  - {type: kafka, name: s, where: k > 1, brokers: "k:1", topic: t, value: k, headers: {h: k},
                     key_format: json, fencing: false, properties: {linger.ms: 1}}
                  - {type: mongodb, name: m, where: k > 2, url: "mongodb://m", database: d, collection: c, keep: latest,
                     timestamps: text, fencing: false, transactions: false}
                staging: postgresql://staging/own
                max_rate: 5
                max_wal_held: 3GB
                max_backlog_age: 2h
              documents:
                source: {type: mongodb, url: "mongodb://m", include: ["a.*"], exclude: [a.b]}
                sinks: [{type: kafka, brokers: "k:1", topic: t}]
              warehouse:
                source: {type: mongodb, url: "mongodb://m"}
                sinks: [{type: sql, name: w, where: table_name <> 'x', url: "mysql://me@w"},
                        {type: file, name: f, where: op = 'c', format: sql, path: a.sql, dialect: mysql}]
              t:
                source: {type: tables, url: "postgresql://a/b", include: ["a.*"], exclude: [a.b], cluster_name: c}
                sinks: [{type: kafka, brokers: "k:1", topic: t}]
              script:
                source: {type: tables, url: "postgresql://a/b"}
                sinks:
                  - {type: file, name: s, where: op = 'c', format: mongo, path: a.js, database: d, collection: "c_{table}",
                     timestamps: text, transactions: true}
            """;

    @TempDir
    Path directory;

    /** Each section's place in the schema, its place in {@link #EVERY_KEY}, and the keys that the code allows. */
    static Stream<Arguments> sections() {
        return Stream.of(
                arguments("", "", ConfigFile.KEYS),
                arguments("/$defs/pipeline", "/pipelines/p", ConfigFile.PIPELINE_KEYS),
                arguments("/$defs/log", "/pipelines/p/source", LogSource.KEYS),
                arguments("/$defs/tables", "/pipelines/t/source", TablesSource.KEYS),
                arguments("/$defs/mongodb_source", "/pipelines/documents/source", MongoSource.KEYS),
                arguments("/$defs/enrichment", "/pipelines/p/enrich/e", Enrichment.KEYS),
                arguments("/$defs/file", "/pipelines/script/sinks/0", FileSinkConfig.KEYS),
                arguments("/$defs/sql", "/pipelines/warehouse/sinks/0", SqlSinkConfig.KEYS),
                arguments("/$defs/sql_file", "/pipelines/warehouse/sinks/1", SqlFileSinkConfig.KEYS),
                arguments("/$defs/mongodb_sink", "/pipelines/p/sinks/1", MongoSinkConfig.KEYS),
                arguments("/$defs/kafka", "/pipelines/p/sinks/0", KafkaSinkConfig.KEYS));
    }

    @ParameterizedTest
    @MethodSource("sections")
    void schemaAndManualHaveTheKeysThatTheCodeAllows(String inSchema, String inFile, List<String> keys)
            throws IOException {
        assertThat(Schemas.read("config").at(inSchema + "/properties").fieldNames())
                .toIterable()
                .hasSameElementsAs(keys);
        assertThat(YAML.readTree(EVERY_KEY).at(inFile).fieldNames())
                .toIterable()
                .hasSameElementsAs(keys);
        assertThat(page("configuration.md"))
                .contains(keys.stream().map(key -> "| `" + key + "` |").toList());
    }

    @ParameterizedTest
    @MethodSource("sections")
    void schemaAndCodeAgreeOnEachKeyLeftOutOrGivenNonsense(String inSchema, String inFile, List<String> keys)
            throws IOException {
        JsonNode nonsense = YAML.readTree("[[]]");
        for (String key : keys) {
            JsonNode file = YAML.readTree(EVERY_KEY);
            ObjectNode section = (ObjectNode) file.at(inFile);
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
                "configuration.md",
                "events.md",
                "file-sink.md",
                "from-debezium.md",
                "kafka-mirror.md",
                "mongodb-sink.md",
                "mongodb-source.md",
                "sql-mirror.md",
                "tables.md"
            })
    void theManualsExamplesLoadAndFitTheSchema(String name) throws IOException {
        assertThat(EXAMPLE.matcher(page(name)).results()).isNotEmpty().allSatisfy(example -> {
            assertThat(load(example.group(1)).pipelines()).isNotEmpty();
            assertThat(Schemas.violations("config", YAML.readTree(example.group(1))))
                    .isEmpty();
        });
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
                        Map.of("STAGING_PASSWORD", "a", "PRIMARY_PASSWORD", "b"));
    }

    private static String page(String name) throws IOException {
        return Files.readString(Path.of("..", "docs", name));
    }
}
