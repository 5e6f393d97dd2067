package dev.relay.benchmark;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.TopicReader;
import dev.relay.sandbox.Unchecked;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Orders with their customer, and three lines with their products, kept current in Kafka. There is an order for every five events. */
final class LiveDocuments implements Scenario {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final int SINGLE_CHANGES = 100;
    private static final Duration QUIET = Duration.ofSeconds(2);
    private static final Duration STALLED = Duration.ofSeconds(90);

    private static final String SHOP = """
            create table customers (id int primary key, name text);
            create table products (id int primary key, name text);
            create table orders (id int primary key, customer_id int, status text);
            create table lines (id int primary key, order_id int, product_id int, quantity int);
            insert into customers select n, 'Customer ' || md5(n::text) from generate_series(0, %1$d / 10) n;
            insert into products select n, 'Product ' || md5(n::text) from generate_series(0, 999) n;
            insert into orders select n, n %% (%1$d / 10), 'open' from generate_series(0, %1$d - 1) n;
            insert into lines select n, n / 3, n %% 1000, 1 from generate_series(0, 3 * %1$d - 1) n;
            create index on lines (order_id);
            analyze
            """;

    private static final String SOURCE = """
            {type: documents, url: "%s", table: orders, embed: {customer: {table: customers, match: {customer_id: id}}, \
            lines: {table: lines, match: {id: order_id}, many: true, embed: {product: {table: products, match: {product_id: id}}}}}}""";

    private static final String EXPECTED = """
            select o.id, to_jsonb(o) || jsonb_build_object('customer', to_jsonb(c), 'lines', (
                select jsonb_agg(to_jsonb(l) || jsonb_build_object('product', to_jsonb(p)) order by l.id)
                from lines l join products p on p.id = product_id where order_id = o.id))
            from orders o join customers c on c.id = customer_id
            """;

    private static final String ROWS =
            "select count(*) from (select from customers union all select from products union all select from orders union all select from lines) all_rows";

    private record Run(
            double loadRate, double changeRate, double latencyMillis, double rssMegabytes, double linkBytes) {}

    private final Rig rig;
    private final int orders;

    LiveDocuments(Rig rig) {
        this.rig = rig;
        this.orders = rig.events / 5;
    }

    @Override
    public void measure(Report report) {
        Results<Run> flink = runs(Contender.FLINK);
        Results<Run> relay = runs(Contender.RELAY);
        report.figure("Documents, first load", " documents/s", Run::loadRate, relay, Target.NONE)
                .against(flink, Target.atLeast(2));
        report.figure("Documents, changed children", " changes/s", Run::changeRate, relay, Target.NONE)
                .against(flink, Target.atLeast(2));
        report.figure(
                        "Documents, a child's commit to the broker, p50",
                        " ms",
                        Run::latencyMillis,
                        relay,
                        Target.atMost(50))
                .against(flink, Target.NONE);
        report.figure("Documents, peak RSS", " MB", Run::rssMegabytes, relay, Target.atMost(256))
                .against(flink, Target.NONE);
        report.figure("Documents, staging's disk for links", " bytes a row", Run::linkBytes, relay, Target.NONE);
    }

    private Results<Run> runs(Contender contender) {
        return new Results<>(
                contender,
                IntStream.range(0, rig.includes(contender) ? rig.runs : 0)
                        .mapToObj(run -> run(contender))
                        .toList());
    }

    private Run run(Contender contender) {
        Report.progress(contender.title() + ": documents");
        String brokers = rig.servers.kafka().brokers();
        try (Database shop = new Database(rig.servers.primary());
                Topic topic = new Topic(rig.servers.kafka(), "orders")) {
            shop.execute(SHOP.formatted(orders));
            shop.execute("vacuum freeze");
            String sink = "{type: kafka, brokers: \"%s\", topic: %s}".formatted(brokers, topic.name());
            Run run;
            try (Publisher publisher = contender == Contender.FLINK
                    ? new Flink(shop, brokers, topic)
                    : new MirrorPipeline(rig.servers, SOURCE.formatted(shop.url()), sink)) {
                rig.servers.checkpoint();
                run = time(shop, topic, publisher);
            }
            shop.awaitIdleSlots();
            return run;
        }
    }

