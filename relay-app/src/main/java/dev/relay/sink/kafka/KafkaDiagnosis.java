package dev.relay.sink.kafka;

import static org.apache.kafka.common.config.TopicConfig.MIN_IN_SYNC_REPLICAS_CONFIG;
import static org.apache.kafka.common.internals.Topic.TRANSACTION_STATE_TOPIC_NAME;

import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartitionInfo;

/**
 * Asks the brokers why a write cannot succeed. The producer retries until its time is up and then reports only that, so
 * a cluster that is short of replicas looks like one that is down.
 */
record KafkaDiagnosis(KafkaSinkConfig config, KafkaAdmin admin) {
    private static final Duration TIMEOUT = Duration.ofSeconds(3);
    private static final String STATE_REPLICAS = "transaction.state.log.replication.factor";
    private static final int DEFAULT_STATE_REPLICAS = 3;

    /** Reading a topic's settings takes a request. */
    private static final int MOST_TOPICS = 10;

    /** Describes an error in writing to these topics: by its real cause, if it is an outage and the brokers show one. */
    static Failure explain(KafkaClients clients, Collection<String> topics, Throwable error) {
        Failure failure = KafkaFailures.classify(clients.config(), error);
        if (failure.kind() != Failure.Kind.UNAVAILABLE || Thread.currentThread().isInterrupted()) {
            return failure;
        }
        try (KafkaAdmin admin = new KafkaAdmin(clients, TIMEOUT)) {
            KafkaDiagnosis diagnosis = new KafkaDiagnosis(clients.config(), admin);
            return BestEffort.find(() -> diagnosis
                            .transactionLog(topics.isEmpty())
                            .or(() -> diagnosis.shortOfReplicas(topics, true)))
                    .orElse(failure);
        }
    }

    /** Few users may see this topic. It must exist, though, unless the producer failed while {@code starting}. */
    private Optional<Failure> transactionLog(boolean starting) {
        if (!config.fencing()) {
            return Optional.empty();
        }
        KafkaAdmin.Topic log = admin.describe(TRANSACTION_STATE_TOPIC_NAME);
        if (log.description() != null) {
            return shortOfReplicas(log.description(), true);
        }
        if (!starting) {
            return Optional.empty();
        }
        int brokers = admin.ask(client -> client.describeCluster().nodes()).size();
        Optional<Integer> wanted = admin.brokerSetting(STATE_REPLICAS).map(Integer::valueOf);
        if (brokers >= wanted.orElse(DEFAULT_STATE_REPLICAS)) {
            return Optional.empty();
        }
        return Optional.of(outage("cannot begin transactions: it has " + brokers
                + (brokers == 1 ? " broker" : " brokers")
                + " up, and " + STATE_REPLICAS + " is "
                + wanted.map(String::valueOf).orElse("3 by default")
                + ". Start the other brokers, or set that and transaction.state.log.min.isr to at most " + brokers
                + " on each broker, and restart it."));
    }

    /** Recent brokers take a write that all replicas have, however few. So before one has {@code failed}, that is no fault. */
    Optional<Failure> shortOfReplicas(Collection<String> topics, boolean failed) {
        return admin.describe(topics).values().stream()
                .map(KafkaAdmin.Topic::description)
                .filter(Objects::nonNull)
                .sorted(Comparator.comparing(topic -> !lacksReplica(topic)))
                .limit(MOST_TOPICS)
                .flatMap(topic -> shortOfReplicas(topic, failed).stream())
                .findFirst();
    }

    private static boolean lacksReplica(TopicDescription topic) {
        return topic.partitions().stream()
                .anyMatch(partition ->
                        partition.isr().size() < partition.replicas().size());
    }

    private Optional<Failure> shortOfReplicas(TopicDescription topic, boolean failed) {
        Optional<Integer> needed =
                admin.topicSetting(topic.name(), MIN_IN_SYNC_REPLICAS_CONFIG).map(Integer::valueOf);
        for (TopicPartitionInfo partition : topic.partitions()) {
            int inSync = partition.isr().size();
            int replicas = partition.replicas().size();
            String subject = "cannot write to " + topic.name() + ": partition " + partition.partition();
            List<Integer> absent = partition.replicas().stream()
                    .map(Node::id)
                    .filter(id -> partition.isr().stream().noneMatch(node -> node.id() == id))
                    .toList();
            if (failed && (partition.leader() == null || partition.leader().isEmpty())) {
                return Optional.of(outage(subject + " has no leader. Start the brokers that hold it: "
                        + partition.replicas().stream().map(Node::id).toList() + "."));
            }
            if (inSync < needed.orElse(failed ? replicas : 0)
                    && (inSync < replicas || (failed && !topic.isInternal()))) {
                return Optional.of(outage(subject + " has " + inSync + " of " + replicas + " replicas in sync, "
                        + needed.map(least -> "and min.insync.replicas is " + least)
                                .orElse("which may be under min.insync.replicas")
                        + ". "
                        + (absent.isEmpty() ? "Give the topic more replicas" : "Bring back the brokers " + absent)
                        + ", or lower the topic's min.insync.replicas."));
            }
        }
        return Optional.empty();
    }

    private Failure outage(String text) {
        return Failure.unavailable(KafkaFailures.name(config) + " " + text);
    }
}
