package dev.relay.sink;

import static dev.relay.testing.Rig.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoDatabase;
import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Receiver;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import dev.relay.testing.Warehouse;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/**
 * What every sink must do. One {@code relay run} feeds them all, so each behaviour is played out once and then checked
 * in each sink. Every behaviour has a hundred keys of its own. A new sink joins the list in {@link #start}.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class SinkContractIT {
    private static final Predicate<ContractSink> LOGS = sink -> sink.source().isLog();
    private static final Predicate<ContractSink> MIRRORS = LOGS.negate();
    private static final Predicate<ContractSink> ALL = LOGS.or(MIRRORS);
    private static final Predicate<ContractSink> REFUSING = ContractSink::canRefuse;

    private final Rig rig = new Rig();
    private final MongoClient mongo = SharedServers.mongo().client();
    private final Warehouse postgres = new Warehouse(Warehouse.Kind.POSTGRESQL);
    private final Warehouse mariaDb = new Warehouse(Warehouse.Kind.MARIADB);
    private final Warehouse scripted = new Warehouse(Warehouse.Kind.POSTGRESQL);
    private final ContractSource log = ContractSource.log(rig.primary);
    private final ContractSource table = ContractSource.table(rig.primary);
    private final ContractSource collection =
            ContractSource.collection(mongo.getDatabase("contract").getCollection("docs"));
    private final List<ContractSource> sources = List.of(log, table, collection);
    private final List<Receiver> receivers = List.of(new Receiver(), new Receiver(), new Receiver());
    private final Random random = new Random(4);

    /** The newest text of each key, which is the same in all sources. */
    private final TreeMap<Integer, String> expected = new TreeMap<>();

    private List<ContractSink> sinks;
    private ContractSink unfenced;
    private RelayProcess relay;
    private int firstKey;
    private boolean limited;

    @BeforeAll
    void start(@TempDir Path directory) {
        MongoDatabase database = mongo.getDatabase(rig.topic);
        unfenced = ContractSink.kafka(rig, log, "unfenced", false);
        // Scripts come last. They are slow to load, and by their turn they are usually whole.
        sinks = List.of(
                ContractSink.kafka(rig, log, "kafka", true),
                unfenced,
                ContractSink.mongodb(database, log, "events", "keep: events"),
                ContractSink.mongodb(database, log, "latest", "keep: latest"),
                ContractSink.kafka(rig, table, "kafka", true),
                ContractSink.mongodb(database, table, "mongodb", ""),
                ContractSink.kafka(rig, collection, "kafka", true),
                ContractSink.typedSql(postgres, log, "sql_events", "keep: events"),
                ContractSink.typedSql(mariaDb, log, "sql_latest", "keep: latest"),
                ContractSink.typedSql(postgres, table, "postgresql", ""),
                ContractSink.typedSql(mariaDb, table, "mysql", ""),
                ContractSink.sql(postgres, collection, "postgresql"),
                ContractSink.sql(mariaDb, collection, "mysql"),
                ContractSink.search(SharedServers.openSearch(), log, "search-events", "keep: events"),
                ContractSink.search(SharedServers.openSearch(), log, "search-latest", "keep: latest"),
                ContractSink.search(SharedServers.openSearch(), table, "opensearch", ""),
                ContractSink.search(SharedServers.elasticsearch(), table, "elasticsearch", ""),
                ContractSink.http(receivers.get(0), log, "batch: 10"),
                ContractSink.http(receivers.get(1), table, "format: row"),
                ContractSink.http(receivers.get(2), collection, ""),
                ContractSink.sqlScript(rig, scripted, collection, directory.resolve("changes.sql")),
                ContractSink.mongoScript(
                        rig, mongo.getDatabase(rig.topic + "_script"), table, directory.resolve("changes.js")));
        changeSome();
        // The rate is never reached. Freezer needs one.
        rig.setUp(sources.stream()
                .map(source -> "%s: {source: %s, max_rate: 1000000, sinks: [%s]}\n"
                        .formatted(source.pipeline(), source.settings(), yamlOfSinks(source)))
                .collect(joining()));
        relay = rig.start("run", "--workers", "2");
    }

    private String yamlOfSinks(ContractSource source) {
        return sinks.stream()
                .filter(sink -> sink.source().equals(source))
                .map(sink -> "{name: " + sink.name() + ", " + sink.settings() + "}")
                .collect(joining(", "));
    }

    @BeforeEach
    void takeNewKeys() {
        firstKey += 100;
    }

    @AfterAll
    void stop() throws IOException {
        try (mongo;
                postgres;
                mariaDb;
                scripted) {
            rig.close();
            receivers.forEach(Receiver::close);
            mongo.getDatabase("contract").drop();
        }
    }

    @TestFactory
    @Order(1)
    Stream<DynamicTest> aMirrorBeginsWithTheRowsThatItsSourceHad() {
        return inEach(MIRRORS, sink -> assertThat(sink.newest()).isEqualTo(expected));
    }

    @TestFactory
    Stream<DynamicTest> eachKeyEndsOnItsNewestValue() {
        changeSome();
        changeSome();
        changeSome();
        return inEach(ALL, this::assertUpToDate);
    }

    @TestFactory
    Stream<DynamicTest> aLogKeepsEachEventOnceAndInItsKeysOrder() {
        Stream.of("a", "b", "b", "c").forEach(text -> log.change().accept(Map.of(firstKey, text, firstKey + 1, text)));
        return inEach(
                ContractSink::keepsEvents,
                sink -> assertThat(List.of(sink.texts(firstKey), sink.texts(firstKey + 1)))
                        .containsOnly(List.of("a", "b", "b", "c")));
    }

    @TestFactory
    Stream<DynamicTest> aTruncateRemovesTheEarlierRowsAndNoLaterOne() {
        changeSome();
        table.truncate().run();
        collection.truncate().run();
        expected.clear();
        changeSome();
        return inEach(MIRRORS, sink -> assertThat(sink.newest()).isEqualTo(expected));
    }

    @TestFactory
    Stream<DynamicTest> aKillAmidChangesLosesNone() {
        for (int round = 0; round < 5; round++) {
            changeSome();
        }
        relay.kill();
        changeSome();
        relay = rig.start("run", "--workers", "2");
        return inEach(ALL, this::assertUpToDate);
    }

    @TestFactory
    Stream<DynamicTest> batchesThatAreSentAgainLeaveTheSameRows() {
        rig.awaitBacklog(0);
        rig.staging.execute("""
                create function forget() returns trigger language plpgsql as 'begin return null; end';
                create trigger forget before update of checkpoints on relay.sinks for each row execute function forget()
                """);
        changeSome();
        changeSome();
        awaitEach(ALL, this::assertUpToDate);
        relay.kill();
        assertThat(rig.staging.number("select min(events) from relay.sink_backlog"))
                .isPositive();
        rig.staging.execute("drop function forget cascade");

        relay = rig.start("run", "--workers", "2");
        rig.awaitBacklog(0);
        return inEach(ALL, this::assertUpToDate);
    }

    @TestFactory
    Stream<DynamicTest> aRefusedRowIsADeadLetterAndHoldsUpNoOtherKey() {
        putRefusedRow(sources);
        changeSome();
        return inEach(REFUSING, sink -> {
            assertThat(errors(sink))
                    .singleElement()
                    .asString()
                    .containsPattern("(?i)limit|HTTP 413|validator|constraint|immense term");
            assertUpToDate(sink);
        });
    }

    @TestFactory
    Stream<DynamicTest> aMirroredRowsNextVersionReplacesItsDeadLetter() {
        putRefusedRow(List.of(table, collection));
        awaitEach(MIRRORS.and(REFUSING), sink -> assertThat(errors(sink)).hasSize(1));

        change(Map.of(refusedKey(), "short"));
        return inEach(MIRRORS, sink -> {
            assertUpToDate(sink);
            assertThat(errors(sink)).isEmpty();
        });
    }

    @TestFactory
    Stream<DynamicTest> aLogsLaterEventsWaitBehindARefusedOneUntilItIsRetried() {
        // Each event is awaited, since a sink that keeps only the newest may leave out the others of a batch.
        change(Map.of(refusedKey(), "before"));
        awaitEach(LOGS, this::assertUpToDate);
        putRefusedRow(List.of(log));
        awaitEach(LOGS, sink -> assertThat(errors(sink)).as("%s", sink).hasSize(1));
        log.change().accept(Map.of(refusedKey(), "after"));
        awaitEach(LOGS, sink -> assertThat(errors(sink)).as("%s", sink).hasSize(2));
        awaitEach(LOGS, sink -> assertThat(sink.newest()).containsEntry(refusedKey(), "before"));

        rig.staging.execute(
                "update relay.dead_letters set event = event || '{\"text\": \"mended\"}' where length(event ->> 'text') > 10 and key = '"
                        + refusedKey() + "'");
        rig.relay("dead", "retry", "log", "--key", String.valueOf(refusedKey())).orThrow();
        return inEach(
                LOGS,
                sink -> assertThat(sink.texts(refusedKey()).stream().distinct())
                        .isEqualTo(sink.keepsEvents() ? List.of("before", "mended", "after") : List.of("after")));
    }

    /** The sink without fencing shows that the frozen workers did go on to write. */
    @TestFactory
    Stream<DynamicTest> aFrozenWorkerThatWakesCannotUndoItsSuccessorsWrites() throws SQLException {
        rig.awaitBacklog(0);
        assertThat(relay.terminate()).isZero();
        rig.staging.execute("delete from relay.dead_letters");
        // Each waiting worker holds a connection to staging, and one process has too few for all the sinks.
        List<RelayProcess> frozen = sources.stream()
                .map(source -> rig.start("run", "--pipeline", source.pipeline()))
                .toList();
        new Freezer(rig, sinks.size()).freezeBeforeWriting(frozen, () -> change(Map.of(firstKey, "stale")), () -> {
            change(Collections.singletonMap(firstKey, null));
            change(Map.of(firstKey + 1, "newer"));
            rig.awaitBacklog(3L * sources.size());
        });

        relay = rig.start("run", "--workers", "2");
        rig.awaitBacklog(0);
        frozen.forEach(RelayProcess::thaw);
        // They finish their batches first.
        frozen.forEach(process -> assertThat(process.terminate()).isZero());

        assertThat(unfenced.newest()).containsEntry(firstKey, "stale");
        return inEach(sink -> !sink.equals(unfenced), this::assertUpToDate);
    }

    private Stream<DynamicTest> inEach(Predicate<ContractSink> chosen, Consumer<ContractSink> assertion) {
        return DynamicTest.stream(
                sinks.stream().filter(chosen), Objects::toString, sink -> eventually(() -> assertion.accept(sink)));
    }

    private void awaitEach(Predicate<ContractSink> chosen, Consumer<ContractSink> assertion) {
        sinks.stream().filter(chosen).forEach(sink -> eventually(() -> assertion.accept(sink)));
    }

    private void assertUpToDate(ContractSink sink) {
        assertThat(sink.newest().tailMap(firstKey))
                .as("%s%n%s", sink, relay.log())
                .isEqualTo(expected.tailMap(firstKey));
    }

    private List<String> errors(ContractSink sink) {
        return rig.staging.column(
                "select error from relay.dead_letters where pipeline = '%s' and sink = '%s' and key ~ '%d'"
                        .formatted(sink.source().pipeline(), sink.name(), refusedKey()));
    }

    private int refusedKey() {
        return firstKey + 99;
    }

    private void putRefusedRow(List<ContractSource> into) {
        if (!limited) {
            change(Map.of(firstKey, "so that each table exists"));
            awaitEach(REFUSING, this::assertUpToDate);
            sinks.stream().filter(REFUSING).forEach(sink -> sink.limit().run());
            limited = true;
        }
        into.forEach(source -> source.change().accept(Map.of(refusedKey(), "x".repeat(source.refusedLength()))));
        // A receiver's refusal counts against the event only while other events succeed.
        awaitEach(sink -> sink.name().equals("http") && into.contains(sink.source()), sink -> {
            if (errors(sink).isEmpty()) {
                sink.source().change().accept(Map.of(0, "another " + System.nanoTime()));
            }
            assertThat(errors(sink)).as("%s", sink).isNotEmpty();
        });
    }

    private void changeSome() {
        Map<Integer, String> texts = new TreeMap<>();
        for (int count = 0; count < 25; count++) {
            texts.put(firstKey + random.nextInt(40), random.nextInt(4) == 0 ? null : "é'\"\\\n" + random.nextInt());
        }
        change(texts);
    }

    private void change(Map<Integer, String> texts) {
        sources.forEach(source -> source.change().accept(texts));
        texts.forEach((key, text) -> expected.compute(key, (same, old) -> text));
    }
}
