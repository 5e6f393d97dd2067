package dev.relay.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Unchecked;
import dev.relay.sandbox.WebServer;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.awaitility.Awaitility;

/**
 * A staged outbox to a receiver that answers after 20 ms, signed and with default settings. The peer is Java's own client,
 * which posts the bodies that Relay sent with as many in flight, in no order and with no signature.
 */
record ToHttp(Rig rig) implements Scenario {
    private static final int CONCURRENCY = 32;
    private static final Duration DISTANCE = Duration.ofMillis(20);

    /** The clock runs at the receiver, from the first request to the last answer. */
    private static final class Receiver implements AutoCloseable {
        final Queue<String> bodies = new ConcurrentLinkedQueue<>();
        final AtomicInteger answered = new AtomicInteger();
        final AtomicLong first = new AtomicLong(Long.MAX_VALUE);
        final AtomicLong last = new AtomicLong(Long.MIN_VALUE);
        final WebServer server = WebServer.start(this::handle);

        private void handle(HttpExchange exchange) throws IOException {
            first.accumulateAndGet(System.nanoTime(), Math::min);
            bodies.add(new String(exchange.getRequestBody().readAllBytes(), UTF_8));
            Unchecked.run(() -> Thread.sleep(DISTANCE.toMillis()));
            last.accumulateAndGet(System.nanoTime(), Math::max);
            answered.incrementAndGet();
            exchange.sendResponseHeaders(204, -1);
        }

        Duration requireEachOnce(int events) {
            long distinct = bodies.stream().distinct().count();
            if (distinct != events || answered.get() != events) {
                throw new IllegalStateException(
                        "%,d of %,d events arrived, in %,d requests.".formatted(distinct, events, answered.get()));
            }
            return Duration.ofNanos(last.get() - first.get());
        }

        @Override
        public void close() {
            server.close();
        }
    }

    @Override
    public void measure(Report report) {
        // At most 1,600 requests fit in a second.
        int events = rig.events / 20;
        List<Drain> relay = new ArrayList<>();
        List<Drain> client = new ArrayList<>();
        for (int run = 0; run < rig.runs; run++) {
            Report.progress("Run %d, to HTTP".formatted(run + 1));
            try (Receiver receiver = new Receiver()) {
                relay.add(relay(receiver, events));
                if (rig.includes(Contender.CLIENT)) {
                    client.add(bareClient(receiver.bodies, events));
                }
            }
        }
        Results<Drain> results = new Results<>(Contender.RELAY, relay);
        report.figure("To HTTP, 20 ms away", " events/s", Drain::rate, results, Target.NONE)
                .against(new Results<>(Contender.CLIENT, client), Target.atLeast(0.8));
        report.figure("To HTTP: process CPU per event", " us", Drain::processMicrosPerEvent, results, Target.NONE);
        report.figure("To HTTP: peak RSS", " MB", Drain::peakRssMegabytes, results, Target.atMost(256));
    }

    private Drain relay(Receiver receiver, int events) {
        try (Outbox outbox = rig.newOutbox();
                MirrorPipeline pipeline = new MirrorPipeline(
                        rig.servers,
                        "{type: log, url: \"%s\", table: outbox, key: [aggregateid]}".formatted(outbox.database.url()),
                        "{type: http, url: \"%s\", secret: whsec_%s}"
                                .formatted(receiver.server.url(), "A".repeat(32)))) {
            pipeline.setUpQuickly();
            outbox.load(events, 100);
            pipeline.staging.await("count(*) = " + events + " from outbox", Duration.ofMillis(200));
            rig.servers.checkpoint();
            ChildProcess process = pipeline.start();
            awaitAnswers(receiver, 1, process);
            Usage atStart = Usage.of(process);
            awaitAnswers(receiver, events, process);
            Usage used = Usage.of(process).since(atStart);
            Drain.Cost cost = new Drain.Cost(used.process(), used.machine(), Usage.peakRssBytes(process));
            rig.stop(process);
            return new Drain(events, receiver.requireEachOnce(events), cost);
        }
    }

    private static void awaitAnswers(Receiver receiver, int count, ChildProcess process) {
        Awaitility.await()
                .atMost(Duration.ofMinutes(20))
                .failFast(process::requireAlive)
                .until(() -> receiver.answered.get() >= count);
    }

    private static Drain bareClient(Queue<String> bodies, int events) {
        HttpClient client =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
        ExecutorService threads = Executors.newFixedThreadPool(CONCURRENCY);
        try (Receiver receiver = new Receiver()) {
            URI url = URI.create(receiver.server.url());
            Callable<Boolean> post = () -> {
                for (String body = bodies.poll(); body != null; body = bodies.poll()) {
                    client.send(
                            HttpRequest.newBuilder(url)
                                    .header("Content-Type", "application/json")
                                    .POST(HttpRequest.BodyPublishers.ofString(body))
                                    .build(),
                            HttpResponse.BodyHandlers.discarding());
                }
                return true;
            };
            Unchecked.run(() -> {
                for (Future<Boolean> done : threads.invokeAll(Collections.nCopies(CONCURRENCY, post))) {
                    done.get();
                }
            });
            return new Drain(events, receiver.requireEachOnce(events), null);
        } finally {
            threads.shutdown();
        }
    }
}
