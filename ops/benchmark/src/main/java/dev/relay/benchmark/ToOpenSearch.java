package dev.relay.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.sandbox.SearchProxy;
import dev.relay.sandbox.SearchServer;
import dev.relay.sandbox.Unchecked;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * A staged outbox to OpenSearch, with default settings. The peer is Java's own client, which posts the bulks that Relay
 * made, one at a time as a worker does, to an index with the same mapping.
 */
record ToOpenSearch(Rig rig) implements Scenario {
    private static final String INDEX = "outbox";

    @Override
    public void measure(Report report) {
        int events = rig.events / 5;
        List<Drain> relay = new ArrayList<>();
        List<Drain> client = new ArrayList<>();
        try (SearchServer server = SearchServer.openSearchAtFullSpeed()) {
            // This run is not timed. It also warms the server up.
            Report.progress("Recording Relay's bulks");
            List<byte[]> bulks = recordBulks(server, events);
            String mappings = server.call("GET", "/" + INDEX, "")
                    .at("/" + INDEX + "/mappings")
                    .toString();
            requireAllAndDrop(server, events);
            for (int run = 0; run < rig.runs; run++) {
                Report.progress("Run %d, to OpenSearch".formatted(run + 1));
                relay.add(relay(server.sinkSettings(), events));
                requireAllAndDrop(server, events);
                if (rig.includes(Contender.CLIENT)) {
                    server.call("PUT", "/" + INDEX, "{\"mappings\": " + mappings + "}");
                    client.add(new Drain(events, bareClient(server, bulks), null));
                    requireAllAndDrop(server, events);
                }
            }
        }
        report.figure("To OpenSearch", " events/s", Drain::rate, new Results<>(Contender.RELAY, relay), Target.NONE)
                .against(new Results<>(Contender.CLIENT, client), Target.atLeast(0.8));
    }

    private List<byte[]> recordBulks(SearchServer server, int events) {
        List<byte[]> bulks = new CopyOnWriteArrayList<>();
        try (SearchProxy proxy = new SearchProxy(server)) {
            proxy.onBulk(bulk -> {
                bulks.add(bulk.body().getBytes(UTF_8));
                return proxy.forward(bulk);
            });
            relay(proxy.sinkSettings(), events);
        }
        return bulks;
    }

    private Drain relay(String sinkSettings, int events) {
        try (Outbox outbox = rig.newOutbox();
                MirrorPipeline pipeline = new MirrorPipeline(
                        rig.servers,
                        "{type: log, url: \"%s\", table: outbox, key: [aggregateid]}".formatted(outbox.database.url()),
                        "{%s, index: %s}".formatted(sinkSettings, INDEX))) {
            pipeline.setUpQuickly();
            outbox.load(events, 100);
            pipeline.staging.await("count(*) = " + events + " from outbox", Duration.ofMillis(200));
            return pipeline.drain(rig, "outbox");
        }
    }

    private static Duration bareClient(SearchServer server, List<byte[]> bulks) {
        HttpClient client =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
        HttpRequest.Builder request = HttpRequest.newBuilder(
                        URI.create(server.address() + "/" + INDEX + "/_bulk?filter_path=errors"))
                .header("Content-Type", "application/json");
        long start = System.nanoTime();
        for (byte[] bulk : bulks) {
            request.POST(HttpRequest.BodyPublishers.ofByteArray(bulk));
            Unchecked.get(() -> client.send(request.build(), HttpResponse.BodyHandlers.discarding()));
        }
        return Duration.ofNanos(System.nanoTime() - start);
    }

    private static void requireAllAndDrop(SearchServer server, int events) {
        server.call("POST", "/" + INDEX + "/_refresh", "");
        long count =
                server.call("GET", "/" + INDEX + "/_count", "").path("count").asLong();
        if (count != events) {
            throw new IllegalStateException("The index has %,d of %,d events.".formatted(count, events));
        }
        server.call("DELETE", "/" + INDEX, "");
    }
}
