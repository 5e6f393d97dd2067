package dev.relay.faults.upgrade;

import com.mongodb.client.MongoClient;
import dev.relay.faults.Launcher;
import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.MariaDb;
import dev.relay.sandbox.Mongo;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.Rows;
import dev.relay.sandbox.Scratch;
import dev.relay.sandbox.TcpProxy;
import dev.relay.sandbox.Unchecked;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The servers, which last until the JVM exits, and the one relay.yaml that both builds run on. */
final class Site {
    /** The release writes to a pipeline's sinks in this order, so the one whose link can be cut comes last. */
    private static final String CONFIGURATION = """
            staging: ${STAGING}
            pipelines:
              events:
                source: {type: log, url: "${PRIMARY}", table: events, key: [id]}
                sinks:
                  - {type: kafka, brokers: "${BROKERS}", topic: events}
                  - {type: mongodb, url: "${MONGO_SINK}", database: sink}
              history:
                source: {type: log, url: "${PRIMARY}", table: history, key: [id]}
                sinks:
                  - {type: kafka, brokers: "${BROKERS}", topic: history}
              stock:
                source: {type: tables, url: "${PRIMARY}", include: [stock]}
                sinks:
                  - {type: kafka, brokers: "${BROKERS}", topic: stock}
                  - {type: file, format: mongo, database: script, path: "${SCRIPTS}/stock.js"}
                  - {type: mongodb, url: "${MONGO_SINK}", database: sink}
              docs:
                source: {type: mongodb, url: "${MONGO}", include: [app.docs]}
                sinks:
                  - {type: kafka, brokers: "${BROKERS}", topic: docs}
                  - {type: file, format: sql, path: "${SCRIPTS}/docs.sql"}
                  - {type: sql, name: postgresql, url: "${WAREHOUSE}"}
                  - {type: sql, name: mysql, url: "${MYSQL_SINK}"}
            """;

    final Postgres postgres;
    final Kafka kafka = Kafka.start(Map.of());
    final Mongo mongo = Mongo.start();
    final MongoClient mongoClient = mongo.client();
    final MariaDb mariaDb = MariaDb.start();
    final String warehouse;
    final Path scripts = Scratch.create("scripts").path();
    private final TcpProxy mongoLink = TcpProxy.to(URI.create(mongo.url()).getPort());
    private final TcpProxy mariaDbLink = TcpProxy.to(mariaDb.port());

    /** The processes that were given these links reach the last sink of each pipeline through them. */
    final List<TcpProxy> links = List.of(mongoLink, mariaDbLink);

    private final String primary;
    private final String staging;
    private final Path file = Scratch.create("configuration").write("relay.yaml", CONFIGURATION);
    private final Map<ChildProcess, String> commands = new LinkedHashMap<>();

    Site(int postgresVersion) {
        postgres = Postgres.start(postgresVersion, Map.of());
        primary = postgres.createDatabase();
        staging = postgres.createDatabase();
        warehouse = postgres.createDatabase();
    }

    void primary(String sql) {
        postgres.execute(primary, sql);
    }

    /** The first value that a query returns in staging. */
    long staged(String query) {
        return Long.parseLong(
                Unchecked.get(() -> Rows.of(postgres, staging, query)).get(0).get(0));
    }

    ChildProcess start(Launcher relay, boolean throughLinks, String... arguments) {
        int mariaDbPort = throughLinks ? mariaDbLink.port() : mariaDb.port();
        Map<String, String> environment = Map.of(
                "RELAY_CONFIG", file.toString(),
                "STAGING", postgres.url(staging),
                "PRIMARY", postgres.url(primary),
                "WAREHOUSE", postgres.url(warehouse),
                "BROKERS", kafka.brokers(),
                "MONGO", mongo.url(),
                "MONGO_SINK", throughLinks ? mongoLink.route(mongo.url()) : mongo.url(),
                "MYSQL_SINK",
                        "mariadb://%s:%s@127.0.0.1:%d".formatted(MariaDb.SUPERUSER, MariaDb.PASSWORD, mariaDbPort),
                "SCRIPTS", scripts.toString());
        ChildProcess process = relay.start(environment, List.of(arguments));
        commands.put(process, "relay " + String.join(" ", arguments));
        return process;
    }

    /** Throws unless the command succeeds. */
    void run(Launcher relay, String... arguments) {
        ChildProcess process = start(relay, false, arguments);
        if (process.awaitExit(Duration.ofMinutes(3)) != 0) {
            throw new IllegalStateException(commands.get(process) + " failed:\n" + process.stdout() + process.log());
        }
    }

    void saveLog(Path log) {
        StringBuilder text = new StringBuilder();
        commands.forEach(
                (process, command) -> text.append("$ " + command + "\n" + process.stdout() + process.log() + "\n"));
        Unchecked.run(() -> {
            Files.createDirectories(log.toAbsolutePath().getParent());
            Files.writeString(log, text);
        });
    }
}
