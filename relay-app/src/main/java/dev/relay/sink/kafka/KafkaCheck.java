package dev.relay.sink.kafka;

import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.kafka.common.acl.AclOperation;

/** Finds out whether a Kafka sink can be used, without publishing. */
final class KafkaCheck {
    /** Setup asks before it starts capture, which must not wait long for a sink that is down. */
    private static final Duration BRIEFLY = Duration.ofSeconds(3);

    private static final int NAMES_LISTED = 5;

    private KafkaCheck() {}

    /** Throws a {@link Failure} that says what is wrong. */
    static void run(KafkaSinkConfig config) {
        KafkaClients clients = new KafkaClients(config);
        try (KafkaAdmin admin = new KafkaAdmin(clients)) {
            Set<String> topics = admin.topicNames();
            // An id that no worker has tries transactions, and their ACL, without disturbing anyone.
            clients.producer(-1, 0).close(Duration.ZERO);
            if (config.exactlyOnce()) {
                new Receipts(clients).checkGroupAcl(admin);
            }
            if (config.topic().isFixed()) {
                checkFixedTopic(config, admin, topics);
            }
        }
    }

    private static void checkFixedTopic(KafkaSinkConfig config, KafkaAdmin admin, Set<String> topics) {
        String topic = config.topic().text();
        String kafka = "Kafka (sink " + config.name() + ")";
        if (topics.contains(topic)) {
            if (admin.describe(topic).denies(AclOperation.WRITE)) {
                throw Failure.needsPerson(kafka + " does not let this user write to " + topic + ". Allow it Write.");
            }
            if (config.exactlyOnce() && admin.describe(topic).denies(AclOperation.READ)) {
                throw Failure.needsPerson(
                        kafka + " does not let this user commit the receipts of exactly_once. Allow it Read on " + topic
                                + ".");
            }
            new KafkaDiagnosis(config, admin)
                    .shortOfReplicas(List.of(topic), false)
                    .ifPresent(failure -> {
                        throw failure;
                    });
            return;
        }
        for (String other : topics) {
            if (TopicTemplate.unified(other).equals(TopicTemplate.unified(topic))) {
                throw Failure.needsPerson(
                        kafka + " has no topic " + topic + ", and " + TopicTemplate.collision(other) + ".");
            }
        }
        // Few users may read a broker's settings, and a topic that a user may not describe is not listed.
        boolean created = admin.createsTopics()
                .orElseThrow(() -> Failure.needsPerson(
                        kafka + " shows this user no topic " + topic + ". Create it, and allow the user Write on it."));
        if (!created) {
            throw Failure.needsPerson(
                    kafka + " has no topic " + topic + ", and does not create topics on demand. Create it.");
        }
    }

    /** These are only warnings, since a {@code where} may leave a table out, and many mirrors never read their topics. */
    static void warnAboutTables(KafkaClients clients, List<TableSchema> tables, Findings findings) {
        String sink = "sink " + clients.config().name() + ": ";
        Map<String, String> topics = new HashMap<>();
        List<String> illegal = new ArrayList<>();
        for (TableSchema table : tables) {
            String topic = clients.config().topic().fill(table);
            if (!TopicTemplate.isLegal(topic)) {
                illegal.add(table.table().toString());
                continue;
            }
            String other = topics.computeIfAbsent(TopicTemplate.unified(topic), first -> topic);
            if (!other.equals(topic)) {
                findings.warning(sink + table.table() + " needs the topic " + topic + ", but "
                        + TopicTemplate.collision(other) + ".");
            }
        }
        if (!illegal.isEmpty()) {
            findings.warning(
                    sink + "the rows of " + some(illegal) + " will be dead letters, since they make no topic name: "
                            + TopicTemplate.RULE + ". Exclude those tables, or give them a sink with a fixed topic.");
        }
        Set<String> unreadable = new TreeSet<>();
        try (KafkaAdmin admin = new KafkaAdmin(clients, BRIEFLY)) {
            if (!topics.isEmpty()) {
                admin.describe(topics.values()).forEach((name, topic) -> {
                    if (topic.denies(AclOperation.READ)) {
                        unreadable.add(name);
                    }
                });
            }
        } catch (Failure down) {
            // The check of the sink itself reports that.
        }
        if (!unreadable.isEmpty()) {
            findings.warning(KafkaFailures.unreadable(clients.config(), some(List.copyOf(unreadable)))
                    .text());
        }
    }

    private static String some(List<String> names) {
        return names.size() <= NAMES_LISTED
                ? String.join(", ", names)
                : String.join(", ", names.subList(0, NAMES_LISTED)) + " and " + (names.size() - NAMES_LISTED) + " more";
    }
}
