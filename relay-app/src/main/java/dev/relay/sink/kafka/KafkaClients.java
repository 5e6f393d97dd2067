package dev.relay.sink.kafka;

import static java.util.Objects.requireNonNull;

import dev.relay.config.Spelling;
import dev.relay.failure.Failure;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Makes a sink's producers and admin clients. A user's properties override the defaults here. */
record KafkaClients(KafkaSinkConfig config) {
    private static final Map<String, String> PRODUCER_DEFAULTS = Map.ofEntries(
            Map.entry("acks", "all"),
            Map.entry("enable.idempotence", "true"),
            // A batch ends with a flush, so lingering adds no latency; it only fills requests.
            Map.entry("linger.ms", "50"),
            Map.entry("send.buffer.bytes", "-1"),
            Map.entry("buffer.memory", "33554432"),
            Map.entry("max.request.size", "1048576"),
            // The worker retries for ever, so these only decide how soon an outage is reported.
            Map.entry("max.block.ms", "15000"),
            Map.entry("request.timeout.ms", "15000"),
            Map.entry("delivery.timeout.ms", "30000"),
            // The default outlasts an admin request, which would then fail on one silent broker among several.
            Map.entry("socket.connection.setup.timeout.ms", "3000"),
            Map.entry("enable.metrics.push", "false"),
            Map.entry("metric.reporters", ""));

    private static final int LEAST_BATCH_SIZE = 16 << 10;
    private static final int MOST_BATCH_SIZE = 128 << 10;
    private static final int USUAL_PARTITIONS = 8;
    private static final int ADMIN_TIMEOUT_MS = 8_000;

    /**
     * The producer ignores a name that it does not know, so a slip in {@code security.protocol} would send events in
     * the clear. Names that are nothing like its own may be a plug-in's.
     */
    void refuseMisspeltProperties() {
        Set<String> known = ProducerConfig.configNames();
        for (String name : config.properties().keySet()) {
            String dotted = name.replaceAll("[_-]", ".");
            if (!known.contains(name) && known.stream().anyMatch(real -> Spelling.isSlipFor(dotted, real))) {
                throw Failure.needsPerson("sink " + config.name() + ": Kafka would ignore the property " + name + ". "
                        + Spelling.hint(dotted, known));
            }
        }
    }

    static String transactionalId(long worker, String sink) {
        return "relay-" + Long.toHexString(worker) + "-" + sink;
    }

    /** A producer that is ready to send, and that fencing the worker's id will stop. */
    KafkaProducer<byte[], byte[]> producer(long worker, long bufferBytes) {
        Greeting.check(config);
        Map<String, Object> properties = properties();
        // It keeps a buffer of this size for each partition that it has written to.
        properties.putIfAbsent("batch.size", (int)
                Math.max(LEAST_BATCH_SIZE, Math.min(MOST_BATCH_SIZE, bufferBytes / USUAL_PARTITIONS)));
        if (config.fencing()) {
            properties.put("transactional.id", transactionalId(worker, config.name()));
        }
        KafkaProducer<byte[], byte[]> producer = null;
        try {
            producer = new KafkaProducer<>(properties, new ByteArraySerializer(), new ByteArraySerializer());
            if (config.fencing()) {
                producer.initTransactions();
            }
            return producer;
        } catch (KafkaException failed) {
            if (producer != null) {
                producer.close(Duration.ZERO);
            }
            throw KafkaFailures.classify(config, failed);
        }
    }

    /** The largest record that the producer takes. */
    long maxRecordBytes() {
        return Long.parseLong(
                String.valueOf(properties().get("max.request.size")).strip());
    }

    /** Makes one request on a client of its own: they are rare, and a client keeps a thread and connections. */
    <T> T admin(Function<Admin, KafkaFuture<T>> request) {
        Greeting.check(config);
        Map<String, Object> properties = properties();
        properties.put(AdminClientConfig.REQUEST_TIMEOUT_MS_CONFIG, ADMIN_TIMEOUT_MS);
        properties.put(AdminClientConfig.DEFAULT_API_TIMEOUT_MS_CONFIG, ADMIN_TIMEOUT_MS);
        try (Admin admin = Admin.create(properties)) {
            return request.apply(admin).get();
        } catch (KafkaException | ExecutionException | InterruptedException failed) {
            throw KafkaFailures.classify(config, failed);
        }
    }

    /** A setting of a topic or a broker, or "" if this kind of server has no such setting. */
    String setting(ConfigResource resource, String name) {
        ConfigEntry entry = admin(admin -> requireNonNull(
                        admin.describeConfigs(List.of(resource)).values().get(resource)))
                .get(name);
        return entry == null ? "" : String.valueOf(entry.value());
    }

    private Map<String, Object> properties() {
        Map<String, Object> properties = new HashMap<>(PRODUCER_DEFAULTS);
        properties.putAll(config.properties());
        properties.put("bootstrap.servers", config.brokers());
        // Defaults that must keep in step with what the user has raised.
        atLeast(properties, "buffer.memory", "max.request.size", 1 << 20);
        atLeast(properties, "delivery.timeout.ms", "request.timeout.ms", 15_000);
        return properties;
    }

    private void atLeast(Map<String, Object> properties, String name, String other, long margin) {
        String raised = config.properties().getOrDefault(other, "").strip();
        if (!config.properties().containsKey(name) && raised.matches("\\d{1,10}")) {
            properties.put(
                    name,
                    String.valueOf(Math.max(
                            Long.parseLong(PRODUCER_DEFAULTS.getOrDefault(name, "0")),
                            Long.parseLong(raised) + margin)));
        }
    }
}
