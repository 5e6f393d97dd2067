package dev.relay.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.TopicReader;
import dev.relay.sandbox.Unchecked;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Follows docs/from-debezium.md beside the real connector, with the file that {@code relay init} makes of the connector's own. */
@Tag("long")
class DebeziumCutOverIT {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Duration PATIENCE = Duration.ofMinutes(2);
    private static final int BUSY_ROWS = 7;
    private static final int ALL_ROWS = 300;

    @AutoClose
    private static Postgres primary;

    @AutoClose
    private static Postgres staging;

    @AutoClose
    private static Kafka kafka;

    @TempDir
    Path directory;

    private final AtomicInteger written = new AtomicInteger();
    private final List<Change> consumed = new ArrayList<>();

    @BeforeAll
    static void startServers() {
        primary = Postgres.start(18, Map.of());
        staging = Postgres.start(18, Map.of());
        kafka = Kafka.start(Map.of());
    }

    /** Each write gives one of the busy rows the next version. */
    private record Change(boolean byRelay, int partition, String key, JsonNode schema, String op, JsonNode after) {
        static Change of(ConsumerRecord<byte[], byte[]> record) {
            JsonNode value = Unchecked.get(() -> JSON.readTree(record.value()));
            return new Change(
                    record.headers().lastHeader("relay_origin") != null,
                    record.partition(),
                    text(record.key()),
                    value.path("schema"),
                    value.at("/payload/op").asText(),
                    value.at("/payload/after"));
        }

        int version() {
            return after.path("version").asInt();
        }
    }

    @Test
    void aTableMovesToRelayAndBackUnderTrafficWithNoGapAndNoSecondCopy() throws Exception {
        String topic = "shop.public.orders";
        kafka.createTopic(topic, 5, Map.of("cleanup.policy", "compact"));
        Outbox outbox = new Outbox(primary);
        Database shop = outbox.database;
        shop.execute("""
                create table orders (id int, day date, version int not null, total numeric(9, 2), card text, primary key (id, day));
                insert into orders select n, date '2025-01-01' + n, 0, n * 1.25, 'secret' from generate_series(0, %d) n;
                alter publication peers add table orders
                """.formatted(ALL_ROWS - 1));
        ScheduledExecutorService writer = Executors.newSingleThreadScheduledExecutor();
        try (Debezium debezium = debezium(outbox, """
                        offset.flush.interval.ms=500
                        key.converter=org.apache.kafka.connect.json.JsonConverter
                        value.converter=org.apache.kafka.connect.json.JsonConverter
                        """, """
                        topic.prefix=shop
                        table.include.list=public.orders
                        column.exclude.list=public.orders.card
                        decimal.handling.mode=string
                        offset.mismatch.strategy=trust_slot
                        """);
                ChildProcess connector = debezium.start();
                TopicReader consumer = kafka.tail(topic)) {
            String slot = shop.value("select slot_name from pg_replication_slots where database = current_database()");
            consumer.take(ALL_ROWS, PATIENCE).forEach(record -> consumed.add(Change.of(record)));
            Future<?> writing = writer.scheduleWithFixedDelay(() -> write(shop), 0, 20, TimeUnit.MILLISECONDS);
            consumeThrough(consumer, 20);

            int beforeSetup = written.get();
            String setupLsn = setUp();
            shop.await("(" + manual(0, slot, setupLsn) + ")", Duration.ofMillis(50));
            connector.terminate();
            int beforeGoingBack;
            String backLsn;
            try (RelayProcess relay = start("run")) {
                consumeThrough(consumer, written.get() + 100);
                beforeGoingBack = written.get();
                backLsn = shop.value("select pg_current_wal_lsn()");
                relay.terminate();
            }
            relay("run", "--until-empty");
            consumer.readToEnd().forEach(record -> consumed.add(Change.of(record)));
            assertNoGapThrough(beforeGoingBack);
            int takenBack = consumed.size();

            shop.execute(manual(1, slot, backLsn));
            try (ChildProcess resumed = debezium.start()) {
                relay("teardown", "shop", "--force");
                consumeThrough(consumer, written.get() + 20);
                assertThat(writing).isNotDone();
                writer.shutdown();
                assertThat(writer.awaitTermination(1, TimeUnit.MINUTES)).isTrue();
                consumeThrough(consumer, written.get());
                resumed.terminate();
            }

            assertNoGapThrough(written.get());
            assertThat(consumed.stream().filter(Change::byRelay))
                    .as("Relay sends only what was written after its setup")
                    .hasSizeGreaterThan(100)
                    .allMatch(change -> change.op().equals("u") && change.version() > beforeSetup);
            assertThat(consumed.subList(takenBack, consumed.size()))
                    .as("the connector goes on from where Relay stopped")
                    .allMatch(change -> !change.byRelay() && change.version() > beforeGoingBack);
            assertThatAConsumerCannotTellThemApart();
        } finally {
            writer.shutdownNow();
        }
    }

