package dev.relay.sandbox;

import java.util.HashMap;
import java.util.Map;

/** The configuration of a node that is both broker and controller. */
final class BrokerSettings {
    /** An override, unknown to Kafka, that adds a listener. */
    static final String SECOND_LISTENER = "sandbox.second.listener";

    /** Another such override, for a node whose peers must know its controller's address beforehand. */
    static final String CONTROLLER_ADDRESS = "sandbox.controller.address";

    private BrokerSettings() {}

    static Map<String, String> of(int port, Map<String, String> overrides) {
        String broker = "PLAINTEXT://127.0.0.1:" + port
                + (overrides.containsKey(SECOND_LISTENER) ? "," + overrides.get(SECOND_LISTENER) : "");
        String controller = overrides.getOrDefault(CONTROLLER_ADDRESS, "127.0.0.1:" + Ports.free());
        Map<String, String> settings = new HashMap<>();
        settings.put("process.roles", "broker,controller");
        settings.put("node.id", "1");
        settings.put("controller.quorum.voters", "1@" + controller);
        settings.put("controller.listener.names", "CONTROLLER");
        settings.put("listeners", broker + ",CONTROLLER://" + controller);
        settings.put("advertised.listeners", broker);
        settings.put("offsets.topic.replication.factor", "1");
        settings.put("offsets.topic.num.partitions", "1");
        settings.put("transaction.state.log.replication.factor", "1");
        settings.put("transaction.state.log.min.isr", "1");
        settings.put("transaction.state.log.num.partitions", "1");
        settings.put("group.initial.rebalance.delay.ms", "0");
        // The cleaner allocates this buffer at start, and its default is 128 MB.
        settings.put("log.cleaner.dedupe.buffer.size", "8388608");
        settings.putAll(overrides);
        return settings;
    }
}
