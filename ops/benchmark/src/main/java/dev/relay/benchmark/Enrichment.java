package dev.relay.benchmark;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.benchmark.Backlog.Trial;
import dev.relay.sandbox.Unchecked;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;

/** Draining staging while each event gets its purchase and that purchase's three lines from the primary. */
final class Enrichment implements Scenario {
    private static final ObjectMapper JSON = new ObjectMapper();

    private static final String TABLES = """
            create table purchases (id text primary key, customer text, total numeric(10, 2), placed_at timestamptz);
            create table lines (purchase_id text, position int, sku text, quantity int, primary key (purchase_id, position));
            insert into purchases select n, md5(n::text), n / 100.0, now() from generate_series(0, %d - 1) n;
            insert into lines select id, position, left(md5(id || position), 12), position
              from purchases, generate_series(1, 3) position;
            """.formatted(Outbox.KEYS);

    private static final String ENRICH = """
            enrich:
              purchase:
                query: select id, customer, total, placed_at from purchases
                match: {aggregateid: id}
              lines:
                query: select purchase_id, position, sku, quantity from lines
                match: {aggregateid: purchase_id}
                many: true
                order_by: [position]
            """;

    private final Rig rig;
    private final Supplier<Results<Drain>> relay;
    private final Supplier<Results<Drain>> loop;

    Enrichment(Rig rig) {
        this.rig = rig;
        // Enriched events are slower to deliver and to check, so half the usual backlog makes a run long enough.
        Backlog backlog = rig.backlog(rig.events / 2, 10);
        relay = backlog.enter(Contender.RELAY, "enriching", this::relay);
        loop = backlog.enter(Contender.LOOP, "enriching", this::loop);
    }

    @Override
    public void measure(Report report) {
        String work = "One to-one and one to-many enrichment";
        report.figure(work, " events/s", Drain::rate, relay.get(), Target.NONE).against(loop.get(), Target.atLeast(45));
        report.costs(work, relay.get(), new Results<>(Contender.DEBEZIUM, List.of()));
    }

    private Trial relay(Outbox outbox) {
        createTables(outbox);
        return Trials.relay(
                rig.servers.kafka(),
                prefix -> RelayPipeline.enriching(rig.servers, outbox, prefix, ENRICH),
                Trials.fromStaging(rig, Enrichment::arrivals));
    }

    /** The loop's rate does not grow with its backlog, so it gets a few seconds' worth. */
    private Trial loop(Outbox outbox) {
        createTables(outbox);
        return rows -> {
            Arrivals arrivals = arrivals(rows.count() / 50);
            try (Topic topic = new Topic(rig.servers.kafka())) {
                OneAtATime.drain(rig.servers, outbox, topic, arrivals.expected());
                arrivals.readAll(topic);
            }
            return new Drain(arrivals.expected(), Duration.between(arrivals.first(), arrivals.last()), null);
        };
    }

    private static void createTables(Outbox outbox) {
        if ("t".equals(outbox.database.value("select to_regclass('purchases') is null"))) {
            outbox.database.execute(TABLES);
            outbox.database.execute("vacuum analyze purchases, lines");
        }
    }

    private static Arrivals arrivals(int expected) {
        return new Arrivals(expected, (number, value) -> {
            JsonNode event = Unchecked.get(() -> JSON.readTree(value));
            int key = number % Outbox.KEYS;
            return event.at("/payload/n").asInt(-1) == number
                    && event.at("/purchase/id").asInt(-1) == key
                    && event.path("lines").size() == 3
                    && event.at("/lines/2/purchase_id").asInt(-1) == key
                    && event.at("/lines/2/position").asInt() == 3;
        });
    }
}
