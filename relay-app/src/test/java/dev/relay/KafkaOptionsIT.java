package dev.relay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import dev.relay.testing.Schemas;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** An outbox with a sink for each option, drained by one run. */
class KafkaOptionsIT {
    private static final int PARTITIONS = 7;
    private static final String PAYLOAD = "{\"b\":  1,\n\"a\": \"é\"}";

    private static Rig rig;
    private static List<JsonNode> peeked;
    private static String peekedAtFirst;

    @BeforeAll
    static void relayEverything() {
        rig = new Rig();
        rig.kafka.createTopic(rig.topic + ".all", PARTITIONS, Map.of());
        rig.kafka.createTopic(rig.topic + ".big", 1, Map.of("max.message.bytes", "3000000"));
        rig.primary.execute("""
                create table outbox (id int primary key, aggregatetype text, aggregateid text, type text, payload json, blob bytea, size text)
                """);
        rig.setUp("""
                outbox:
                  source: {type: log, url: "$PRIMARY", table: outbox, key: [aggregateid]}
                  sinks:
                    - type: kafka
                      name: router
                      brokers: $BROKERS
                      topic: $TOPIC.{aggregatetype}.v1
                      value: payload
                      headers: {eventType: type, attachment: blob, region: {text: eu}, text: {text: "{{{aggregateid}}} {type} {blob}"}}
                      where: id < 9
                    - {type: kafka, name: bytes, brokers: "$BROKERS", topic: $TOPIC.bytes, value: blob, key_format: json, fencing: false, where: id < 3}
                    - {type: kafka, name: all, brokers: "$BROKERS", topic: $TOPIC.all, where: id < 9}
                    - {type: kafka, name: sized, brokers: "$BROKERS", topic: $TOPIC.sized, where: "size::int > 1"}
                    - {type: kafka, name: big, brokers: "$BROKERS", topic: $TOPIC.big, value: type, where: id = 9, properties: {max.request.size: 3000000}}
                """);
        rig.primary.execute("""
                insert into outbox values
                    (1, 'order', 'ö"1', 'Created', '%s', '\\x00ff5c', '2'),
                    (2, 'order', 'ö"1', null, null, null, '1'),
                    (3, 'user', '2', 'Joined', '[]', '', 'large'),
                    (4, 'no good', '3', 'Odd', '1', null, '3'),
                    (5, null, '4', 'Odd', '1', null, null),
                    (9, 'order', '5', repeat('x', 2000000), null, null, null);
                delete from outbox where id = 3;
                """.formatted(PAYLOAD));
        rig.awaitBacklog(6);
        peekedAtFirst = rig.relay("peek", "outbox", "--limit", "1").orThrow().stdout();
        peeked = rig.relay("peek", "outbox")
                .orThrow()
                .stdout()
                .lines()
                .map(Json::parse)
                .toList();
        rig.drain();
    }

    @AfterAll
    static void close() throws IOException {
        rig.close();
    }

    @Test
    void aRawValueIsUntouchedAndNullIsATombstone() {
        assertThat(published("order.v1"))
                .map(Published::key, Published::id, Published::value)
                .containsExactly(tuple("ö\"1", "1", PAYLOAD), tuple("ö\"1", "2", null));
    }

    @Test
    void aRowDeletedByItsOwnTransactionStillArrives() {
        assertThat(published("user.v1")).map(Published::value).containsExactly("[]");
    }

    @Test
    void aByteaIsItsBytesAsValueAndAsHeader() {
        byte[] blob = {0, -1, '\\'};

        assertThat(published("bytes")).map(event -> event.raw().value()).containsExactly(blob, null);
        assertThat(published("order.v1")
                        .get(0)
                        .raw()
                        .headers()
                        .lastHeader("attachment")
                        .value())
                .isEqualTo(blob);
    }

    @Test
    void headersComeFromColumns() {
        assertThat(published("order.v1"))
                .map(event -> event.header("eventType"))
                .containsExactly("Created", null);
    }

    @Test
    void aHeadersTextIsFilledFromTheRowAndIsNullIfAPartIs() {
        assertThat(published("order.v1"))
                .map(event -> event.header("region"), event -> event.header("text"))
                .containsExactly(tuple("eu", "{ö\"1} Created \\x00ff5c"), tuple("eu", null));
    }

    @Test
    void aJsonKeyIsQuoted() {
        assertThat(published("bytes")).map(Published::key).containsOnly("\"ö\\\"1\"");
    }

    @Test
    void thePartitionIsTheJavaClientsDefault() {
        assertThat(published("all"))
                .hasSize(5)
                .allSatisfy(event -> assertThat(event.raw().partition())
                        .isEqualTo(Utils.toPositive(Utils.murmur2(event.key().getBytes(UTF_8))) % PARTITIONS));
    }

    @Test
    void propertiesReachTheProducer() {
        assertThat(published("big")).map(event -> event.value().length()).containsExactly(2_000_000);
    }

    @Test
    void aRowThatMakesNoTopicNameIsADeadLetterOfThatSink() {
        assertThat(deadLetters("router"))
                .satisfiesExactly(
                        letter -> assertThat(letter).startsWith("3: ").contains("no good.v1\" is not a topic name"),
                        letter -> assertThat(letter).startsWith("4: ").contains("needs a column that is NULL"));
    }

    @Test
    void aWhereThatFailsOnARowMakesADeadLetterOfThatRowAlone() {
        assertThat(published("sized")).map(Published::id).containsExactly("1", "4");
        assertThat(deadLetters("sized")).singleElement().asString().startsWith("2: the sink's where fails on this row");
    }

    @Test
    void peekShowsWhatIsThenPublished() {
        assertThat(peekedFor("all"))
                .map(line ->
                        tuple(line.get("key").asText(), line.at("/headers/id").asText(), line.get("value")))
                .containsExactlyInAnyOrderElementsOf(published("all").stream()
                        .map(event -> tuple(event.key(), event.id(), event.json()))
                        .toList());
        assertThat(peekedFor("bytes").get(0).get("value").asText()).isEqualTo("\\x00ff5c");
        assertThat(peekedFor("router"))
                .map(line -> line.has("dead_letter"))
                .containsExactly(false, false, false, true, true);
    }

    @Test
    void peekStopsAtItsLimitAndSaysWhenNothingWaits() {
        assertThat(peekedAtFirst.lines())
                .map(line -> Json.parse(line).at("/headers/id").asText())
                .hasSize(4)
                .containsOnly("1");
        assertThat(rig.relay("peek", "outbox").stderr()).contains("the queue is empty");
    }

    @Test
    void recordsFitTheEventSchema() {
        assertThat(peeked)
                .filteredOn(line -> line.has("topic"))
                .hasSize(13)
                .allSatisfy(record ->
                        assertThat(Schemas.violations("event", record)).isEmpty());
        assertThat(Schemas.violations("event", Json.parse("{\"topic\":\"a b\",\"key\":1,\"headers\":{},\"value\":[]}")))
                .hasSize(4);
    }

    private static List<JsonNode> peekedFor(String sink) {
        return peeked.stream()
                .filter(line -> line.path("sink").asText().equals(sink))
                .toList();
    }

    private static List<String> deadLetters(String sink) {
        return rig.staging.column(
                "select key || ': ' || error from relay.dead_letters where sink = '" + sink + "' order by seq");
    }

    private static List<Published> published(String suffix) {
        return rig.published(rig.topic + "." + suffix);
    }
}
