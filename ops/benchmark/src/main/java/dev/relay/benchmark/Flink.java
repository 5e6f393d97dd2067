package dev.relay.benchmark;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.Scratch;
import dev.relay.sandbox.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Collectors;

/** Flink SQL with postgres-cdc, in one JVM, keeping the documents of {@link LiveDocuments} in a topic. */
final class Flink implements Publisher {
    private static final Path PROJECT = RelayProcess.repository().resolve("ops/benchmark/flink");

    private static final Map<String, String> TABLES = Map.of(
            "customers", "id int, name string",
            "products", "id int, name string",
            "orders", "id int, customer_id int, status string",
            "lines", "id int, order_id int, product_id int, quantity int");

    /** Each source has a server name of its own, or it waits minutes for another's JMX names. */
    private static final String SOURCE = """
            create table `%1$s` (%2$s, primary key (id) not enforced) with (
                'connector' = 'postgres-cdc', 'hostname' = '127.0.0.1', 'port' = '%3$d', 'username' = '%4$s', 'password' = '%5$s',
                'database-name' = '%6$s', 'schema-name' = 'public', 'table-name' = '%1$s', 'slot.name' = 'flink_%1$s',
                'decoding.plugin.name' = 'pgoutput', 'debezium.publication.name' = 'flink_%1$s',
                'debezium.database.server.name' = 'flink_%1$s',
                'debezium.max.batch.size' = '16384', 'debezium.max.queue.size' = '65536', 'debezium.poll.interval.ms' = '10');
            """;

    private static final String JOB = """
            create table documents (
                id int, customer_id int, status string, customer row<id int, name string>,
                `lines` array<row<id int, order_id int, product_id int, quantity int, product row<id int, name string>>>,
                primary key (id) not enforced) with (
                'connector' = 'upsert-kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s', 'key.format' = 'json',
                'value.format' = 'json', 'properties.batch.size' = '262144', 'properties.linger.ms' = '5');
            insert into documents
            select o.id, o.customer_id, o.status, (c.id, c.name), l.items
            from orders o join customers c on c.id = o.customer_id
            join (select order_id, array_agg((l.id, order_id, product_id, quantity, (p.id, p.name))) as items
                  from `lines` l join products p on p.id = product_id group by order_id) l on l.order_id = o.id
            """;

    private final Scratch directory = Scratch.create("flink");
    private final Path script;
    private final String classPath;

    /** Flink must be told a changed row's old values, so its tables need a full replica identity. */
    Flink(Database source, String brokers, Topic topic) {
        TABLES.keySet()
                .forEach(table -> source.execute(
                        "alter table %1$s replica identity full; create publication flink_%1$s for table %1$s"
                                .formatted(table)));
        String sources = TABLES.entrySet().stream()
                .map(table -> SOURCE.formatted(
                        table.getKey(),
                        table.getValue(),
                        source.port(),
                        Postgres.SUPERUSER,
                        Postgres.PASSWORD,
                        source.name()))
                .collect(Collectors.joining());
        script = directory.write("job.sql", sources + JOB.formatted(topic.name(), brokers));
        Path written = directory.path().resolve("classpath");
        ChildProcess maven = new ChildProcess(new ProcessBuilder(
                "mvn",
                "-B",
                "-q",
                "-f",
                PROJECT.toString(),
                "dependency:build-classpath",
                "-Dmdep.outputFile=" + written));
        if (maven.awaitExit(Duration.ofMinutes(10)) != 0) {
            throw new IllegalStateException("Maven could not fetch Flink:\n" + maven.stdout());
        }
        classPath = Unchecked.get(() -> Files.readString(written)).strip();
    }

    /** It keeps its state on the heap and takes no checkpoint, which is its fastest. Mini-batches merge a burst, as Relay does. */
    @Override
    public ChildProcess start() {
        return new ChildProcess(new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx3g",
                "-XX:+UseParallelGC",
                "-XX:-UsePerfData",
                "--add-opens=java.base/java.util=ALL-UNNAMED",
                "-Djava.io.tmpdir=" + directory.path(),
                "-cp",
                classPath,
                PROJECT.resolve("FlinkJob.java").toString(),
                script.toString(),
                "parallelism.default=1",
                "rest.bind-address=127.0.0.1",
                "pipeline.object-reuse=true",
                "table.exec.mini-batch.enabled=true",
                "table.exec.mini-batch.allow-latency=50ms",
                "table.exec.mini-batch.size=5000",
                "table.exec.sink.upsert-materialize=NONE"));
    }

    @Override
    public void close() {
        directory.close();
    }
}
