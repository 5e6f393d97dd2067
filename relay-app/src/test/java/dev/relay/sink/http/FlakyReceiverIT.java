package dev.relay.sink.http;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import dev.relay.sandbox.WebServer;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.time.Duration;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A backlog of many batches goes to a receiver that fails often, so that parts of most batches are postponed. */
@Tag("long")
class FlakyReceiverIT {
    private static final int EVENTS = 150_000;
    private static final ObjectMapper JSON = new ObjectMapper();

    private final Random random = new Random(1);
    private final Map<Integer, Long> sequences = new HashMap<>();
    private final BitSet missing = new BitSet();

    @Test
    void aReceiverThatIgnoresLateRequestsGetsEveryEvent() throws IOException {
        try (WebServer receiver = WebServer.start(this::receive);
                Rig rig = new Rig()) {
            rig.primary.execute(
                    "create table owners as select n id, repeat('x', 300) name from generate_series(0, 9999) n; create index on owners (id)");
            rig.withLog("""
                    p:
                      source: {type: log, url: "$PRIMARY", table: log, key: [k]}
                      enrich: {owner: {query: table owners, match: {k: id}}}
                      sinks:
                        - {type: kafka, brokers: "$BROKERS", topic: $TOPIC}
                        - {type: http, url: "%s", batch: 200}
                    """.formatted(receiver.url()));
            missing.set(1, EVENTS + 1);
            rig.primary.execute(
                    "insert into log (k) select n / 20 + n % 500 from generate_series(1, " + EVENTS + ") n");

            assertThat(rig.start("run", "--workers", "3", "--until-empty").awaitExit(Duration.ofMinutes(3)))
                    .isZero();
            assertThat(missing.stream().limit(20))
                    .as("of %d", missing.cardinality())
                    .isEmpty();
        }
    }

    private void receive(HttpExchange exchange) throws IOException {
        JsonNode events = JSON.readTree(exchange.getRequestBody());
        long sequence = Long.parseLong(exchange.getRequestHeaders().getFirst("relay-sequence"));
        boolean fails = random.nextInt(3) == 0;
        if (!fails) {
            accept(events, sequence);
        }
        exchange.sendResponseHeaders(fails ? 503 : 204, -1);
    }

    private synchronized void accept(JsonNode events, long sequence) {
        for (JsonNode event : events) {
            if (sequences.merge(event.get("k").asInt(), sequence, Math::max) == sequence) {
                missing.clear(event.get("id").asInt());
            }
        }
    }
}
