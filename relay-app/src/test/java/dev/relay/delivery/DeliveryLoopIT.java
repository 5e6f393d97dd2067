package dev.relay.delivery;

import static dev.relay.testing.Rig.eventually;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.cli.Sinks;
import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.delivery.FaultySink.Fault;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.source.Report;
import dev.relay.source.Source;
import dev.relay.source.log.LogCapture;
import dev.relay.staging.EventSelect;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.Lease;
import dev.relay.staging.LeaseId;
import dev.relay.staging.QueueWatch;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SinkRecord;
import dev.relay.testing.Db;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The delivery loop on a real staging, with sinks in memory that fail, hang and lose acknowledgements. */
class DeliveryLoopIT {
    private static final Report SILENT = new Report() {
        @Override
        public void result(String line) {}

        @Override
        public void suggest(String command, String options) {}

        @Override
        public Progress progress() {
            throw new UnsupportedOperationException();
        }
    };

    @TempDir
    Path directory;

    private final Db primary = Db.on(SharedServers.postgres(18));
    private final Db queue = Db.on(SharedServers.postgres(18));
    private final FaultySink first = new FaultySink();
    private final FaultySink second = new FaultySink();
    private final List<Worker> workers = new ArrayList<>();
    private final List<Heartbeat> heartbeats = new ArrayList<>();
    private Pipeline pipeline;
    private Database staging;
    private Source source;

    private void setUp(int sinks) throws IOException {
        primary.execute("create table log (id serial primary key, k int)");
        Path file = Files.writeString(
                directory.resolve("relay.yaml"),
                """
                staging: %s
                pipelines:
                  p:
                    source: {type: log, url: "%s", table: log, key: [k]}
                    sinks:
                      - {type: kafka, name: first, brokers: "unused:1", topic: t}
                """.formatted(queue.url(), primary.url())
                        + "      - {type: kafka, name: second, brokers: \"unused:1\", topic: u}\n".repeat(sinks - 1));
        Config config = Sinks.configFile().read(file, Map.of());
        pipeline = config.pipeline("p");
        staging = Database.pooled("staging", config.staging(), 8, Duration.ofSeconds(30), EventSelect.PLANNER_SETTINGS);
        source = new LogCapture(
                pipeline,
                Database.direct("the primary", pipeline.log().url()),
                staging.untimed(),
                (format, tables, findings) -> {});
        source.setUp(new Findings(), SILENT);
    }

    /** Starts a worker for each sink, as one process would. */
    private Heartbeat startProcess() {
        Heartbeat heartbeat = new Heartbeat(staging, "test");
        heartbeats.add(heartbeat);

        for (SinkConfig sink : pipeline.sinks()) {
            Worker worker = new Worker(
                    new Route(
                            pipeline,
                            sink,
                            staging,
                            source,
                            stream -> sink.name().equals("first") ? first : second,
                            new BatchBudget(1),
                            Meter.NONE),
                    heartbeat,
                    new QueueWatch(staging),
                    failure -> {});
            workers.add(worker);
            worker.start();
        }
        return heartbeat;
    }

    @AfterEach
    void stop() {
        first.wake();
        workers.forEach(worker -> worker.stop(Duration.ofSeconds(20)));
        heartbeats.forEach(Heartbeat::close);
        queue.execute("drop subscription " + queue.value("select capture from relay.pipelines"));
        staging.close();
    }

    private void insert(int rows) {
        primary.execute("insert into log (k) select n % 30 from generate_series(1, " + rows + ") n");
    }

    private Map<String, List<Integer>> written() {
        return primary.column("select k || ' ' || id from log order by id").stream()
                .map(row -> row.split(" "))
                .collect(groupingBy(row -> row[0], mapping(row -> Integer.valueOf(row[1]), toList())));
    }

    private void awaitEachOnce(FaultySink sink) {
        eventually(() -> assertThat(sink.received()).isEqualTo(written()));
    }

