package dev.relay.faults;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import com.mongodb.ReadConcern;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.Filters;
import dev.relay.sandbox.Mongo;
import dev.relay.sandbox.MongoReplicaSet;
import dev.relay.sandbox.Rows;
import dev.relay.sandbox.TcpProxy;
import dev.relay.sandbox.Unchecked;
import java.net.URI;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.bson.Document;

/** The stock's way on into MongoDB, and from there into SQL. Both must end equal to the primary. */
final class Mirrors {
    private static final String PIPELINE = """
            documents:
              source: {type: mongodb, url: "%s", include: [shop.stock]}
              sinks:
                - {type: sql, url: "%s"}
            """;

    private static final String FEED = """
            shop:
              source: {type: tables, url: "%s", include: [stock]}
              sinks:
            """;

    private static final String WAREHOUSE = "warehouse";

    /** A replica set's clients find its members by themselves, so there it has no proxy. */
    final Link link;

    private final Cluster cluster;
    private final Mongo mongo;
    private final MongoClient client;
    private final String mongoUrl;
    private final PostgresService warehouse;
    private final String warehouseUrl;
    private final Tally inMongo = new Tally();
    private final Tally inSql = new Tally();
    private final List<CompletableFuture<Void>> readers = new ArrayList<>();
    private volatile boolean checking;

    /**
     * The warehouse is on the primary's server, so that its crashes and its link's faults are the SQL sink's too. Where
     * a failover would take back what that sink has committed, it has a server of its own.
     */
    Mirrors(Cluster cluster) {
        this.cluster = cluster;
        if (cluster.topology.replicated()) {
            mongo = new MongoReplicaSet();
            link = new Link(List.of());
            mongoUrl = mongo.url();
            warehouse = new PostgresService(cluster.topology.postgresVersion(), false);
            warehouseUrl = warehouse.server().url(WAREHOUSE);
        } else {
            mongo = Mongo.start();
            TcpProxy proxy = TcpProxy.to(URI.create(mongo.url()).getPort());
            link = new Link(List.of(proxy));
            mongoUrl = proxy.route(mongo.url());
            warehouse = cluster.primary;
            warehouseUrl = cluster.primaryLink.url(WAREHOUSE);
        }
        client = mongo.client();
        warehouse.execute("create database " + WAREHOUSE);
    }

    MongoReplicaSet replicaSet() {
        return (MongoReplicaSet) mongo;
    }

    /**
     * Follows the stock's Kafka sink in the file. A replica set is fed by a pipeline of its own, so that the time of a
     * switchover is not that of three emulated servers.
     */
    String configuration() {
        String ownPipeline = cluster.topology.replicated()
                ? FEED.formatted(cluster.stockLink.url(Cluster.DATABASE)).indent(2)
                : "";
        return ownPipeline
                + "- {type: mongodb, url: \"%s\", database: shop}"
                        .formatted(mongoUrl)
                        .indent(6)
                + PIPELINE.formatted(mongoUrl, warehouseUrl).indent(2);
    }

    /** Counts the probes in both mirrors until the end, as a reader would. None is ever deleted at the source. */
    void startReading() {
        String exists = "select from pg_tables where schemaname = 'shop' and tablename = 'stock'";
        Waiting.until(
                "the warehouse has its table",
                () -> !warehouse.rows(WAREHOUSE, exists).isEmpty());
        awaitWarehouse();
        read(
                inMongo,
                () -> stock().withReadConcern(ReadConcern.MAJORITY)
                        .countDocuments(Filters.lte("_id", Probes.FIRST_KEY)));
        String count = "select count(*) from shop.stock where id::bigint <= " + Probes.FIRST_KEY;
        read(
                inSql,
                () -> Long.valueOf(
                        Rows.of(warehouse.server(), WAREHOUSE, count).get(0).get(0)));
    }

    private void read(Tally tally, Callable<Long> probes) {
        readers.add(Waiting.inBackground(() -> {
            long settled = Unchecked.get(probes);
            while (!checking) {
                Waiting.pause(Duration.ofSeconds(1));
                try {
                    long seen = probes.call();
                    if (seen < settled) {
                        tally.add(Finding.EMPTIED, "%d of %d rows at %s".formatted(seen, settled, Instant.now()));
                    }
                } catch (SQLException error) {
                    Writers.requireOutage(error);
                } catch (Exception election) {
                    Run.say("a reader of MongoDB failed: " + election.getMessage());
                }
            }
        }));
    }

    private MongoCollection<Document> stock() {
        return client.getDatabase("shop").getCollection("stock");
    }

    /** MongoDB's stream has no position that an outsider can wait for, so this gives the SQL sink a minute to agree. */
    void awaitWarehouse() {
        Instant deadline = Instant.now().plusSeconds(60);
        Waiting.until(
                "the warehouse has had its time",
                () -> warehouse().equals(documents()) || Instant.now().isAfter(deadline));
    }

    Map<String, Tally> check() {
        checking = true;
        readers.forEach(CompletableFuture::join);
        Map<String, String> source = byId(cluster.primary.rows(
                Cluster.DATABASE, "select id, concat_ws(' ', version, array_to_string(tags, ','), manual) from stock"));
        Checker.compare(source, documents(), inMongo);
        Checker.compare(source, warehouse(), inSql);
        return Map.of("stock in MongoDB", inMongo, "stock in SQL, from MongoDB", inSql);
    }

    private Map<String, String> documents() {
        return stock().find().into(new ArrayList<>()).stream()
                .collect(toMap(
                        document -> String.valueOf(document.get("_id")),
                        document -> document.get("version") + " "
                                + document.getList("tags", Integer.class).stream()
                                        .map(String::valueOf)
                                        .collect(joining(","))
                                + " " + document.get("manual")));
    }

    private Map<String, String> warehouse() {
        return byId(warehouse.rows(WAREHOUSE, """
                select id, concat_ws(' ', version, (select string_agg(value::text, ',' order by _pos1) from shop.stock__tags t where t._id = s._id), manual)
                from shop.stock s
                """));
    }

    private static Map<String, String> byId(List<List<String>> rows) {
        return rows.stream().collect(toMap(row -> row.get(0), row -> row.get(1)));
    }
}
