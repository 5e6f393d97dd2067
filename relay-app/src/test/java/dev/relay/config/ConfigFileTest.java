package dev.relay.config;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.relay.cli.Sinks;
import dev.relay.failure.Failure;
import dev.relay.postgres.TableName;
import dev.relay.sink.kafka.KafkaSinkConfig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConfigFileTest {
    private static final String VALID = """
            staging: postgresql://relay:hunter2@staging/relay
            pipelines:
              ads:
                source:
                  type: log
                  url: postgresql://relay:hunter2@primary/shop
                  table: states
                  key: [ad_id]
                enrich:
                  ad:
                    query: select id, 'é' from ads
                    match: {ad_id: id}
                sinks:
                  - type: kafka
                    brokers: kafka:9092
                    topic: ads
            """;

    @TempDir
    Path directory;

    @ParameterizedTest
    @ValueSource(strings = {"आदेश", "คำสั่ง", "cafe\u0301"})
    void aTableWhoseLettersHaveMarksNeedsNoQuotes(String name) throws IOException {
        assertThat(read(VALID.replace("table: states", "table: " + name))
                        .pipeline("ads")
                        .log()
                        .table())
                .isEqualTo(new TableName("public", name));
    }

    @Test
    void whatIsLeftOutHasItsDefault() throws IOException {
        Pipeline pipeline = read(VALID).pipeline("ads");

        assertThat(pipeline.log().table()).isEqualTo(new TableName("public", "states"));
        assertThat(pipeline.log().subscriptionUrl()).isEqualTo(pipeline.log().url());
        assertThat(pipeline.maxRate()).isNull();
        assertThat(pipeline.maxWalHeld()).isEqualTo(1_073_741_824);
        assertThat(pipeline.maxBacklogAge()).isEqualTo(Duration.ofMinutes(15));
        assertThat(pipeline.enrichments().get(0).missing()).isEqualTo(Enrichment.Missing.KEEP);
        assertThat(sink(pipeline).name()).isEqualTo("kafka");
        assertThat(sink(pipeline).fencing()).isTrue();
    }

    @Test
    void maxConnectionsIsFourUnlessSetAndLeavesRoomForTheLockGuard() throws IOException {
        assertThat(read(VALID).maxConnections()).isEqualTo(4);
        assertThat(read(VALID + "max_connections: 2").maxConnections()).isEqualTo(2);
        assertThat(mistakeIn(VALID + "max_connections: 1")).contains("line 17: max_connections must be at least 2");
    }

    @Test
    void aPipelinesOwnLimitOverridesTheFiles() throws IOException {
        Pipeline pipeline = read(VALID + "    max_wal_held: 1.5 GB\nmax_wal_held: 5MB\nmax_backlog_age: 2h")
                .pipeline("ads");

        assertThat(pipeline.maxWalHeld()).isEqualTo(1_610_612_736);
        assertThat(pipeline.maxBacklogAge()).isEqualTo(Duration.ofHours(2));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            table: states | tabel: states | line 7: pipelines.ads.source has the unknown key "tabel". Did you mean "table"?
            type: log     | tpye: log     | line 5: pipelines.ads.source has the unknown key "tpye". Did you mean "type"?
            sinks:        | sink:         | line 13: pipelines.ads has the unknown key "sink". Did you mean "sinks"?
            staging: p    | Staging: p    | line 1: the file has the unknown key "Staging". Did you mean "staging"?
            type: log     | type: tables  | line 7: pipelines.ads.source has "table", which is for type: log or type: documents. The keys here are type, url,
            key: [ad_id]  | include: [a]  | line 8: pipelines.ads.source has "include", which is for type: tables
            topic: ads    | path: a.sql   | line 16: pipelines.ads.sinks[0] has "path", which is for type: file. The keys here are
            type: log     | type: logs    | line 5: pipelines.ads.source.type must be log or tables
            key: [ad_id]  | # none        | line 4: pipelines.ads.source needs "key"
            key: [ad_id]  | key: []       | line 8: pipelines.ads.source.key is empty
            key: [ad_id]  | key: [a, a]   | line 8: pipelines.ads.source.key lists a name twice
            key: [ad_id]  | table: other  | line 8: pipelines.ads.source.table is given twice
            table: states | table: a b    | line 7: pipelines.ads.source.table is not a table name
            {ad_id: id}   | {}            | line 12: pipelines.ads.enrich.ad.match is empty
            {ad_id: id}   | ad_id         | line 12: pipelines.ads.enrich.ad.match must be a mapping
            kafka:9092    | kafka         | line 15: pipelines.ads.sinks[0].brokers must be host:port
            topic: ads    | topic: a/b    | line 16: pipelines.ads.sinks[0].topic is not a topic name
            topic: ads    | topic: {kind} | line 16: pipelines.ads.sinks[0].topic must be a single value
            topic: ads    | topic: ${T}   | line 16: pipelines.ads.sinks[0].topic reads the environment variable T, which is not set
            topic: ads    | topic: ${T-a} | line 16: pipelines.ads.sinks[0].topic has a ${ that is neither
            topic: ads    | topic: a: b   | line 16: not valid YAML
            url: p        | url: mysql+p  | line 6: pipelines.ads.source.url is not a PostgreSQL address
            @primary/     | @primary:99999/ | line 6: pipelines.ads.source.url has a port that is not from 1 to 65535
            /shop         | /shop?pasword=hunter2 | line 6: pipelines.ads.source.url has a parameter that Relay does not know
            url: p        | url:p         | line 7: not valid YAML
            """)
    void aMistakeIsReportedWithItsLineAndNoPassword(String right, String wrong, String message) {
        assertThat(mistakeIn(VALID.replace(right, wrong))).contains(message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            fencing: maybe                           | fencing must be true or false
            key_format: avro                         | key_format must be text or json
            envelope: {kind: action}                 | envelope is for format: debezium with a value
            headers: {id: ad_id}                     | headers.id is a header that Relay writes itself
            headers: {id: {text: eu}}                | headers.id is a header that Relay writes itself
            headers: {h: {txt: hunter2}}             | headers.h has the unknown key "txt"
            headers: {h: {text: "hunter2-{id"}}      | headers.h.text has a brace that is not part of a {column}
            headers: {h: {text: "${UNSET}"}}         | headers.h.text reads the environment variable UNSET
            where: !deleted and seen                 | where starts with ! or &
            properties: {acks: 1}                    | properties.acks is set by Relay
            properties: {transactional.id: mine}     | properties.transactional.id is set by Relay
            properties: {ssl.key.password:hunter2}   | properties.ssl.key.password is not a property
            properties: {ssl.key.password=hunter2}   | properties.ssl.key.password is not a property
            properties: {ssl.key.password: *hunter2} | not valid YAML: found undefined alias
            properties: {ssl.key.password: !hunter2 }  | starts with ! or &
            properties: {ssl.key.password: &hunter2 }  | starts with ! or &
            properties: {ssl.key.password: !!hunter2 } | not valid YAML
            properties: {ssl.key.password: !hunter2!x }| not valid YAML
            """)
    void aMistakeInASinkIsReportedWithItsLineAndNoPassword(String line, String message) {
        assertThat(mistakeIn(VALID + line.indent(8))).contains("line 17: ", message);
    }

    @Test
    void aHeadersVariablesAreSentButNotRecorded() {
        String headers = "        headers: {a: ad_id, b: {text: \"${SECRET} ${UNSET:-hunter3} {ad_id}\"}}";
        Pipeline pipeline = Sinks.configFile()
                .parse("relay.yaml", VALID + headers, Map.of("SECRET", "{hunter2}"))
                .pipeline("ads");

        assertThat(sink(pipeline).headers().get("b").text().fill(index -> "7")).isEqualTo("{hunter2} hunter3 7");
        assertThat(Definition.of(pipeline).yaml()).endsWith("""
                    headers:
                      a: "ad_id"
                      b:
                        text: "${SECRET} ${UNSET} {ad_id}"
                """);
    }

    @Test
    void twoSinksNeedTwoNames() {
        assertThat(mistakeIn(VALID + "      - {type: kafka, brokers: \"k:1\", topic: other}"))
                .contains("line 17: pipelines.ads.sinks[1] is a second sink called \"kafka\"");
    }

    @Test
    void twoPipelinesCannotShareAQueue() {
        String second = VALID.substring(VALID.indexOf("  ads:")).replace("  ads:", "  more:");

        assertThat(mistakeIn(VALID + second))
                .contains("line 17: pipelines.more", "would share one queue", "a staging database of its own");
        assertThat(mistakeIn(VALID + second + "    staging: postgresql://other@STAGING:5432/relay"))
                .contains("would share one queue");
    }

    @Test
    void aPipelineNeedsAStagingOfItsOwnIfTheFileHasNone() {
        assertThat(mistakeIn(VALID.substring(VALID.indexOf("pipelines:"))))
                .contains("pipelines.ads needs \"staging\", here or at the top");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ${SET}             | a$1\\b
            ${SET:-other}      | a$1\\b
            ${UNSET:-other}    | other
            ${EMPTY:-other}    | other
            x${EMPTY}${UNSET:-}| x
            ${NESTED}          | ${SET}
            $${SET} $SET $$    | ${SET} $SET $$
            """)
    void valuesReadTheEnvironment(String written, String meant) throws IOException {
        Config config = Sinks.configFile()
                .read(
                        save((VALID + "        where: " + written).getBytes(UTF_8)),
                        Map.of("SET", "a$1\\b", "EMPTY", "", "NESTED", "${SET}"));

        assertThat(sink(config.pipeline("ads")).where()).isEqualTo(meant);
    }

    @Test
    void namesThatYamlWouldTakeForOtherTypesStayText() throws IOException {
        Config config = read(VALID.replace("[ad_id]", "[no, 010, 1e3, null]"));

        assertThat(config.pipeline("ads").log().key()).containsExactly("no", "010", "1e3", "null");
    }

    @Test
    void anchorsShareSettings() throws IOException {
        Config config = read("x-kafka: &kafka {brokers: [\"a:1\", \"b:2\"], topic: unused}\n"
                + VALID.replace("brokers: kafka:9092", "<<: *kafka"));

        assertThat(sink(config.pipeline("ads")).brokers()).isEqualTo("a:1,b:2");
        assertThat(sink(config.pipeline("ads")).topic().text()).isEqualTo("ads");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "&e {x: {table: t, match: {a: b}, embed: *e}}",
                "{<<: &e [{x: {table: t, match: {a: b}, embed: {<<: *e}}}]}"
            })
    void anAnchorThatContainsItselfIsRefused(String embed) {
        assertThat(mistakeIn("""
                staging: postgresql://staging/relay
                pipelines:
                  d:
                    source: {type: documents, url: "postgresql://primary/shop", table: t, embed: %s}
                    sinks: [{type: kafka, brokers: "kafka:9092", topic: d}]
                """.formatted(embed)))
                .contains("line 4: pipelines.d.source.embed", "contains an alias of its own anchor");
    }

    @Test
    void aFileSavedOnWindowsMeansTheSame() throws IOException {
        String windows = VALID.replace("\n", "\r\n");
        for (byte[] saved : List.of(("\uFEFF" + windows).getBytes(UTF_8), windows.getBytes(UTF_16))) {
            assertThat(Sinks.configFile().read(save(saved), Map.of())).isEqualTo(read(VALID));
        }
    }

    @Test
    void aFileInALegacyEncodingIsRefused() {
        assertThat(mistakeIn(VALID.getBytes(ISO_8859_1))).contains("Save it as UTF-8");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "# nothing yet\n"})
    void anEmptyFileSaysWhatItNeeds(String text) {
        assertThat(mistakeIn(text)).contains("needs \"staging\" and \"pipelines\"");
    }

    @Test
    void aNoBreakSpaceIsPointedOut() {
        assertThat(mistakeIn(VALID.replace("table: ", "table:\u00A0"))).contains("Line 7 has a no-break space");
    }

    @Test
    void aFileOverTheLimitsOfSizeOrDepthIsRefused() {
        assertThat(mistakeIn(VALID + "#".repeat(1 << 20))).contains("over the limit of 1 MB");
        assertThat(mistakeIn("staging: " + "[".repeat(100_000))).contains("Nesting Depth exceeded");
    }

    @Test
    void theDefinitionHoldsNoSecretAndNamesWhatChanged() throws IOException {
        Definition before = Definition.of(
                read(VALID + "        properties: {ssl.key.password: hunter2}").pipeline("ads"));
        Definition after =
                Definition.of(read(VALID.replace("topic: ads", "topic: new")).pipeline("ads"));

        assertThat(before.yaml()).doesNotContain("hunter2");
        assertThat(before.changesTo(after))
                .map(String::valueOf)
                .containsExactly("sinks.kafka.topic: \"ads\" -> \"new\"");
    }

    private static KafkaSinkConfig sink(Pipeline pipeline) {
        return (KafkaSinkConfig) pipeline.sinks().get(0);
    }

    private String mistakeIn(String yaml) {
        return mistakeIn(yaml.getBytes(UTF_8));
    }

    private String mistakeIn(byte[] file) {
        Failure failure =
                catchThrowableOfType(Failure.class, () -> Sinks.configFile().read(save(file), Map.of()));
        assertThat(failure).hasMessageNotContaining("hunter2");
        assertThat(failure.kind()).isEqualTo(Failure.Kind.USAGE);
        return failure.text();
    }

    private Config read(String yaml) throws IOException {
        return Sinks.configFile().read(save(yaml.getBytes(UTF_8)), Map.of());
    }

    private Path save(byte[] bytes) throws IOException {
        return Files.write(directory.resolve("relay.yaml"), bytes);
    }
}