    private void awaitEmptyQueue() {
        eventually(() -> assertThat(queue.number("select count(*) from log")).isZero());
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void aFailedWriteIsTriedAgain(int sinks) throws IOException {
        setUp(sinks);
        first.faults.addAll(List.of(Fault.FAIL, Fault.FAIL));
        startProcess();
        insert(100);

        awaitEachOnce(first);
        awaitEmptyQueue();
    }

    @Test
    void aLostAcknowledgementRepeatsTheBatchInThatSinkAlone() throws IOException {
        setUp(2);
        first.faults.add(Fault.LOSE_ACKNOWLEDGEMENT);
        startProcess();
        primary.execute("insert into log (k) values (7), (7)");

        eventually(() -> assertThat(first.received()).isEqualTo(Map.of("7", List.of(1, 2, 1, 2))));
        awaitEmptyQueue();
        assertThat(second.received()).isEqualTo(written());
    }

    @Test
    void aSinkThatHangsDelaysNoOtherAndKeepsItsRowsInTheQueue() throws IOException {
        setUp(2);
        first.faults.add(Fault.HANG);
        startProcess();
        insert(100);
        awaitEachOnce(second);
        insert(100);
        awaitEachOnce(second);
        assertThat(queue.number("select count(*) from log")).isEqualTo(200);

        first.wake();
        awaitEachOnce(first);
        awaitEmptyQueue();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void aWorkerThatHangsPastItsLeaseIsFenced(int sinks) throws Exception {
        setUp(sinks);
        first.faults.add(Fault.HANG);
        Heartbeat frozen = startProcess();
        insert(100);
        assertThat(first.hanging.await(45, TimeUnit.SECONDS)).isTrue();
        frozen.close();
        startProcess();
        insert(100);
        awaitEachOnce(first);

        first.wake();
        assertThat(first.refusedLateWrite.await(45, TimeUnit.SECONDS)).isTrue();
        assertThat(first.received()).isEqualTo(written());
    }

    /** As a reload does, after which the process and its heartbeat live on. */
    private void stopAWorkerThatHangs() throws Exception {
        setUp(1);
        first.faults.add(Fault.HANG);
        startProcess();
        insert(100);
        assertThat(first.hanging.await(45, TimeUnit.SECONDS)).isTrue();
        workers.get(0).stop(Duration.ZERO);
    }

    @Test
    void aWorkerThatIsStoppedWhileItHangsLosesItsLanes() throws Exception {
        stopAWorkerThatHangs();
        startProcess();

        awaitEachOnce(first);
    }

    @Test
    void aWorkerThatIsStoppedWhileItHangsClosesItsSinkWhenItWakes() throws Exception {
        stopAWorkerThatHangs();
        first.wake();

        eventually(() -> assertThat(first.connections).hasValue(0));
    }

    @Test
    void theLanesOfALostLeaseAreNotFreeUntilItIsFenced() throws IOException {
        setUp(1);
        Registration registration = new Registry(staging).get("p");
        heartbeats.add(new Heartbeat(staging, "test"));
        LeaseId id = new LeaseId(staging, heartbeats.get(0));
        Lease lease = new Lease(new SinkRecord(staging, registration, "first"), id);
        lease.enlist();
        lease.claim(
                Lease.LANES,
                new EventSelect(
                        staging, pipeline, pipeline.sinks().get(0), registration.queueFormat(pipeline, staging)));
        lease.release(4);
        id.release();
        lease.release(10);

        assertThat(queue.number("select count(*) from relay.lanes where owner is null"))
                .isEqualTo(4);
    }

    @Test
    void lanesThatMoveBetweenWorkersTakeTheirCheckpointsAlong() throws IOException {
        setUp(2);
        first.faults.add(Fault.HANG);
        for (int round = 0; round < 40; round++) {
            if (round % 10 == 0) {
                startProcess();
            }
            insert(50);
            awaitEachOnce(second);
        }
        workers.get(1).stop(Duration.ofSeconds(20));
        insert(50);
        awaitEachOnce(second);

        first.wake();
        awaitEachOnce(first);
        awaitEmptyQueue();
    }
}
