package dev.relay.sink.kafka;

import static java.util.Objects.requireNonNull;

import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.config.ConfigResource;

/** Finds out whether a Kafka sink can be used, without publishing. */
final class KafkaCheck {
    private KafkaCheck() {}

    /** Throws a {@link Failure} that says what is wrong. */
    static void run(KafkaSinkConfig config) {
        KafkaClients clients = new KafkaClients(config);
        Set<String> topics = clients.admin(admin -> admin.listTopics().names());
        // An id that no worker has tries transactions, and their ACL, without disturbing anyone.
        clients.producer(-System.nanoTime(), 0).close(Duration.ZERO);
        String topic = config.topic().text();
        if (!config.topic().columns().isEmpty()) {
            return;
        }
        String kafka = "Kafka (sink " + config.name() + ")";
        if (topics.contains(topic)) {
            if (!mayWrite(clients, topic)) {
                throw Failure.needsPerson(kafka + " does not let this user write to " + topic + ". Allow it Write.");
            }
            return;
        }
        // Few users may read a broker's settings, and a topic that a user may not describe is not listed.
        boolean created = new Findings()
                .attempt(() -> createsTopics(clients))
                .orElseThrow(() -> Failure.needsPerson(
                        kafka + " shows this user no topic " + topic + ". Create it, and allow the user Write on it."));
        if (!created) {
            throw Failure.needsPerson(
                    kafka + " has no topic " + topic + ", and does not create topics on demand. Create it.");
        }
    }

    /** True also if this kind of server does not say. */
    private static boolean mayWrite(KafkaClients clients, String topic) {
        DescribeTopicsOptions withRights = new DescribeTopicsOptions().includeAuthorizedOperations(true);
        Set<AclOperation> allowed = clients.admin(
                        admin -> requireNonNull(admin.describeTopics(List.of(topic), withRights)
                                .topicNameValues()
                                .get(topic)))
                .authorizedOperations();
        return allowed == null || allowed.isEmpty() || allowed.contains(AclOperation.WRITE);
    }

    private static boolean createsTopics(KafkaClients clients) {
        String broker = clients.admin(admin -> admin.describeCluster().nodes())
                .iterator()
                .next()
                .idString();
        return Boolean.parseBoolean(
                clients.setting(new ConfigResource(ConfigResource.Type.BROKER, broker), "auto.create.topics.enable"));
    }
}
