package dev.relay.sink.kafka;

import dev.relay.config.Spelling;
import dev.relay.failure.Failure;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.jspecify.annotations.Nullable;

/** Makes a sink's producers, consumers and admin clients. A user's properties override the defaults here. */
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

    /** These override a user's properties, which are written for a producer. */
    private static final Map<String, String> CONSUMER_SETTINGS = Map.of(
            "isolation.level", "read_committed",
            "enable.auto.commit", "false",
            "auto.offset.reset", "earliest",
            "interceptor.classes", "",
            "default.api.timeout.ms", "15000",
            "fetch.max.bytes", "4194304",
            "receive.buffer.bytes", "-1",
            // A reader may go through thousands of small topics, and would pay both of these for each.
            "fetch.max.wait.ms", "20",
            "retry.backoff.ms", "10");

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
        Map<String, Object> properties = beforeConnecting();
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
            throw KafkaDiagnosis.explain(this, Set.of(), failed);
        }
    }

    /** The largest record that the producer takes. */
    long maxRecordBytes() {
        return Long.parseLong(
                String.valueOf(properties().get("max.request.size")).strip());
    }

    /** For {@link KafkaAdmin}, which classifies its errors. */
    Admin admin(Duration timeout) {
        Map<String, Object> properties = beforeConnecting();
        properties.put(AdminClientConfig.REQUEST_TIMEOUT_MS_CONFIG, (int) timeout.toMillis());
        properties.put(AdminClientConfig.DEFAULT_API_TIMEOUT_MS_CONFIG, (int) timeout.toMillis());
        return Admin.create(properties);
    }

    /** It joins no group, so it needs no right on one. */
    KafkaConsumer<byte[], byte[]> consumer(boolean createsTopics) {
        return consumer(null, createsTopics);
    }

    /** For reading a group's offsets. It does not join the group either. */
    KafkaConsumer<byte[], byte[]> consumerIn(String group) {
        return consumer(group, false);
    }

    private KafkaConsumer<byte[], byte[]> consumer(@Nullable String group, boolean createsTopics) {
        Map<String, Object> properties = beforeConnecting();
        properties.putAll(CONSUMER_SETTINGS);
        properties.compute("group.id", (name, users) -> group);
        properties.put("allow.auto.create.topics", createsTopics);
        return new KafkaConsumer<>(properties, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    private Map<String, Object> beforeConnecting() {
        Greeting.check(config);
        OAuthAllowList.allow(config.properties());
        return properties();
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
