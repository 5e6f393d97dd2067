package dev.relay.sink.http;

import static dev.relay.testing.Rig.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Json;
import dev.relay.testing.Receiver;
import dev.relay.testing.Receiver.Request;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.net.URLDecoder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/** One {@code relay run} serves a pipeline for each test. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class HttpSinkIT {
    private static final String OTHER_SECRET = "whsec_YW5vdGhlci10ZXN0LXNlY3JldC1vZi1yZWxheQ==";

    private final Rig rig = new Rig();
    private final Hook plain = new Hook(rig, "plain");
    private final Hook headers = new Hook(rig, "headers");
    private final Hook flaky = new Hook(rig, "flaky");
    private final Hook hidden = new Hook(rig, "hidden");
    private final Hook picky = new Hook(rig, "picky");
    private final Hook batches = new Hook(rig, "batches");
    private final Receiver beside = new Receiver();
    private final Hook envelopes = new Hook(rig, "envelopes");
    private final Hook rows = new Hook(rig, "rows");
    private final Hook debezium = new Hook(rig, "debezium");
    private final Hook outbox = new Hook(rig, "outbox");
    private final Hook documents = new Hook(rig, "documents");
    private final Hook orphans = new Hook(rig, "orphans");
    private RelayProcess relay;

    @BeforeAll
    void start() {
        rig.primary.execute("create table items (id int primary key, note text); insert into items values (1, 'a')");
        rig.primary.execute("create table parts (id int primary key, k int)");
        rig.setUp(plain.pipeline(plain.sink("concurrency: 8"))
                + headers.pipeline(
                        "{type: http, url: \"%s\", secret: [%s, %s], headers: {X-Note: note, X-Key: {text: \"k-{k}\"}, X-Off: {text: \"5%%\"}}}"
                                .formatted(headers.receiver().url(), OTHER_SECRET, Receiver.SECRET))
                + flaky.pipeline(
                        flaky.sink(""),
                        "{type: http, name: beside, url: \"%s\", secret: %s}".formatted(beside.url(), Receiver.SECRET))
                + hidden.pipeline(
                        "{type: http, url: \"%s/hunter2?t=hunter2\", secret: %s, headers: {X-Token: {text: hunter2}}}"
                                .formatted(hidden.receiver().url().replace("//", "//me:hunter2@"), Receiver.SECRET))
                + outbox.pipeline(outbox.sink("value: note, batch: 10"))
                + "documents: {source: {type: documents, url: \"$PRIMARY\", table: documents, embed: {parts: {table: parts, match: {k: k}, many: true}}}, sinks: [%s]}\n"
                        .formatted(documents.sink(""))
                + "orphans: {source: {type: tables, url: \"$PRIMARY\", include: [orphans]}, enrich: {part: {table: orphans, query: select id from parts, match: {k: id}, missing: delete}}, sinks: [%s]}\n"
                        .formatted(orphans.sink("batch: 10"))
                + picky.pipeline(picky.sink(""))
                + batches.pipeline(batches.sink("batch: 50, concurrency: 4"))
                + "items: {source: {type: tables, url: \"$PRIMARY\", include: [items]}, sinks: [%s, %s, %s]}"
                        .formatted(
                                envelopes.sink(""),
                                rows.sink("name: rows, format: row"),
                                debezium.sink("name: debezium, format: debezium")));
        relay = rig.start("run");
    }

    @AfterAll
    void stop() throws IOException {
        rig.close();
        beside.close();
        Stream.of(plain, headers, flaky, hidden, picky, batches, envelopes, rows, debezium, outbox, documents, orphans)
                .forEach(hook -> hook.receiver().close());
    }

    private void awaitArrival(Hook hook, String condition) {
        var expected = hook.rows(condition);
        eventually(() -> assertThat(hook.arrived()).as(relay::log).isEqualTo(expected));
    }

    @Test
    void manyRequestsAreInFlightButNeverTwoForOneKey() {
        CountDownLatch full = new CountDownLatch(8);
        Set<String> busy = ConcurrentHashMap.newKeySet();
        List<String> faults = new CopyOnWriteArrayList<>();
        plain.receiver().answer(request -> {
            String key = request.header("relay-key");
            if (!busy.add(key) || busy.size() > 8) {
                faults.add(key + " among " + busy);
            }
            full.countDown();
            if (!full.await(10, SECONDS)) {
                faults.add("too few at once");
            }
            Thread.sleep(2);
            busy.remove(key);
            return 200;
        });

        plain.insert(300, "n / 3 % 20", "'é\"' || n");

        awaitArrival(plain, "true");
        assertThat(faults).isEmpty();
        assertThat(plain.receiver().taken()).allSatisfy(request -> {
            assertThat(request.target()).isEqualTo("POST /");
            assertThat(request.header("Content-Type")).isEqualTo("application/json");
            assertThat(request.header("relay-id"))
                    .isEqualTo(request.events().get(0).path("id").asText());
        });
        assertThat(plain.receiver().taken())
                .extracting(request -> request.header("webhook-id"))
                .doesNotHaveDuplicates();
    }

    @Test
    void aColumnsTextStaysInsideItsHeader() {
        List<String> notes = List.of("a\r\nX-Evil: 1\r\n\r\nb", " é😀\t%41\u007f ", "");
        notes.forEach(note -> headers.insert(1, "1", "$n$" + note + "$n$"));
        headers.insert(1, "1", "null");
        headers.insert(1, "2", "repeat('x', 7000)");

        awaitArrival(headers, "k = 1");
        List<Request> taken = headers.receiver().taken();
        assertThat(taken.subList(0, 3))
                .extracting(request -> URLDecoder.decode(request.header("X-Note"), UTF_8))
                .isEqualTo(notes);
        assertThat(taken.get(3).header("X-Note")).isNull();
        assertThat(taken)
                .allSatisfy(request -> assertThat(
                                Stream.of("X-Key", "X-Off", "X-Evil").map(request::header))
                        .containsExactly("k-1", "5%", null));
        eventually(() ->
                assertThat(headers.deadLetters()).singleElement().asString().contains("X-Note", "6 kB"));
    }

    /** With a second sink, delivery is recorded in checkpoints, which must not pass an event that has failed. */
    @Test
    void failuresRepeatNoEventThatHasArrivedAndKeepEachId() {
        Random random = new Random(1);
        Map<String, Set<String>> ids = new ConcurrentHashMap<>();
        CountDownLatch mended = new CountDownLatch(1);
        flaky.receiver().answer(request -> {
            ids.computeIfAbsent(request.header("relay-id"), id -> ConcurrentHashMap.newKeySet())
                    .add(request.header("webhook-id"));
            if (request.header("relay-key").equals("7") && mended.getCount() > 0) {
                return 500;
            }
            return random.nextInt(5) > 0
                    ? 200
                    : List.of(503, 404, 302, Receiver.HANG_UP).get(random.nextInt(4));
        });

        flaky.insert(300, "n % 60", "n");
        awaitArrival(flaky, "k <> 7");
        eventually(() -> assertThat(flaky.problems()).contains("HTTP 500"));
        flaky.insert(60, "n % 60", "n");
        awaitArrival(flaky, "k <> 7");
        mended.countDown();

        awaitArrival(flaky, "true");
        assertThat(ids.values()).allSatisfy(ofOneEvent -> assertThat(ofOneEvent).hasSize(1));
        assertThat(flaky.deadLetters()).isEmpty();
        eventually(() -> assertThat(beside.events()).hasSize(360));
    }

    @Test
    void noRequestComesBeforeTheTimeThatRetryAfterNames() {
        List<Long> arrivals = new CopyOnWriteArrayList<>();
        plain.receiver().answer(request -> {
            arrivals.add(System.nanoTime());
            request.reply().set("Retry-After", "4");
            return arrivals.size() == 1 ? 429 : 200;
        });

        plain.insert(1, "1", "'patient'");

        awaitArrival(plain, "true");
        assertThat(arrivals).hasSize(2);
        assertThat(Duration.ofNanos(arrivals.get(1) - arrivals.get(0))).isGreaterThanOrEqualTo(Duration.ofSeconds(4));
    }

    @Test
    void aSecretThatGoesWrongAmidABatchIsAnOutageThatGivesNoSecretAway() {
        AtomicInteger requests = new AtomicInteger();
        hidden.receiver().answer(request -> {
            if (requests.incrementAndGet() == 100) {
                hidden.receiver().expect(OTHER_SECRET);
            }
            return request.body().contains("bad") ? 422 : 200;
        });

        hidden.insert(300, "n % 150", "n");
        eventually(() -> assertThat(hidden.problems()).contains("HTTP 400", "secret"));
        assertThat(hidden.deadLetters()).isEmpty();
        String shown = rig.relay("status").stdout()
                + rig.relay("peek", "hidden").orThrow().stdout()
                + hidden.problems();
        hidden.receiver().expect(Receiver.SECRET);
        hidden.insert(1, "-1", "'bad'");
        hidden.insert(1, "-2", "'good'");

        awaitArrival(hidden, "k <> -1");
        eventually(() ->
                assertThat(hidden.deadLetters()).singleElement().asString().startsWith("301 "));
        Request request = hidden.receiver().taken().get(0);
        assertThat(List.of(request.target(), request.header("X-Token"), request.header("Authorization")))
                .containsExactly("POST /hunter2?t=hunter2", "hunter2", "Basic bWU6aHVudGVyMg==");
        assertThat(shown + relay.log() + rig.staging.value("select schema_to_xml('relay', true, false, '')"))
                .contains("HTTP 422", "HTTP 400", "X-Token")
                .doesNotContain("hunter2", "bWU6aHVudGVyMg", Receiver.SECRET.substring(6));
    }

    @Test
    void aRefusedEventBecomesADeadLetterOnlyBesideOthersThatSucceed() {
        picky.receiver()
                .answer(request ->
                        request.body().length() > 1000 ? 413 : request.body().contains("bad") ? 422 : 200);

        // The refused event is the last to be sent, and nothing follows it.
        picky.insert(4, "n", "case when n = 4 then 'bad' else 'good' end");
        eventually(() -> assertThat(picky.deadLetters())
                .singleElement()
                .asString()
                .startsWith("4 ")
                .contains("HTTP 422"));

        // Each of these fills a batch by itself.
        picky.insert(2, "5", "repeat('x', 5 << 20)");
        eventually(() -> assertThat(picky.problems()).contains("HTTP 413", "once another succeeds"));
        assertThat(picky.deadLetters()).hasSize(1);
        picky.insert(1, "6", "'good'");
        eventually(() -> assertThat(picky.deadLetters()).hasSize(3));

        // A retry that fails again must not hold up the queue.
        rig.relay("dead", "retry", "picky", "--key", "4").orThrow();
        eventually(() -> assertThat(rig.staging.number("select count(*) from relay.retries"))
                .isZero());
        picky.insert(1, "7", "'good'");
        awaitArrival(picky, "note = 'good'");
        assertThat(picky.deadLetters()).hasSize(3);
    }

    @Test
    void aRefusedBatchIsSplitUntilItFitsOrTheEventAtFaultIsAlone() {
        batches.receiver()
                .answer(request ->
                        request.events().size() > 30 ? 413 : request.body().contains("bad") ? 400 : 200);

        batches.insert(1000, "n % 100", "case when n = 850 then 'bad' else 'good' end");

        awaitArrival(batches, "id not in (850, 950)");
        eventually(() -> assertThat(batches.deadLetters())
                .satisfiesExactly(
                        refused -> assertThat(refused).startsWith("850 ").contains("HTTP 400"),
                        parked -> assertThat(parked).startsWith("950 waits")));
        assertThat(batches.receiver().taken())
                .hasSizeLessThan(200)
                .allSatisfy(request -> assertThat(request.body()).startsWith("["));
    }

    @Test
    void aMirrorsChangesAreEnvelopesOrRowsWithNoTombstones() {
        rig.primary.execute(
                "update items set note = 'b'; delete from items; truncate items; insert into items values (2, 'c')");

        eventually(() -> assertThat(rows.receiver().taken())
                .extracting(request -> String.join(
                        " ",
                        request.header("relay-op"),
                        request.header("relay-table"),
                        request.header("relay-key"),
                        request.body()))
                .containsExactly(
                        "r public.items {\"id\":1} {\"id\":1,\"note\":\"a\"}",
                        "u public.items {\"id\":1} {\"id\":1,\"note\":\"b\"}",
                        "d public.items {\"id\":1} {\"id\":1}",
                        "t public.items null {}",
                        "c public.items {\"id\":2} {\"id\":2,\"note\":\"c\"}"));
        eventually(() -> assertThat(envelopes.receiver().events())
                .extracting(event -> event.path("op").asText())
                .containsExactly("r", "u", "d", "t", "c"));
        assertThat(envelopes.receiver().events().get(1).path("after"))
                .isEqualTo(Json.parse("{\"id\":1,\"note\":\"b\"}"));
        eventually(() -> assertThat(debezium.receiver().events())
                .extracting(event -> event.at("/source/connector").asText() + " "
                        + event.path("op").asText())
                .containsExactly("postgresql r", "postgresql u", "postgresql d", "postgresql c"));
        assertThat(rows.receiver().taken())
                .extracting(Request::sequence)
                .isSorted()
                .doesNotHaveDuplicates();
    }

    @Test
    void aDocumentIsTheBodyAndItsDeleteIsItsKey() {
        documents.insert(1, "7", "'a'");
        rig.primary.execute("insert into parts values (1, 7)");
        eventually(() -> assertThat(documents.receiver().events())
                .endsWith(Json.parse("{\"id\":1,\"k\":7,\"note\":\"a\",\"parts\":[{\"id\":1,\"k\":7}]}")));

        rig.primary.execute("delete from documents");

        eventually(() -> assertThat(documents.receiver().taken())
                .extracting(request -> request.header("relay-op") + " " + request.body())
                .endsWith("d {\"id\":1}"));
    }

    @Test
    void aDeleteThatHasNoEnvelopeNamesItsTableInABatchToo() {
        orphans.insert(1, "404", "'a'");

        eventually(() -> assertThat(orphans.receiver().taken())
                .extracting(request ->
                        request.header("relay-op") + " " + request.header("relay-table") + " " + request.body())
                .contains("d public.orphans [{\"id\":1}]"));
    }

    @Test
    void aColumnIsTheBodyUnlessItWouldBreakItsBatch() {
        outbox.insert(1, "1", "'{\"a\": 1}'");
        outbox.insert(1, "1", "null");
        outbox.insert(1, "2", "'1, {\"forged\": true}'");
        eventually(() ->
                assertThat(outbox.deadLetters()).singleElement().asString().contains("not JSON"));

        rig.staging.execute("insert into outbox (id, k, note) values (1, 1, '{\"a\": 1}')");

        eventually(() -> assertThat(outbox.receiver().taken())
                .extracting(request ->
                        request.body() + " " + request.header("relay-op") + " " + request.header("relay-replay"))
                .containsExactly("[{\"a\": 1}] null null", "[1] d null", "[{\"a\": 1}] null true"));
        assertThat(outbox.receiver().taken())
                .extracting(request -> request.header("webhook-id"))
                .doesNotHaveDuplicates();
    }

    @Test
    void setupGoesOnWithoutTheReceiverAndDoctorSaysThatItIsDown() throws IOException {
        try (Rig own = new Rig()) {
            Hook down = new Hook(own, "down");
            own.configure(down.pipeline(down.sink("headers: {Authorization: Bearer hunter2}")));
            assertThat(own.relay("setup").stderr())
                    .contains("the header Authorization", "{text: …}")
                    .doesNotContain("hunter2");

            own.configure(down.pipeline(down.sink("")));
            own.relay("doctor").orThrow();
            down.receiver().close();
            own.relay("setup").orThrow();

            RelayProcess.Result doctor = own.relay("doctor");
            assertThat(doctor.exitCode()).isOne();
            assertThat(doctor.stdout() + doctor.stderr())
                    .contains("cannot connect to the receiver at http://127.0.0.1:");
        }
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void aStopAmidABatchThatWouldTakeMinutesRepeatsNothing() {
        CountDownLatch begun = new CountDownLatch(1);
        plain.receiver().answer(request -> {
            begun.countDown();
            Thread.sleep(500);
            return 200;
        });
        plain.insert(200, "1", "n");
        eventually(() -> assertThat(begun.getCount()).isZero());

        assertThat(relay.terminate()).isZero();
        plain.receiver().answer(request -> 200);
        rig.start("run", "--pipeline", "plain");

        awaitArrival(plain, "true");
        assertThat(plain.receiver().taken())
                .filteredOn(request -> "1".equals(request.header("relay-key")))
                .extracting(Request::sequence)
                .isSorted();
    }
}