    /** The clock of the first load starts with the contender's first replication connection, so neither's start-up counts. */
    private Run time(Database shop, Topic topic, Publisher publisher) {
        if (publisher instanceof MirrorPipeline relay) {
            relay.setUpQuickly();
        }
        ChildProcess process = publisher.start();
        while (!shop.holds(
                "exists (select from pg_stat_activity where datname = current_database() and backend_type = 'walsender')")) {
            process.requireAlive();
            Unchecked.run(() -> Thread.sleep(10));
        }
        long began = System.currentTimeMillis();
        try (Arrived arrived = new Arrived(shop, topic, process)) {
            double loadRate = orders * 1e3 / (arrived.awaitAll() - began);
            double linkBytes = publisher instanceof MirrorPipeline relay
                    ? Double.parseDouble(relay.staging.value("select pg_total_relation_size('relay.links')"))
                            / Double.parseDouble(shop.value(ROWS))
                    : 0;
            double changeRate = changeRate(shop, arrived, process);
            double latency = latency(shop, arrived);
            Run run = new Run(loadRate, changeRate, latency, Usage.peakRssBytes(process) / 1e6, linkBytes);
            rig.stop(process);
            return run;
        }
    }

    /** One line of each order changes, ten to a transaction, while the contender is frozen. */
    private double changeRate(Database shop, Arrived arrived, ChildProcess process) {
        process.freeze();
        shop.execute("""
                do $$ begin
                    for line in 0 .. 3 * %d - 1 by 30 loop
                        set local synchronous_commit = off;
                        update lines set quantity = 2 where id between line and line + 29 and id %% 3 = 0;
                        commit;
                    end loop;
                end $$""".formatted(orders));
        long began = System.currentTimeMillis();
        process.thaw();
        return orders * 1e3 / (arrived.awaitAll() - began);
    }

    private static double latency(Database shop, Arrived arrived) {
        Map<Integer, Long> committed = new HashMap<>();
        for (int order = 0; order < SINGLE_CHANGES; order++) {
            shop.execute("update lines set quantity = 3 where id = " + 3 * order);
            committed.put(order, System.currentTimeMillis());
            Unchecked.run(() -> Thread.sleep(97));
        }
        arrived.awaitAll();
        return new Samples(committed.entrySet().stream()
                        .map(order -> (double) (requireNonNull(arrived.last.get(order.getKey()))
                                        .timestamp()
                                - order.getValue()))
                        .toList())
                .median();
    }

    /** Each key's last record. The topic is read only once it has stopped growing, so that reading costs the contender nothing. */
    private static final class Arrived implements AutoCloseable {
        final Map<Integer, ConsumerRecord<byte[], byte[]>> last = new HashMap<>();

        private final Database shop;
        private final Topic topic;
        private final TopicReader reader;
        private final ChildProcess process;

        private long length;

        Arrived(Database shop, Topic topic, ChildProcess process) {
            this.shop = shop;
            this.topic = topic;
            this.reader = topic.tail();
            this.process = process;
        }

        /** Returns the broker's time of the last record, once every document equals SQL. */
        long awaitAll() {
            long grew = System.nanoTime();
            Optional<String> difference = Optional.of("The topic is empty.");
            while (System.nanoTime() - grew < STALLED.toNanos()) {
                process.requireAlive();
                Unchecked.run(() -> Thread.sleep(QUIET.toMillis()));
                long before = length;
                length = topic.length();
                if (length > before) {
                    grew = System.nanoTime();
                } else if (length > 0) {
                    reader.readToEnd(
                            record -> last.put(parse(record.key()).path("id").asInt(), record));
                    difference = Unchecked.get(this::differenceFromSql);
                    if (difference.isEmpty()) {
                        return last.values().stream()
                                .mapToLong(ConsumerRecord::timestamp)
                                .max()
                                .orElseThrow();
                    }
                }
            }
            throw new IllegalStateException(difference.orElseThrow() + "\n" + process.log());
        }

        private Optional<String> differenceFromSql() throws SQLException {
            try (Connection connection = shop.connect()) {
                for (ResultSet row = connection.createStatement().executeQuery(EXPECTED); row.next(); ) {
                    ConsumerRecord<byte[], byte[]> record = last.get(row.getInt(1));
                    JsonNode found = record == null || record.value() == null ? null : sorted(parse(record.value()));
                    if (!parse(row.getBytes(2)).equals(found)) {
                        return Optional.of("SQL gives " + row.getString(2) + ", but the topic has " + found + ".");
                    }
                }
                return Optional.empty();
            }
        }

        /** Flink's arrays are in no order. */
        private static JsonNode sorted(JsonNode document) {
            if (document.get("lines") instanceof ArrayNode lines) {
                List<JsonNode> all = new ArrayList<>(lines.valueStream().toList());
                all.sort(Comparator.comparing(line -> line.path("id").asInt()));
                lines.removeAll().addAll(all);
            }
            return document;
        }

        private static JsonNode parse(byte[] json) {
            return Unchecked.get(() -> JSON.readTree(json));
        }

        @Override
        public void close() {
            reader.close();
        }
    }
}
