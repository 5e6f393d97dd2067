package dev.relay.benchmark;

import dev.relay.benchmark.Backlog.Trial;
import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Kafka;
import java.time.Duration;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.awaitility.Awaitility;

/** The runs that more than one scenario needs. */
final class Trials {
    /** What a run does with a pipeline whose subscription has applied nothing yet. */
    interface Delivery {
        Drain run(RelayPipeline relay, Topic topic, Backlog.Rows rows);
    }

    private Trials() {}

    /** For Debezium, catching up and working end to end are the same thing: it drains its slot. */
    static Supplier<Results<Drain>> debezium(Rig rig, Backlog backlog) {
        return backlog.enter(Contender.DEBEZIUM, "from its slot", outbox -> {
            Topic topic = new Topic(rig.servers.kafka());
            Debezium debezium = new Debezium(outbox, rig.servers.kafka(), topic.prefix(), Debezium.Tuning.TUNED);
            return rows -> {
                try (topic;
                        debezium) {
                    rig.servers.checkpoint();
                    return new DrainMeter(rig, topic, debezium.start()).measure(rig.payloads(rows.count()));
                }
            };
        });
    }

    static Supplier<Results<Drain>> relayFromStaging(Rig rig, Backlog backlog) {
        return router(rig, backlog, "from staging", fromStaging(rig, rig::payloads));
    }

    static Supplier<Results<Drain>> relayEndToEnd(Rig rig, Backlog backlog) {
        return router(rig, backlog, "end to end", endToEnd(rig));
    }

    static Supplier<Results<Drain>> router(Rig rig, Backlog backlog, String work, Delivery delivery) {
        return backlog.enter(
                Contender.RELAY,
                work,
                outbox -> relay(
                        rig.servers.kafka(), prefix -> RelayPipeline.router(rig.servers, outbox, prefix), delivery));
    }

    static Trial relay(Kafka kafka, Function<String, RelayPipeline> pipelineForPrefix, Delivery delivery) {
        Topic topic = new Topic(kafka);
        RelayPipeline relay = pipelineForPrefix.apply(topic.prefix());
        relay.subscription.disable();
        return rows -> {
            try (topic;
                    relay) {
                return delivery.run(relay, topic, rows);
            }
        };
    }

    /** All rows are staged, as after an outage of the sink, before Relay starts. */
    static Delivery fromStaging(Rig rig, IntFunction<Arrivals> arrivals) {
        return (relay, topic, rows) -> {
            relay.subscription.stage(rows.lastLsn());
            rig.servers.checkpoint();
            return new DrainMeter(rig, topic, relay.start()).measure(arrivals.apply(rows.count()));
        };
    }

    /** The subscription gets no head start: it waits for Relay, and the clock starts with its first row. */
    static Delivery endToEnd(Rig rig) {
        return (relay, topic, rows) -> {
            rig.servers.checkpoint();
            ChildProcess process = relay.start();
            awaitStarted(process);
            DrainMeter meter = new DrainMeter(rig, topic, process);
            return meter.measure(rig.payloads(rows.count()), relay.subscription.enable());
        };
    }

    static void awaitStarted(ChildProcess process) {
        Awaitility.await("Relay to finish starting")
                .atMost(Duration.ofMinutes(1))
                .until(() -> Usage.load(process, Duration.ofSeconds(1)) < 0.15);
    }
}