    private void write(Database shop) {
        shop.execute("update orders set version = %1$d, total = total + 0.1 where id = %1$d %% %2$d"
                .formatted(written.get() + 1, BUSY_ROWS));
        written.incrementAndGet();
    }

    /** Until every busy row has reached the last version that it had by then. */
    private void consumeThrough(TopicReader consumer, int version) {
        await().pollInSameThread().atMost(PATIENCE).until(() -> {
            consumer.readToEnd().forEach(record -> consumed.add(Change.of(record)));
            return consumed.stream()
                            .filter(change -> change.version() > version - BUSY_ROWS)
                            .map(Change::key)
                            .distinct()
                            .count()
                    == BUSY_ROWS;
        });
    }

    private void assertNoGapThrough(int version) {
        for (int row = 0; row < BUSY_ROWS; row++) {
            int id = row;
            List<Integer> versions = consumed.stream()
                    .filter(change -> change.after().path("id").asInt() == id && change.version() > 0)
                    .map(Change::version)
                    .toList();
            assertThat(versions.stream().distinct().filter(each -> each <= version))
                    .containsExactlyElementsOf(IntStream.rangeClosed(1, version)
                            .filter(each -> each % BUSY_ROWS == id)
                            .boxed()
                            .toList());
            assertThat(versions).allMatch(each -> each <= versions.get(versions.size() - 1));
        }
    }

    private void assertThatAConsumerCannotTellThemApart() {
        assertThat(consumed.stream().map(Change::schema).distinct()).hasSize(1);
        assertThat(consumed.stream()
                        .map(change -> change.partition() + change.key())
                        .distinct())
                .hasSize(ALL_ROWS);
        List<List<Change>> sentByBoth = consumed.stream().collect(groupingBy(Change::version)).values().stream()
                .filter(same -> same.stream().map(Change::byRelay).distinct().count() == 2)
                .toList();
        assertThat(sentByBoth)
                .isNotEmpty()
                .allSatisfy(same -> assertThat(same)
                        .extracting(Change::after)
                        .containsOnly(same.get(0).after()));
    }

    @ParameterizedTest
    @CsvSource({
        "json.JsonConverter, true, false",
        "json.JsonConverter, false, false",
        "storage.StringConverter, true, true"
    })
    void anOutboxHasTheSameRecordsUnderJsonConverter(String keyConverter, boolean schemas, boolean tombstones) {
        String prefix = keyConverter + schemas + ".";
        kafka.createTopic(prefix + "order", 5, Map.of());
        Outbox outbox = new Outbox(primary);
        try (Debezium debezium =
                        debezium(outbox, """
                        key.converter=org.apache.kafka.connect.%s
                        key.converter.schemas.enable=%2$s
                        value.converter=org.apache.kafka.connect.json.JsonConverter
                        value.converter.schemas.enable=%2$s
                        """.formatted(keyConverter, schemas), """
                        topic.prefix=source
                        table.include.list=public.outbox
                        snapshot.mode=no_data
                        transforms=outbox
                        transforms.outbox.type=io.debezium.transforms.outbox.EventRouter
                        transforms.outbox.route.topic.replacement=%s${routedByValue}
                        transforms.outbox.table.fields.additional.placement=type:header:eventType
                        transforms.outbox.route.tombstone.on.empty.payload=%s
                        """.formatted(prefix, tombstones));
                TopicReader consumer = kafka.tail(prefix + "order")) {
            setUp();
            outbox.database.execute("""
                    insert into outbox select gen_random_uuid(), 'order', key, 'Placed', payload::jsonb
                    from unnest(array['7', '', 'Åsa "東京" 🚲', e'two\\nlines\\x01']) key,
                         unnest(array[null, 'null', '"text"', '{"a": [1.50, null], "é🚲": "\\" \\\\ \\n /"}']) payload
                    """);
            List<String> expected;
            try (ChildProcess connector = debezium.start()) {
                expected = describe(consumer.take(16, PATIENCE));
                connector.terminate();
            }

            relay("run", "--until-empty");

            assertThat(describe(consumer.readToEnd())).containsExactlyInAnyOrderElementsOf(expected);
        }
    }

