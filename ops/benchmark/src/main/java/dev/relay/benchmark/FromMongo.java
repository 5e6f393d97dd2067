package dev.relay.benchmark;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.mongodb.client.MongoClient;
import dev.relay.sandbox.Mongo;
import dev.relay.sandbox.Unchecked;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.Document;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/** Staged documents into PostgreSQL tables, and what those tables are worth to an analyst. */
record FromMongo(Rig rig) implements Scenario {
    private static final String QUEUE = "relay.queue_m";
    private static final List<String> TABLES = List.of("orders", "orders__lines");

    /** A statement for each change is slow, and its rate does not grow with their number. */
    private static final int STATEMENTS = 3_000;

    /** The same question, asked of the mirror and of the documents. */
    private record Question(String title, String ofMirror, String ofDocuments) {}

    private static final List<Question> QUESTIONS = List.of(
            new Question(
                    "orders by country",
                    "select customer__country, count(*) from shop.orders group by 1",
                    "select doc -> 'customer' ->> 'country', count(*) from documents group by 1"),
            new Question(
                    "units by product",
                    "select sku, sum(quantity) from shop.orders__lines group by 1",
                    "select line ->> 'sku', sum((line -> 'quantity')::numeric) from documents, jsonb_array_elements(doc -> 'lines') line group by 1"),
            new Question(
                    "large open orders",
                    "select count(*), max(total) from shop.orders where status = 'open' and total > 500",
                    "select count(*), max((doc -> 'total')::numeric) from documents where doc ->> 'status' = 'open' and (doc -> 'total')::numeric > 500"));

    @Override
    public void measure(Report report) {
        int count = rig.events / 5;
        Map<String, List<Drain>> runs = new HashMap<>();
        BiConsumer<String, Drain> note = (name, drain) ->
                runs.computeIfAbsent(name, first -> new ArrayList<>()).add(drain);
        try (Mongo mongo = Mongo.start();
                MongoClient client = mongo.client()) {
            Report.progress("Writing %,d documents".formatted(count));
            client.getDatabase("shop").getCollection("orders").insertMany(orders(count));
            for (int run = 0; run < rig.runs; run++) {
                Report.progress("Run %d, from MongoDB".formatted(run + 1));
                try (Database warehouse = new Database(rig.servers.primary());
                        MirrorPipeline relay = new MirrorPipeline(
                                rig.servers,
                                "{type: mongodb, url: \"%s\", include: [shop.orders]}".formatted(mongo.url()),
                                "{type: sql, url: \"%s\"}".formatted(warehouse.url()))) {
                    relay.run("setup");
                    note.accept("first copy", relay.drain(rig, QUEUE));
                    note.accept("COPY", copy(warehouse, count));
                    ask(warehouse, count, note);
                    stageAgain(relay);
                    note.accept("changes", relay.drain(rig, QUEUE));
                    note.accept("changes to every array", changeArrays(relay, warehouse));
                    note.accept("statements", updateOneByOne(warehouse));
                }
            }
        }
        BiFunction<Contender, String, Results<Drain>> of =
                (contender, name) -> new Results<>(contender, requireNonNull(runs.get(name)));
        report.figure(
                        "MongoDB to SQL, first copy",
                        " documents/s",
                        Drain::rate,
                        of.apply(Contender.RELAY, "first copy"),
                        Target.NONE)
                .against(of.apply(Contender.COPY, "COPY"), Target.atLeast(0.5));
        for (String changes : List.of("changes", "changes to every array")) {
            report.figure(
                            "MongoDB to SQL, " + changes,
                            " documents/s",
                            Drain::rate,
                            of.apply(Contender.RELAY, changes),
                            Target.NONE)
                    .against(of.apply(Contender.STATEMENTS, "statements"), Target.atLeast(10));
        }
        QUESTIONS.forEach(question -> report.figure(
                        "An analyst's query: " + question.title(),
                        " a second",
                        Drain::rate,
                        of.apply(Contender.RELAY, question.ofMirror()),
                        Target.NONE)
                .against(of.apply(Contender.JSONB, question.ofDocuments()), Target.atLeast(3)));
    }

    /** No worker is running, so the backfill must not wait for one. */
    private void stageAgain(MirrorPipeline relay) {
        relay.run("backfill", "m", "--max-backlog", String.valueOf(rig.events));
    }

