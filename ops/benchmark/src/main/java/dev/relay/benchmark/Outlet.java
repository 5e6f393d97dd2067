package dev.relay.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.mongodb.client.MongoClient;
import dev.relay.sandbox.MariaDb;
import dev.relay.sandbox.Scratch;
import dev.relay.sandbox.SearchServer;
import dev.relay.sandbox.TopicReader;
import dev.relay.sandbox.Unchecked;
import dev.relay.sandbox.WebServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The sink of a survey's case: its YAML keys, a way to read all that it holds as text, and one to remove it. */
record Outlet(String keys, Consumer<Consumer<String>> contents, Runnable remove) {
    /** Reads a PostgreSQL source's table in an SQL sink. */
    static final String ROWS = "select body from public.t0";

    /** Reads a MongoDB source's orders in an SQL sink. An order counts only with both of its lines. */
    static String orders(String schema) {
        return """
                select mark from %1$s.orders
                where _id in (select _id from %1$s.orders__lines group by _id having count(*) = 2)
                """.formatted(schema);
    }

    Outlet with(String moreKeys) {
        return new Outlet(keys + ", " + moreKeys, contents, remove);
    }

    static Outlet kafka(Rig rig) {
        Topic topic = new Topic(rig.servers.kafka());
        return new Outlet(
                "type: kafka, brokers: \"%s\", topic: %s"
                        .formatted(rig.servers.kafka().brokers(), topic.name()),
                each -> {
                    try (TopicReader reader = topic.tail()) {
                        reader.readToEnd(record -> each.accept(new String(record.value(), UTF_8)));
                    }
                },
                topic::close);
    }

    static Outlet mongodb(Rig rig, String database) {
        MongoClient client = rig.mongo().client();
        return new Outlet(
                "type: mongodb, url: \"%s\", database: %s".formatted(rig.mongo().url(), database),
                each -> client.getDatabase(database)
                        .getCollection("t0")
                        .find()
                        .forEach(row -> each.accept(row.toJson())),
                () -> {
                    client.getDatabase(database).drop();
                    client.close();
                });
    }

    static Outlet file(String format) {
        Scratch directory = Scratch.create("script");
        Path script = directory.path().resolve("script");
        return new Outlet(
                "type: file, path: \"%s\", %s".formatted(script, format),
                each -> Unchecked.run(() -> {
                    try (Stream<String> lines = Files.lines(script)) {
                        lines.forEach(each);
                    }
                }),
                directory::close);
    }

    /** The receiver answers at once. */
    static Outlet http() {
        Queue<String> bodies = new ConcurrentLinkedQueue<>();
        WebServer receiver = WebServer.start(exchange -> {
            bodies.add(new String(exchange.getRequestBody().readAllBytes(), UTF_8));
            exchange.sendResponseHeaders(204, -1);
        });
        return new Outlet("type: http, url: \"%s\"".formatted(receiver.url()), bodies::forEach, receiver::close);
    }

    static Outlet opensearch(Rig rig, String index) {
        SearchServer server = rig.openSearch();
        return new Outlet(
                server.sinkSettings() + ", index: " + index,
                each -> server.documents(index).values().forEach(row -> each.accept(row.toString())),
                () -> server.call("DELETE", "/" + index + "*", ""));
    }

    static Outlet postgresql(Rig rig, String query) {
        Database warehouse = new Database(rig.servers.primary());
        return sql(warehouse.url(), warehouse::connect, query, warehouse::close);
    }

    static Outlet mariadb(String query) {
        MariaDb server = MariaDb.start();
        String url = "mariadb://%s:%s@127.0.0.1:%d".formatted(MariaDb.SUPERUSER, MariaDb.PASSWORD, server.port());
        return sql(url, server::connect, query, server::close);
    }

    private static Outlet sql(String url, Callable<Connection> connect, String query, Runnable remove) {
        return new Outlet(
                "type: sql, url: \"%s\"".formatted(url),
                each -> Unchecked.run(() -> {
                    try (Connection connection = connect.call();
                            Statement statement = connection.createStatement();
                            ResultSet rows = statement.executeQuery(query)) {
                        while (rows.next()) {
                            each.accept(rows.getString(1));
                        }
                    }
                }),
                remove);
    }
}
