package dev.relay.benchmark;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.Scratch;
import java.util.Map;

/** The packaged Relay with one pipeline, a staging database of its own and no setting beyond the required ones. */
final class RelayPipeline implements Publisher {
    final Subscription subscription;

    /** Rows committed after it are captured. */
    final String setupLsn;

    private final Scratch directory = Scratch.create("pipeline");
    private final String configuration;
    private final String yaml;

    private RelayPipeline(
            Servers servers, Outbox outbox, String brokers, String topicPrefix, String sinkTail, String enrich) {
        Database staging = new Database(servers.staging());
        yaml = """
                staging: "%s"
                pipelines:
                  outbox-%s:
                    source: {type: log, url: "%s", table: public.outbox, key: [aggregateid]}
                    sinks:
                      - {type: kafka, brokers: "%s", topic: "%s{aggregatetype}"%s}
                """.formatted(staging.url(), staging.name(), outbox.database.url(), brokers, topicPrefix, sinkTail);
        configuration = directory.write("relay.yaml", yaml + enrich.indent(4)).toString();
        setupLsn = setUp().replaceFirst("(?s).* LSN (\\S+) .*", "$1");
        subscription = new Subscription(staging);
    }

    private String setUp() {
        return RelayProcess.run(Map.of("JAVA_OPTS", "-XX:TieredStopAtLevel=1"), "setup", "-c", configuration)
                .orThrow()
                .stdout();
    }

    /** Gives a router's sink a header with this text, in the file and then by setup. */
    void changeHeader(String text) {
        String headers = "value: payload, headers: {version: {text: %s}}".formatted(text);
        directory.write("relay.yaml", yaml.replace("value: payload", headers));
        setUp();
    }

    /** The configuration that replaces Debezium's outbox event router. */
    static RelayPipeline router(Servers servers, Outbox outbox, String topicPrefix) {
        return router(servers, outbox, servers.kafka().brokers(), topicPrefix);
    }

    static RelayPipeline router(Servers servers, Outbox outbox, String brokers, String topicPrefix) {
        return new RelayPipeline(servers, outbox, brokers, topicPrefix, ", value: payload", "");
    }

    static RelayPipeline exactlyOnce(Servers servers, Outbox outbox, String topicPrefix) {
        return new RelayPipeline(
                servers, outbox, servers.kafka().brokers(), topicPrefix, ", value: payload, exactly_once: true", "");
    }

    static RelayPipeline withSecondSink(Servers servers, Outbox outbox, String topicPrefix, String brokers) {
        String second = "  - {type: kafka, name: second, brokers: \"%s\", topic: second}".formatted(brokers);
        return new RelayPipeline(servers, outbox, servers.kafka().brokers(), topicPrefix, ", value: payload", second);
    }

    static RelayPipeline enriching(Servers servers, Outbox outbox, String topicPrefix, String enrich) {
        return new RelayPipeline(servers, outbox, servers.kafka().brokers(), topicPrefix, "", enrich);
    }

    @Override
    public ChildProcess start() {
        return start(1);
    }

    ChildProcess start(int workers) {
        return RelayProcess.start("run", "--workers", String.valueOf(workers), "-c", configuration);
    }

    @Override
    public void close() {
        subscription.close();
        directory.close();
    }
}
