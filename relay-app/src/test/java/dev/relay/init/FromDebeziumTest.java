package dev.relay.init;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** None of these connectors makes init connect. {@code FromDebeziumIT} has those that do. */
class FromDebeziumTest {
    private static final YAMLMapper YAML = new YAMLMapper();

    /** Later lines of a properties file replace earlier ones. */
    private static final String CONNECTOR = """
            name=shop
            connector.class=io.debezium.connector.postgresql.PostgresConnector
            database.hostname=127.0.0.1
            database.user=cdc
            database.password=hunter2
            database.dbname=shop
            topic.prefix=eu
            key.converter=org.apache.kafka.connect.json.JsonConverter
            value.converter=org.apache.kafka.connect.json.JsonConverter
            """;

    private static final String OUTBOX = CONNECTOR + """
            table.include.list=public.outbox
            transforms=box
            transforms.box.type=io.debezium.transforms.outbox.EventRouter
            """;

    @TempDir
    Path directory;

    @Test
    void aTableConnectorBecomesAMirrorThatCopiesNothingAndHoldsNoSecret() throws IOException {
        Result result = init(CONNECTOR + """
                database.port=6432
                database.sslmode=verify-full
                database.sslrootcert=/etc/my ca.crt
                table.include.list=public.orders, public.customers
                column.exclude.list=public.customers.ssn,public.elsewhere.secret
                column.mask.hash.SHA-256.with.salt.hunter3=public.customers.email
                column.mask.with.3.chars=.*\\\\.phone
                decimal.handling.mode=string
                exactly.once.support=required
                producer.override.bootstrap.servers=kafka:9093
                producer.override.sasl.jaas.config=Module required password="hunter4";
                producer.override.compression.type=zstd
                """);

        assertThat(pipeline(result)).isEqualTo(YAML.readTree("""
                source:
                  type: tables
                  url: postgresql://cdc:${PRIMARY_PASSWORD}@127.0.0.1:6432/shop?sslmode=verify-full&sslrootcert=/etc/my%20ca.crt
                  snapshot: never
                  include: [public.orders, public.customers]
                  mask_key: ${MASK_KEY}
                  tables:
                    public.customers: {exclude_columns: [ssn], mask: {email: hash}}
                    "*.*": {mask: {phone: redact}}
                sinks:
                  - type: kafka
                    brokers: kafka:9093
                    topic: eu.{schema}.{table}
                    format: debezium
                    encoding: connect-json
                    debezium: {topic.prefix: eu, decimal.handling.mode: string, include.unknown.datatypes: "false"}
                    exactly_once: true
                    properties: {compression.type: zstd, sasl.jaas.config: "${KAFKA_SASL_JAAS_CONFIG}"}
                """));
        assertThat(lost(result)).containsExactly("column.mask.hash.SHA-256.with.salt.*");
        assertThat(result.stdout() + result.stderr()).doesNotContain("hunter");
    }

    @Test
    void anOutboxRouterBecomesALog() throws IOException {
        Result result = init(OUTBOX + """
                key.converter=org.apache.kafka.connect.storage.StringConverter
                value.converter=org.apache.kafka.connect.storage.StringConverter
                transforms.box.table.field.event.key=order_id
                transforms.box.table.field.event.payload=body
                transforms.box.route.by.field=kind
                transforms.box.route.topic.replacement=${routedByValue}.events
                transforms.box.table.fields.additional.placement=type:header:eventType, tenant:header, at:envelope
                """);

        assertThat(pipeline(result)).isEqualTo(YAML.readTree("""
                source: {type: log, url: "postgresql://cdc:${PRIMARY_PASSWORD}@127.0.0.1:5432/shop", table: public.outbox, key: [order_id], id: [id]}
                sinks:
                  - type: kafka
                    brokers: ${KAFKA_BROKERS:-localhost:9092}
                    topic: "{kind}.events"
                    value: body
                    headers: {eventType: type, tenant: tenant}
                """));
        assertThat(lost(result)).containsExactly("transforms.box.table.fields.additional.placement");
    }

    @Test
    void anOutboxUnderJsonConverterKeepsItsWrapper() throws IOException {
        Result result = init(OUTBOX + """
                key.converter=org.apache.kafka.connect.storage.StringConverter
                transforms.box.route.tombstone.on.empty.payload=true
                """);

        assertThat(pipeline(result).at("/sinks/0")).isEqualTo(YAML.readTree("""
                type: kafka
                brokers: ${KAFKA_BROKERS:-localhost:9092}
                topic: outbox.event.{aggregatetype}
                value: payload
                format: debezium
                encoding: connect-json
                key_format: string
                debezium: {topic.prefix: eu, route.tombstone.on.empty.payload: "true"}
                """));
        assertThat(lost(result)).isEmpty();
    }