    /** Spoiling the mirror's rows makes the same work for the sink as changing the source, and is far quicker. */
    private Drain changeArrays(MirrorPipeline relay, Database warehouse) {
        warehouse.execute("update shop.orders__lines set quantity = 0");
        warehouse.execute("vacuum full shop.orders__lines");
        stageAgain(relay);
        Drain drain = relay.drain(rig, QUEUE);
        if (warehouse.holds("exists (select from shop.orders__lines where quantity = 0)")) {
            throw new IllegalStateException("Changes are missing from the mirror.");
        }
        return drain;
    }

    static List<Document> orders(int count) {
        Random random = new Random(1);
        return IntStream.range(0, count)
                .mapToObj(number -> new Document("_id", "order-" + number)
                        .append("status", List.of("open", "paid", "sent").get(random.nextInt(3)))
                        .append("total", random.nextInt(100_000) / 100.0)
                        .append(
                                "customer",
                                new Document("id", random.nextInt(50_000)).append("country", "c" + random.nextInt(30)))
                        .append("note", Long.toHexString(random.nextLong()).repeat(6))
                        .append(
                                "lines",
                                Stream.generate(() -> new Document("sku", "sku-" + random.nextInt(500))
                                                .append("quantity", 1 + random.nextInt(5)))
                                        .limit(2)
                                        .toList()))
                .toList();
    }

    /** The mirror's own rows, from memory, into tables with the same columns and indexes. */
    private Drain copy(Database warehouse, int count) {
        if (!warehouse
                .value("select (select count(*) from shop.orders) || ' ' || (select count(*) from shop.orders__lines)")
                .equals(count + " " + 2 * count)) {
            throw new IllegalStateException("Documents are missing from the mirror.");
        }
        return Unchecked.get(() -> {
            try (Connection connection = warehouse.connect()) {
                CopyManager copy = connection.unwrap(PGConnection.class).getCopyAPI();
                Duration elapsed = Duration.ZERO;
                for (String table : TABLES) {
                    ByteArrayOutputStream rows = new ByteArrayOutputStream();
                    copy.copyOut("copy shop." + table + " to stdout", rows);
                    warehouse.execute("create table %1$s (like shop.%1$s including all)".formatted(table));
                    rig.servers.checkpoint();
                    Instant began = Instant.now();
                    copy.copyIn("copy " + table + " from stdin", new ByteArrayInputStream(rows.toByteArray()));
                    elapsed = elapsed.plus(Duration.between(began, Instant.now()));
                }
                return new Drain(count, elapsed, null);
            }
        });
    }

    private static Drain updateOneByOne(Database warehouse) {
        return Unchecked.get(() -> {
            try (Connection connection = warehouse.connect();
                    PreparedStatement update =
                            connection.prepareStatement("update orders set status = 'paid' where _id = ?")) {
                Instant began = Instant.now();
                for (int number = 0; number < STATEMENTS; number++) {
                    update.setString(1, "order-" + number);
                    if (update.executeUpdate() != 1) {
                        throw new IllegalStateException("The mirror has no order-" + number + ".");
                    }
                }
                return new Drain(STATEMENTS, Duration.between(began, Instant.now()), null);
            }
        });
    }

    /** Compares each question's two answers, and times them. */
    private static void ask(Database warehouse, int count, BiConsumer<String, Drain> note) {
        warehouse.execute("create table documents (doc jsonb)");
        String lines = orders(count).stream().map(Document::toJson).collect(joining("\n"));
        Unchecked.run(() -> {
            try (Connection connection = warehouse.connect()) {
                connection
                        .unwrap(PGConnection.class)
                        .getCopyAPI()
                        .copyIn("copy documents from stdin", new StringReader(lines));
            }
        });
        warehouse.execute("vacuum analyze");
        Function<String, String> answer = query -> warehouse.value(
                "select string_agg(a || ' ' || b::float8, ',' order by a) from (" + query + ") q (a, b)");
        for (Question question : QUESTIONS) {
            if (!answer.apply(question.ofMirror()).equals(answer.apply(question.ofDocuments()))) {
                throw new IllegalStateException("The mirror and the documents disagree on " + question.title() + ".");
            }
            for (String query : List.of(question.ofMirror(), question.ofDocuments())) {
                note.accept(query, new Drain(1, Unchecked.get(() -> time(warehouse, query)), null));
            }
        }
    }

    /** On a session that has run it once, so that neither connecting nor loading the catalog counts. */
    private static Duration time(Database warehouse, String query) throws SQLException {
        try (Connection connection = warehouse.connect();
                Statement statement = connection.createStatement()) {
            statement.execute(query);
            Instant began = Instant.now();
            statement.execute(query);
            return Duration.between(began, Instant.now());
        }
    }
}
