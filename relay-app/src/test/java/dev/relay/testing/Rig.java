package dev.relay.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.cli.Main;
import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.QuickStart;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.sandbox.Scratch;
import dev.relay.sandbox.TopicReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.awaitility.core.ThrowingRunnable;
import picocli.CommandLine;

/**
 * A primary and a staging database, a broker, and a relay.yaml that ties them together. In the text given to
 * {@link #configure}, {@code $PRIMARY}, {@code $BROKERS} and {@code $TOPIC} stand for this rig's own, and
 * {@code $MONGO} for the shared MongoDB's address. The topic's name also serves as a database's.
 */
public final class Rig implements AutoCloseable {
    public static final Duration PATIENCE = Duration.ofSeconds(45);

    /** The table that {@link #withLog} makes, as the pipeline {@code p} reads it. */
    public static final String LOG_PIPELINE = """
            p:
              source: {type: log, url: "$PRIMARY", table: log, key: [k]}
              sinks:
                - {type: kafka, brokers: "$BROKERS", topic: $TOPIC}
            """;

    private static final Scratch FILES = Scratch.create("files");
    private static final QuickStart QUICK_START = new QuickStart();
    private static final AtomicInteger STARTS = new AtomicInteger();

    public final Db primary;
    public final Db staging;
    public final Kafka kafka;
    public final String topic = "t" + UUID.randomUUID();
    public final Path file;
    private final List<RelayProcess> processes = new ArrayList<>();

    /** On the shared servers, with both databases in one cluster of PostgreSQL 18. */
    public Rig() {
        this(18);
    }

    public Rig(int version) {
        this(SharedServers.postgres(version), SharedServers.postgres(version), SharedServers.kafka());
    }

    public Rig(Postgres primaryServer, Postgres stagingServer, Kafka kafka) {
        this.primary = Db.on(primaryServer);
        this.staging = Db.on(stagingServer);
        this.kafka = kafka;
        try {
            this.file = Files.createTempFile("relay", ".yaml");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Makes {@code log (id, k, note)} and sets up the given pipelines. */
    public Rig withLog(String pipelines) {
        primary.execute("create table log (id bigserial primary key, k int, note text)");
        return setUp(pipelines);
    }

    public Rig setUp(String pipelines) {
        configure(pipelines).relay("setup").orThrow();
        return this;
    }

    /** Writes the file, given what stands under {@code pipelines:}. */
    public Rig configure(String pipelines) {
        return configure(staging.url(), pipelines);
    }

    public Rig configure(String stagingUrl, String pipelines) {
        String filled = pipelines
                .replace("$PRIMARY", primary.url())
                .replace("$BROKERS", kafka.brokers())
                .replace("$TOPIC", topic);
        if (filled.contains("$MONGO")) {
            filled = filled.replace("$MONGO", SharedServers.mongo().url());
        }
        try {
            Files.writeString(file, "staging: " + stagingUrl + "\npipelines:\n" + filled.indent(2));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return this;
    }

    /** Runs a command inside this JVM, which is quick. Logs are not captured, and {@code run} belongs in {@link #start}. */
    public Result relay(String... arguments) {
        return command(withFile(file, arguments));
    }

    /** Like {@link #relay}, without a file. */
    public static Result command(String... arguments) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        CommandLine command =
                Main.commandLine().setOut(new PrintWriter(out, true)).setErr(new PrintWriter(err, true));
        int exitCode = command.execute(arguments);
        return new Result(exitCode, out.toString(), err.toString());
    }

    /** Starts the packaged relay, with the file as it is now: a later {@link #configure} does not reach it. */
    public RelayProcess start(String... arguments) {
        try {
            Path copy = Files.copy(file, FILES.path().resolve(UUID.randomUUID() + ".yaml"));
            return startWith(arguments[0].equals("run") ? copy : file, arguments);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The process is killed when the rig closes. */
    public RelayProcess startWith(Path configuration, String... arguments) {
        // Saving the classes takes seconds, which a run of one test would not win back.
        boolean maySave = STARTS.incrementAndGet() > 5 && List.of(arguments).contains("--until-empty");
        RelayProcess process = QUICK_START.start(
                maySave,
                options -> RelayProcess.start(Map.of("JAVA_OPTS", options), withFile(configuration, arguments)));
        processes.add(process);
        return process;
    }

    /** {@code relay run --until-empty}, packaged. */
    public Result drain() {
        RelayProcess process = start("run", "--until-empty");
        return new Result(process.awaitExit(), process.stdout(), process.log());
    }

    private static String[] withFile(Path file, String... arguments) {
        return Stream.concat(Stream.of(arguments), Stream.of("-c", file.toString()))
                .toArray(String[]::new);
    }

    /** The first pipeline in {@code relay status --json}. */
    public JsonNode status() {
        return Json.parse(relay("status", "--json").stdout()).path("pipelines").path(0);
    }

    public String problems() {
        return status().path("problems").toString();
    }

    public List<Published> published() {
        return published(topic);
    }

    public List<Published> published(String name) {
        return kafka.readAll(name).stream().map(Published::new).toList();
    }

    /** Waits until the topic has at least so many records, and returns them all. */
    public List<Published> awaitPublished(int count) {
        try (TopicReader reader = kafka.tail(topic)) {
            reader.take(count, PATIENCE);
        }
        return published();
    }

    public void awaitBacklog(long events) {
        eventually(() -> assertThat(staging.number("select sum(events) from relay.backlog"))
                .isEqualTo(events));
    }

    /** Waits until so many workers hold all the lanes of each sink between them. */
    public void awaitWorkers(int count) {
        eventually(() -> assertThat(
                        staging.number(
                                "select coalesce(min(owners), -1) from (select case when count(owner) = count(*) then count(distinct owner) else -1 end from relay.lanes group by sink) sinks (owners)"))
                .isEqualTo(count));
    }

    public static void eventually(ThrowingRunnable assertion) {
        await().atMost(PATIENCE)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(100))
                .untilAsserted(assertion);
    }

    /** Frees the slots and workers of shared servers. */
    @Override
    public void close() throws IOException {
        processes.forEach(RelayProcess::close);
        Files.delete(file);
        if (SharedServers.includes(staging.server())) {
            for (String subscription : staging.column(
                    "select subname from pg_subscription s join pg_database d on d.oid = subdbid where datname = current_database()")) {
                staging.execute("alter subscription %1$s disable; alter subscription %1$s set (slot_name = none)"
                        .formatted(subscription));
                staging.execute("drop subscription " + subscription);
            }
        }
        if (SharedServers.includes(primary.server())) {
            String slots = " from pg_replication_slots where database = current_database()";
            eventually(() -> assertThat(primary.number("select count(*)" + slots + " and active"))
                    .isZero());
            primary.execute("select pg_drop_replication_slot(slot_name)" + slots);
        }
    }
}
