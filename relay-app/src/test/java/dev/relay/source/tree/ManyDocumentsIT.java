package dev.relay.source.tree;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.TopicReader;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** One seller with a million ads, or as many as the property {@code documents} says, and a Relay with a small heap. */
@Tag("long")
class ManyDocumentsIT {
    private static final int ADS = Integer.getInteger("documents", 1_000_000);
    private static final String PIPELINE = """
            ads:
              source: {type: documents, url: "$PRIMARY", table: ads, embed: {seller: {table: sellers, match: {seller_id: id}}}}
              sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC}]
            """;

    private final Rig rig = new Rig();
    private final TopicReader reader = rig.kafka.tail(rig.topic);

    /** The ads whose last record is right. Ad 0 is another seller's. */
    private final BitSet current = new BitSet();

    private String seller = "Ada";
    private long records;
    private String otherTitle = "";
    private long otherSentAt;

    @Test
    void theFirstLoadResumesAndOrdinaryChangesOvertakeAFanOut() throws IOException {
        try (rig;
                reader) {
            rig.primary.execute("""
                    create table sellers (id int primary key, name text);
                    create table ads (id int primary key, seller_id int, title text);
                    insert into sellers values (0, 'Bo'), (1, 'Ada');
                    insert into ads select n, least(n, 1), 'Ad ' || n from generate_series(0, %d) n
                    """.formatted(ADS));
            rig.configure(PIPELINE);
            try (RelayProcess first = start("setup")) {
                await().atMost(Duration.ofMinutes(5))
                        .ignoreExceptionsMatching(
                                early -> String.valueOf(early.getMessage()).contains("does not exist"))
                        .failFast(first::requireAlive)
                        .until(() -> rig.staging.number(
                                        "select count(*) from relay.copies where table_name = 'ads' and copied > "
                                                + ADS / 3)
                                > 0);
                rig.primary.execute("begin; set local lock_timeout = '2s'; lock table ads, sellers; commit");
                first.kill();
                assertThat(rig.status().path("notes").toString())
                        .containsPattern("copying public.ads, with \\d+ rows done");
            }
            try (RelayProcess second = start("run")) {
                readUntil(second, () -> current.cardinality() == ADS);
                rig.awaitBacklog(0);
                reader.readToEnd(this::take);
                assertThat(records).as("the copy did not start over").isLessThan(ADS + ADS / 4);

                assertThat(latenciesDuringRename(second))
                        .isNotEmpty()
                        .allSatisfy(millis -> assertThat(millis).isLessThan(2000));
                rig.awaitBacklog(0);
            }
        }
    }

    private RelayProcess start(String command) {
        return RelayProcess.start(Map.of("JAVA_OPTS", "-Xmx96m"), command, "-c", rig.file.toString());
    }

    /** Changes ad 0 again and again until the renamed seller's ads have all arrived. Gives each change's time to the topic. */
    private List<Long> latenciesDuringRename(RelayProcess run) {
        seller = "Ada L.";
        current.clear();
        rig.primary.execute("update sellers set name = 'Ada L.' where id = 1");
        List<Long> latencies = new ArrayList<>();
        while (current.cardinality() < ADS) {
            String title = "Change " + latencies.size();
            assertThat(latencies).as("changes before the fan-out ended").hasSizeLessThan(10_000);
            rig.primary.execute("update ads set title = '" + title + "' where id = 0");
            long committedAt = System.currentTimeMillis();
            readUntil(run, () -> otherTitle.equals(title));
            latencies.add(otherSentAt - committedAt);
        }
        return latencies;
    }

    private void readUntil(RelayProcess run, BooleanSupplier condition) {
        await().atMost(Duration.ofMinutes(10))
                .pollInSameThread()
                .failFast(run::requireAlive)
                .until(() -> {
                    reader.readToEnd(this::take);
                    return condition.getAsBoolean();
                });
    }

    private void take(ConsumerRecord<byte[], byte[]> record) {
        records++;
        String value = new String(record.value(), UTF_8);
        JsonNode document = Json.parse(value);
        int id = document.path("id").asInt();
        if (id == 0) {
            otherTitle = document.path("title").asText();
            otherSentAt = record.timestamp();
        } else {
            current.set(
                    id,
                    value.equals("{\"id\":" + id + ",\"seller_id\":1,\"title\":\"Ad " + id
                            + "\",\"seller\":{\"id\":1,\"name\":\"" + seller + "\"}}"));
        }
    }
}
