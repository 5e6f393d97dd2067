package dev.relay.benchmark;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.Ports;
import dev.relay.sandbox.TcpProxy;
import java.time.Duration;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** One worker process and then four, with a broker that is 20 ms away. */
record ScaleOut(Rig rig) implements Scenario {
    private static final Duration ROUND_TRIP = Duration.ofMillis(20);

    @Override
    public void measure(Report report) {
        int port = Ports.free();
        try (TcpProxy proxy = TcpProxy.to(port);
                Kafka kafka = Servers.warmKafka(distantListener(port, proxy))) {
            proxy.delay(ROUND_TRIP);
            // As one transaction the backlog appears at once, after the processes have started and shared the lanes.
            Backlog backlog = new Backlog(rig, rig.events, rig.events);
            Supplier<Results<Drain>> single = enter(backlog, kafka, proxy, 1);
            Results<Drain> four = enter(backlog, kafka, proxy, 4).get();
            Results<Drain> one = single.get().titled("one process");

            String work = "Four processes, 20 ms from the broker";
            report.figure(work, " events/s", Drain::rate, four, Target.NONE).against(one, Target.atLeast(3));
            report.figure(work + ": whole machine's CPU", " cores", Drain::busyCores, four, Target.NONE)
                    .against(one, Target.NONE);
            report.figure(
                            work + ": whole machine's CPU per event",
                            " us",
                            Drain::machineMicrosPerEvent,
                            four,
                            Target.NONE)
                    .against(one, Target.NONE);
            report.figure(work + ": their CPU per event", " us", Drain::processMicrosPerEvent, four, Target.NONE)
                    .against(one, Target.NONE);
        }
    }

    /** Only Relay crosses the proxy: the checks, and the broker's calls to itself, use the first listener. */
    private static Map<String, String> distantListener(int port, TcpProxy proxy) {
        return Map.of(
                "sandbox.second.listener", "DISTANT://127.0.0.1:" + port,
                "listener.security.protocol.map", "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,DISTANT:PLAINTEXT",
                // Kafka puts the listener's own port in place of 0.
                "advertised.listeners", "PLAINTEXT://127.0.0.1:0,DISTANT://127.0.0.1:" + proxy.port());
    }

    private Supplier<Results<Drain>> enter(Backlog backlog, Kafka kafka, TcpProxy proxy, int processes) {
        return backlog.enter(
                Contender.RELAY,
                processes + " of its processes",
                outbox -> Trials.relay(
                        kafka,
                        prefix -> RelayPipeline.router(rig.servers, outbox, "127.0.0.1:" + proxy.port(), prefix),
                        (relay, topic, rows) -> deliver(relay, topic, rows, processes)));
    }

    private Drain deliver(RelayPipeline relay, Topic topic, Backlog.Rows rows, int count) {
        rig.servers.checkpoint();
        ChildProcess[] processes = Stream.generate(relay::start).limit(count).toArray(ChildProcess[]::new);
        relay.subscription.staging.await(
                "bool_and(owner is not null and lanes = 64 / %d) from (select owner, count(*) lanes from relay.lanes group by 1) shares"
                        .formatted(count),
                Duration.ofMillis(100));
        Stream.of(processes).forEach(Trials::awaitStarted);
        relay.subscription.enable();
        return new DrainMeter(rig, topic, processes).measure(rig.payloads(rows.count()));
    }
}