    @Test
    void anOutboxKeepsItsMasksAndPlacesItsOtherColumns() throws IOException {
        Result result = init(OUTBOX + """
                key.converter.schemas.enable=false
                value.converter.schemas.enable=false
                column.mask.hash.SHA-256.with.salt.hunter3=public.outbox.author,public.other.name
                transforms.box.table.expand.json.payload=true
                transforms.box.table.field.event.timestamp=at
                transforms.box.table.fields.additional.placement=type:envelope:eventType,author:envelope,shard:partition
                """);

        assertThat(pipeline(result).at("/source/mask")).isEqualTo(YAML.readTree("author: hash"));
        assertThat(pipeline(result).at("/sinks/0")).isEqualTo(YAML.readTree("""
                type: kafka
                brokers: ${KAFKA_BROKERS:-localhost:9092}
                topic: outbox.event.{aggregatetype}
                value: payload
                format: debezium
                encoding: json
                envelope: {eventType: type, author: author}
                partition: shard
                timestamp: at
                debezium: {topic.prefix: eu, table.expand.json.payload: "true"}
                """));
        assertThat(lost(result)).containsExactly("column.mask.hash.SHA-256.with.salt.*");
        assertThat(result.stdout() + result.stderr()).doesNotContain("hunter");
    }

    @Test
    void everySettingThatIsNotCarriedOverIsNamed() throws IOException {
        Result result = init(CONNECTOR + """
                message.key.columns=public.orders:customer
                provide.transaction.metadata=true
                skip.messages.without.change=false
                heartbeat.interval.ms=1000
                time.precision.mode=sundial
                never.heard.of=hunter2
                slot.name=old
                producer.override.acks=1
                value.converter.decimal.format=NUMERIC
                transforms=add
                transforms.add.type=com.example.Add
                transforms.add.field=x
                """);

        assertThat(lost(result))
                .containsExactly(
                        "heartbeat.interval.ms",
                        "message.key.columns",
                        "never.heard.of",
                        "producer.override.acks",
                        "provide.transaction.metadata",
                        "time.precision.mode",
                        "transforms.add.type",
                        "value.converter.decimal.format");
        assertThat(result.stderr())
                .contains("transforms.add.field", "will not notice: skip.messages.without.change, slot.name.")
                .doesNotContain("hunter2");
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', quoteCharacter = '`', textBlock = """
            table.include.list=^public\\\\.(orders|order_lines)$           ; /source/include ; [public.orders, public.order_lines]
            table.include.list=public.*,sales\\\\.fact_.+,(.*)\\\\.audit   ; /source/include ; [public.*, sales.fact_*, '*.audit']
            table.whitelist=public.OrderLines                              ; /source/include ; ['public."OrderLines"']
            schema.include.list=a,b & table.include.list=.*\\\\.t,c.t      ; /source/include ; [a.t, b.t]
            schema.exclude.list=audit & table.exclude.list=.*_old          ; /source/exclude ; [audit.*, '*.*_old']
            column.include.list=public.a.(x|y),public.b.id,public.b.*      ; /source/tables  ; {public.a: {columns: [x, y]}}
            database.hostname=${env:DB} & database.password=${file:/s:pw}  ; /source/url     ; 'postgresql://cdc:${PRIMARY_PASSWORD}@${DB}:5432/shop'
            database.user=me@cloud & database.password=${env:PW}           ; /source/url     ; 'postgresql://me%40cloud:${PW}@127.0.0.1:5432/shop'
            column.include.list=public.a.(id|x)                            ; /source/include ; [public.a]
            table.include.list=public.a,public.b & column.include.list=public.a.id ; /source/include ; [public.a]
            topic.delimiter=_                                              ; /sinks/0/topic  ; 'eu_{schema}_{table}'
            value.converter.schemas.enable=False                           ; /sinks/0/encoding ; json
            transforms=r & transforms.r.type=org.apache.kafka.connect.transforms.RegexRouter & transforms.r.regex=([^.]+)\\\\.([^.]+)\\\\.([^.]+) & transforms.r.replacement=$3 ; /sinks/0/topic ; '{table}'
            table.include.list=public.a,public.b & transforms=r & transforms.r.type=RegexRouter & transforms.r.regex=eu.public.(.*) & transforms.r.replacement=cdc-$1 ; /sinks/0/topic ; 'cdc-{table}'
            """)
    void settingsAreTranslated(String settings, String path, String expected) throws IOException {
        assertThat(pipeline(init(CONNECTOR + settings.replace(" & ", "\n"))).at(path))
                .isEqualTo(YAML.readTree(expected));
    }

    @Test
    void aConnectorWithNoConverterTakesItsWorkers() throws IOException {
        String bare = CONNECTOR.replaceAll(".*converter.*", "") + "value.converter.schemas.enable=true";
        Path worker = Files.writeString(directory.resolve("worker.properties"), """
                bootstrap.servers=k1:9092,k2:9092
                key.converter=org.apache.kafka.connect.json.JsonConverter
                key.converter.schemas.enable=false
                value.converter=org.apache.kafka.connect.json.JsonConverter
                value.converter.schemas.enable=false
                producer.security.protocol=SSL
                """);

        JsonNode sink = pipeline(init(bare.getBytes(UTF_8), "--debezium-worker", worker.toString()))
                .at("/sinks/0");

        assertThat(sink.path("encoding").asText()).isEqualTo("json");
        assertThat(sink.path("brokers").asText()).isEqualTo("k1:9092,k2:9092");
        assertThat(sink.path("properties")).isEqualTo(YAML.readTree("security.protocol: SSL"));
        assertThat(init(bare).stderr()).contains("assumes JsonConverter with schemas");
    }

    @Test
    void eachWayOfSavingAConnectorGivesTheSameFile() throws IOException {
        ObjectNode settings = YAML.createObjectNode().put("database.port", 5432).putNull("database.sslmode");
        CONNECTOR.lines().map(line -> line.split("=", 2)).forEach(pair -> settings.put(pair[0], pair[1]));
        String flat = settings.toPrettyString();
        settings.remove("name");
        String posted = "{\"name\": \"shop\", \"config\": " + settings + ", \"tasks\": []}";
        String expected = init(CONNECTOR).orThrow().stdout();

        for (byte[] saved : List.of(
                posted.getBytes(UTF_8),
                ("{\"shop\": {\"info\": {\"config\": " + flat + "}}}").getBytes(UTF_8),
                ("// ours\n" + flat.replace("\n}", ",\n}")).getBytes(UTF_8),
                flat.getBytes(UTF_16),
                ("```json\n" + flat + "\n```").getBytes(UTF_8),
                CONNECTOR.replaceAll("=(.*)", "=\"$1\"").getBytes(UTF_8),
                ("\uFEFF" + CONNECTOR.replace("=", " : ").replace("\n", " \r\n")).getBytes(UTF_8))) {
            assertThat(init(saved).orThrow().stdout()).isEqualTo(expected);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', quoteCharacter = '`', textBlock = """
            connector.class=io.debezium.connector.mysql.MySqlConnector ; knows only Debezium's PostgresConnector
            connector.class=                                           ; has no connector.class
            topic.prefix=                                              ; has no topic.prefix
            database.port=5432.0                                       ; database.port must be a whole number
            value.converter.schemas.enable=true # as before            ; schemas.enable must be true or false
            {}                                                         ; holds no settings
            table.include.list=public.(a                               ; is not a regular expression
            column.exclude.list=${file:/lists:hidden}                  ; comes from a config provider
            transforms=o & transforms.o.type=EventRouter               ; Name the outbox with --table
            {"database.password": hunter2}                             ; line 1: not valid JSON
            [{"connector.class": "a"}, {"connector.class": "b"}]       ; holds 2 connectors
            """)
    void aFileThatCannotBeUsedIsRefusedWithTheCause(String text, String message) throws IOException {
        Result result = init(text.matches("[{\\[].*") ? text : CONNECTOR + text.replace(" & ", "\n"));

        assertThat(result.exitCode()).isEqualTo(2);
        assertThat(result.stderr()).contains(message).doesNotContain("hunter2");
    }

    private Result init(String connector) throws IOException {
        return init(connector.getBytes(UTF_8));
    }

    private Result init(byte[] connector, String... options) throws IOException {
        Path file = Files.write(directory.resolve("connector"), connector);
        return Rig.command(
                Stream.concat(Stream.of("init", "-o", "-", "--from-debezium", file.toString()), Stream.of(options))
                        .toArray(String[]::new));
    }

    private static JsonNode pipeline(Result result) throws IOException {
        return YAML.readTree(result.orThrow().stdout()).at("/pipelines/shop");
    }

    private static List<String> lost(Result result) {
        return result.stderr()
                .lines()
                .filter(line -> line.contains(" is not carried over"))
                .map(line -> line.split(" ", 3)[1])
                .toList();
    }
}
