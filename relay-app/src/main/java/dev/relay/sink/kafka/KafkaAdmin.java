package dev.relay.sink.kafka;

import static java.util.Objects.requireNonNull;

import dev.relay.failure.Failure;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;

/** Asks a sink's brokers about their topics. It connects at the first request. Thread-safe. */
final class KafkaAdmin implements AutoCloseable {
    private static final Duration USUAL_TIMEOUT = Duration.ofSeconds(8);

    /**
     * What this user is told of a topic.
     *
     * @param hidden the user has no right on it at all, so the broker does not say whether it exists
     */
    record Topic(@Nullable TopicDescription description, boolean hidden) {
        boolean isMissing() {
            return description == null && !hidden;
        }

        /** False if the topic is missing, or if this kind of server does not list rights. */
        boolean denies(AclOperation operation) {
            Set<AclOperation> allowed = description == null ? null : description.authorizedOperations();
            return hidden || (allowed != null && !allowed.isEmpty() && !allowed.contains(operation));
        }
    }

    private final KafkaClients clients;
    private final Duration timeout;
    private @Nullable Admin admin;
    private @Nullable String clusterId;
    private boolean closed;

    KafkaAdmin(KafkaClients clients) {
        this(clients, USUAL_TIMEOUT);
    }

    KafkaAdmin(KafkaClients clients, Duration timeout) {
        this.clients = clients;
        this.timeout = timeout;
    }

    <T> T ask(Function<Admin, KafkaFuture<T>> request) {
        try {
            return request.apply(admin()).get();
        } catch (KafkaException | ExecutionException | InterruptedException failed) {
            throw KafkaFailures.classify(clients.config(), failed);
        }
    }

    private synchronized Admin admin() {
        if (closed) {
            throw Failure.unavailable("the sink is closed");
        }
        if (admin == null) {
            admin = clients.admin(timeout);
        }
        return admin;
    }

    /** Those that this user may see. */
    Set<String> topicNames() {
        return ask(client -> client.listTopics().names());
    }

    Topic describe(String topic) {
        return requireNonNull(describe(List.of(topic)).get(topic));
    }

    /** One request for all of them. It creates none. */
    Map<String, Topic> describe(Collection<String> topics) {
        Map<String, Topic> described = new HashMap<>();
        ask(client -> KafkaFuture.completedFuture(
                        client.describeTopics(topics, new DescribeTopicsOptions().includeAuthorizedOperations(true))))
                .topicNameValues()
                .forEach((name, answer) -> described.put(name, topic(answer)));
        return described;
    }

    private Topic topic(KafkaFuture<TopicDescription> answer) {
        try {
            return new Topic(answer.get(), false);
        } catch (ExecutionException | InterruptedException failed) {
            boolean hidden = failed.getCause() instanceof TopicAuthorizationException;
            if (hidden || failed.getCause() instanceof UnknownTopicOrPartitionException) {
                return new Topic(null, hidden);
            }
            throw KafkaFailures.classify(clients.config(), failed);
        }
    }

    synchronized String clusterId() {
        if (clusterId == null) {
            clusterId = String.valueOf(
                    this.<String>ask(client -> client.describeCluster().clusterId()));
        }
        return clusterId;
    }

    /** Empty if the broker does not say: few users may read its settings. */
    Optional<Boolean> createsTopics() {
        return brokerSetting("auto.create.topics.enable").map(Boolean::parseBoolean);
    }

    Optional<String> brokerSetting(String name) {
        return ask(client -> client.describeCluster().nodes()).stream()
                .findFirst()
                .flatMap(broker -> setting(ConfigResource.Type.BROKER, broker.idString(), name));
    }

    /** Empty if this user may not look, or this kind of server has no such setting. */
    Optional<String> topicSetting(String topic, String name) {
        return setting(ConfigResource.Type.TOPIC, topic, name);
    }

    private Optional<String> setting(ConfigResource.Type type, String owner, String name) {
        ConfigResource resource = new ConfigResource(type, owner);
        try {
            return Optional.ofNullable(ask(client -> requireNonNull(client.describeConfigs(List.of(resource))
                                    .values()
                                    .get(resource)))
                            .get(name))
                    .map(ConfigEntry::value);
        } catch (Failure notAllowedToLook) {
            return Optional.empty();
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        if (admin != null) {
            admin.close(Duration.ZERO);
        }
    }
}
