package dev.relay.benchmark;

import static java.util.stream.Collectors.joining;

import dev.relay.sandbox.Apicurio;
import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Jvm;
import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.Ports;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.Scratch;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A standalone Kafka Connect worker with any number of Debezium's connectors. Settings are lines of properties. */
final class ConnectWorker implements Publisher {
    static final String JSON_WITH_SCHEMAS = """
            key.converter=org.apache.kafka.connect.json.JsonConverter
            value.converter=org.apache.kafka.connect.json.JsonConverter
            """;

    static final String JSON = JSON_WITH_SCHEMAS + """
            key.converter.schemas.enable=false
            value.converter.schemas.enable=false
            """;

    /** For a test, in which the time to start counts for more than the top speed. */
    static final List<String> LIGHT_JVM = List.of("-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1");

    private final Scratch directory = Scratch.create("debezium");
    private final List<String> connectors = new ArrayList<>();
    private String settings;

    ConnectWorker(Kafka kafka, String settings) {
        this.settings = """
                bootstrap.servers=%s
                listeners=http://127.0.0.1:%d
                offset.storage.file.filename=%s/offsets
                plugin.discovery=service_load
                %s""".formatted(kafka.brokers(), Ports.free(), directory.path(), settings);
    }

    /** Apicurio's converter, in Confluent's framing. It has no manifest, so the worker must scan for it. */
    static String avro(Apicurio registry) {
        String converter = """
                %1$s.converter=io.apicurio.registry.utils.converter.AvroConverter
                %1$s.converter.apicurio.registry.url=http://127.0.0.1:%2$d/apis/registry/v2
                %1$s.converter.apicurio.registry.as-confluent=true
                %1$s.converter.apicurio.registry.headers.enabled=false
                %1$s.converter.apicurio.registry.use-id=contentId
                %1$s.converter.apicurio.registry.auto-register=true
                """;
        return converter.formatted("key", registry.port()) + converter.formatted("value", registry.port())
                + "plugin.discovery=hybrid_warn\n";
    }

    /** Adds the PostgreSQL connector, on a slot of this name and the publication {@code peers}. */
    ConnectWorker source(String slot, Database source, String more) {
        return add(
                slot, """
                connector.class=io.debezium.connector.postgresql.PostgresConnector
                database.hostname=127.0.0.1
                database.port=%d
                database.dbname=%s
                database.user=%s
                database.password=%s
                plugin.name=pgoutput
                slot.name=%s
                publication.name=peers
                %s""".formatted(source.port(), source.name(), Postgres.SUPERUSER, Postgres.PASSWORD, slot, more));
    }

    /** Adds the JDBC sink, which makes a table for each topic that matches and keeps it by the records' keys. */
    ConnectWorker jdbcSink(String name, String topics, Database target, String more) {
        // It brings its own release of Debezium's classes, so it cannot be on the class path. Maven unpacks it.
        Path plugins = RelayProcess.repository().resolve("ops/benchmark/target/connect-plugins");
        settings += "\nplugin.path=" + plugins + "\n";
        return add(
                name, """
                connector.class=io.debezium.connector.jdbc.JdbcSinkConnector
                topics.regex=%s
                connection.url=jdbc:postgresql://127.0.0.1:%d/%s
                connection.username=%s
                connection.password=%s
                insert.mode=upsert
                primary.key.mode=record_key
                delete.enabled=true
                schema.evolution=basic
                %s""".formatted(topics, target.port(), target.name(), Postgres.SUPERUSER, Postgres.PASSWORD, more));
    }

    private ConnectWorker add(String name, String properties) {
        connectors.add(directory
                .write(name + ".properties", "name=" + name + "\n" + properties)
                .toString());
        return this;
    }

    @Override
    public ChildProcess start() {
        return start(List.of("-Xms256m", "-Xmx2g"));
    }

    ChildProcess start(List<String> jvm) {
        List<String> options = new ArrayList<>(jvm);
        options.add("-Djava.io.tmpdir=" + directory.path());
        List<String> command = new ArrayList<>(List.of(
                "org.apache.kafka.connect.cli.ConnectStandalone",
                directory.write("worker.properties", settings).toString()));
        command.addAll(connectors);
        return Jvm.start(ConnectWorker.class, "debezium.classpath", options, command);
    }

    /** A worker lives on when its task has died, and only its log tells. */
    static void requireNoDeadTask(ChildProcess worker) {
        String causes = worker.log()
                .lines()
                .dropWhile(line -> !line.contains("Task is being killed"))
                .filter(line -> !line.startsWith("\t"))
                .limit(10)
                .collect(joining("\n"));
        if (!causes.isEmpty()) {
            throw new IllegalStateException(causes);
        }
    }

    @Override
    public void close() {
        directory.close();
    }
}
