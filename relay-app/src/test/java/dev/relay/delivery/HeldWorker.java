package dev.relay.delivery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.cli.Sinks;
import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.event.ChangeEvent;
import dev.relay.postgres.Database;
import dev.relay.sink.Destination;
import dev.relay.sink.Rejections;
import dev.relay.sink.Sink;
import dev.relay.source.log.LogCapture;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.QueueWatch;
import dev.relay.testing.Rig;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** A worker inside the test's JVM that stops short of its first write, after its last look at its lease. */
final class HeldWorker implements AutoCloseable {
    private final CountDownLatch holding = new CountDownLatch(1);
    private final CountDownLatch released = new CountDownLatch(1);
    private final CountDownLatch written = new CountDownLatch(1);
    private final Database staging;
    private final Heartbeat heartbeat;
    private final Worker worker;

    HeldWorker(Rig rig) throws InterruptedException {
        Config config = Sinks.configFile().read(rig.file, Map.of());
        Pipeline pipeline = config.pipelines().get(0);
        staging = Database.pooled("staging", config.staging(), 4, Duration.ofSeconds(30), "");
        heartbeat = new Heartbeat(staging, "held");
        Database primary = Database.direct("the primary", pipeline.log().url());
        worker = new Worker(
                new Route(
                        pipeline,
                        pipeline.sinks().get(0),
                        staging,
                        new LogCapture(pipeline, primary, staging, (format, tables, findings) -> {}),
                        stream -> holding(Destination.of(pipeline.sinks().get(0), stream, staging)),
                        new BatchBudget(1),
                        Meter.NONE),
                heartbeat,
                new QueueWatch(staging),
                failure -> {});
        worker.start();
        assertThat(holding.await(45, TimeUnit.SECONDS)).isTrue();
    }

    /** Ends the heartbeat, as the server does when a process freezes. */
    void loseLease() {
        heartbeat.close();
    }

    /** Lets the write go on, and waits until it has succeeded or failed. */
    void wake() throws InterruptedException {
        released.countDown();
        assertThat(written.await(45, TimeUnit.SECONDS)).isTrue();
    }

    @Override
    public void close() {
        released.countDown();
        worker.stop(Duration.ofSeconds(20));
        heartbeat.close();
        staging.close();
    }

    private Destination holding(Destination real) {
        return new Destination() {
            @Override
            public Sink open(long id, long bufferBytes) {
                return new HeldSink(real.open(id, bufferBytes));
            }

            @Override
            public String preview(ChangeEvent event) {
                return real.preview(event);
            }
        };
    }

    private final class HeldSink implements Sink {
        private final Sink real;

        HeldSink(Sink real) {
            this.real = real;
        }

        @Override
        public Optional<String> write(List<ChangeEvent> events, Rejections rejections) {
            holding.countDown();
            try {
                released.await();
                return real.write(events, rejections);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            } finally {
                written.countDown();
            }
        }

        @Override
        public void fence(List<Long> workers) {
            real.fence(workers);
        }

        @Override
        public void close() {
            real.close();
        }
    }
}
