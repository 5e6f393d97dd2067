package dev.relay.sandbox;

import java.util.HashMap;
import java.util.Map;

/** A local broker that advertises a proxy's address, so that all its clients cross a network that can fail. */
public record ProxiedKafka(Kafka broker, TcpProxy proxy) {
    public static ProxiedKafka start(Map<String, String> brokerSettings) {
        ProxiedKafka kafka = create(brokerSettings);
        kafka.broker.start();
        return kafka;
    }

    /** Starts only the proxy. It comes first, because starting the broker waits for an answer through it. */
    static ProxiedKafka create(Map<String, String> brokerSettings) {
        int port = Ports.free();
        Map<String, String> settings = new HashMap<>(brokerSettings);
        String second = settings.get(BrokerSettings.SECOND_LISTENER);
        settings.put("advertised.listeners", "PLAINTEXT://127.0.0.1:" + port + (second == null ? "" : "," + second));
        Kafka broker = new LocalKafka(settings, Kafka.LIGHT_JVM);
        return new ProxiedKafka(broker, TcpProxy.between(port, broker.port()));
    }

    public String brokers() {
        return proxy.route(broker.brokers());
    }
}