    @ParameterizedTest
    @CsvSource({"true, false", "false, true"})
    void anOutboxHasTheSameEnvelopePartitionAndTimestamp(boolean schemas, boolean expands) {
        String prefix = "placed" + schemas + ".";
        kafka.createTopic(prefix + "order", 5, Map.of());
        Outbox outbox = new Outbox(primary);
        outbox.database.execute("alter table outbox add shard int, add at timestamp not null");
        try (Debezium debezium = debezium(outbox, """
                        key.converter=org.apache.kafka.connect.json.JsonConverter
                        key.converter.schemas.enable=%1$s
                        value.converter=org.apache.kafka.connect.json.JsonConverter
                        value.converter.schemas.enable=%1$s
                        """.formatted(schemas), """
                        topic.prefix=source
                        table.include.list=public.outbox
                        snapshot.mode=no_data
                        transforms=outbox
                        transforms.outbox.type=io.debezium.transforms.outbox.EventRouter
                        transforms.outbox.route.topic.replacement=%s${routedByValue}
                        transforms.outbox.table.fields.additional.placement=type:envelope:kind,at:envelope,shard:partition
                        transforms.outbox.table.field.event.timestamp=at
                        transforms.outbox.table.expand.json.payload=%s
                        """.formatted(prefix, expands));
                TopicReader consumer = kafka.tail(prefix + "order")) {
            setUp();
            outbox.database.execute("""
                    insert into outbox
                    select gen_random_uuid(), 'order', key, 'Placed', payload::jsonb, shard, timezone('UTC', now()) - random() * interval '2 days'
                    from unnest(array['7', 'Åsa 🚲']) key, unnest(array[null, 0, 4]) shard,
                         unnest(array[null, '"text"', '{"a": [1, 2], "é": {"b": "c"}}']) payload
                    """);
            List<List<Object>> expected;
            try (ChildProcess connector = debezium.start()) {
                expected = placed(consumer.take(18, PATIENCE));
                connector.terminate();
            }
            relay("run", "--until-empty");

            assertThat(placed(consumer.readToEnd())).containsExactlyInAnyOrderElementsOf(expected);
        }
    }

    /** The router puts the route of its first event into the schema's name. */
    private static List<List<Object>> placed(List<ConsumerRecord<byte[], byte[]>> records) {
        return records.stream()
                .map(record -> List.<Object>of(
                        record.partition(),
                        record.timestamp(),
                        text(record.key()),
                        Unchecked.get(() -> JSON.readTree(text(record.value()).replace(".order.Value", ".Value")))))
                .toList();
    }

    private static List<String> describe(List<ConsumerRecord<byte[], byte[]>> records) {
        return records.stream()
                .map(record -> Arrays.asList(
                                record.partition(),
                                text(record.key()),
                                text(record.headers().lastHeader("id").value()),
                                text(record.headers().lastHeader("eventType").value()),
                                // JsonConverter escapes an emoji, which matters only in a key.
                                text(record.value()).replace("\\uD83D\\uDEB2", "🚲"))
                        .toString())
                .toList();
    }

    private static String text(byte[] bytes) {
        return bytes == null ? "(none)" : new String(bytes, UTF_8);
    }

    /** Also saves the settings, as its operator has them. */
    private Debezium debezium(Outbox outbox, String worker, String connector) {
        Database source = outbox.database;
        Unchecked.run(() -> {
            Files.writeString(
                    directory.resolve("worker.properties"), "bootstrap.servers=" + kafka.brokers() + "\n" + worker);
            Files.writeString(directory.resolve("connector.properties"), """
                    name=shop
                    connector.class=io.debezium.connector.postgresql.PostgresConnector
                    database.hostname=127.0.0.1
                    database.port=%d
                    database.dbname=%s
                    database.user=%s
                    database.password=%s
                    %s""".formatted(
                            source.port(), source.name(), Postgres.SUPERUSER, Postgres.PASSWORD, connector));
        });
        return new Debezium(outbox, kafka, new Debezium.Tuning(worker, connector));
    }

    /** Returns the LSN that setup prints. */
    private String setUp() {
        String said = RelayProcess.run(
                        Map.of(),
                        "init",
                        "--from-debezium=" + directory.resolve("connector.properties"),
                        "--debezium-worker=" + directory.resolve("worker.properties"),
                        "--staging=" + new Database(staging).url(),
                        "--output=" + directory.resolve("relay.yaml"))
                .orThrow()
                .stderr();
        assertThat(said).doesNotContain("not carried over");
        relay("doctor");
        return relay("setup").replaceFirst("(?s).* LSN ([0-9A-F/]+).*", "$1");
    }

    private String relay(String... arguments) {
        try (RelayProcess process = start(arguments)) {
            assertThat(process.awaitExit()).as(process.stdout() + process.log()).isZero();
            return process.stdout();
        }
    }

    private RelayProcess start(String... arguments) {
        return RelayProcess.start(
                Map.of("PRIMARY_PASSWORD", Postgres.PASSWORD, "STAGING_PASSWORD", Postgres.PASSWORD),
                Stream.concat(
                                Stream.of(arguments),
                                Stream.of("-c", directory.resolve("relay.yaml").toString()))
                        .toArray(String[]::new));
    }

    /** One of the manual's SQL statements, for this slot and position. */
    private static String manual(int index, String slot, String lsn) throws IOException {
        return Pattern.compile("```sql\n(.*);")
                .matcher(Files.readString(RelayProcess.repository().resolve("docs/from-debezium.md")))
                .results()
                .toList()
                .get(index)
                .group(1)
                .replace("'debezium'", "'" + slot + "'")
                .replace("0/1A2B3C4", lsn);
    }
}
