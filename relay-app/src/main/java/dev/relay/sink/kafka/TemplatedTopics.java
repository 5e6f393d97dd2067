package dev.relay.sink.kafka;

import dev.relay.failure.Interval;
import dev.relay.failure.Waits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.jspecify.annotations.Nullable;

/**
 * Finds out which of the topics that rows name can be written to. The producer would wait for each missing one in turn,
 * and then fail the whole batch. One thread.
 */
final class TemplatedTopics {
    private static final String MISSING = " does not exist";
    private static final String DENIED = " does not let this user write. Allow it Write";
    private static final String RETRIES = ", and Relay sends the row by itself";
    private static final Pattern MENDABLE = Pattern.compile("the topic (\\S+)(?:" + MISSING + "|" + DENIED + ")");
    private static final int MOST_REMEMBERED = 100_000;

    // How long a broker may take to create a topic: if it says that it does, if it does not say, and once it has not.
    private static final Duration EXPECTED_WAIT = Duration.ofSeconds(15);
    private static final Duration TRIAL_WAIT = Duration.ofSeconds(4);
    private static final Duration BRIEF_WAIT = Duration.ofMillis(200);

    private final KafkaClients clients;
    private final KafkaAdmin admin;
    private final Set<String> writable = new HashSet<>();
    private final Set<String> requested = new HashSet<>();
    private final Interval requestAgain = new Interval(Duration.ofMinutes(1));
    private final Interval listAgain = new Interval(Duration.ofSeconds(2));
    private Map<String, String> listed = Map.of();
    private @Nullable Duration creationWait;

    TemplatedTopics(KafkaClients clients, KafkaAdmin admin) {
        this.clients = clients;
        this.admin = admin;
    }

    /** Those of the topics that can take no record now, each with the reason for its rows' dead letters. */
    Map<String, String> unusable(Set<String> topics) {
        if (writable.containsAll(topics)) {
            return Map.of();
        }
        if (writable.size() > MOST_REMEMBERED) {
            writable.clear();
        }
        Map<String, String> reasons = new HashMap<>();
        List<String> unknown = new ArrayList<>();
        for (String topic : topics) {
            if (!TopicTemplate.isLegal(topic)) {
                reasons.put(
                        topic,
                        "the row gives its topic an illegal name: \""
                                + topic.substring(0, Math.min(topic.length(), 300)) + "\" is not a topic name: "
                                + TopicTemplate.RULE);
            } else if (!writable.contains(topic)) {
                unknown.add(topic);
            }
        }
        List<String> missing = sort(unknown, reasons);
        create(missing, reasons);
        missing.stream()
                .filter(topic -> !writable.contains(topic))
                .forEach(topic -> reasons.putIfAbsent(topic, whyMissing(topic)));
        return reasons;
    }

    /** Notes each topic as writable or as denied, and returns the rest, which are missing. */
    private List<String> sort(List<String> topics, Map<String, String> reasons) {
        List<String> missing = new ArrayList<>();
        if (!topics.isEmpty()) {
            admin.describe(topics).forEach((name, topic) -> {
                if (topic.isMissing()) {
                    missing.add(name);
                } else if (topic.denies(AclOperation.WRITE)) {
                    reasons.put(name, "the topic " + name + DENIED + RETRIES);
                } else {
                    writable.add(name);
                    requested.remove(name);
                }
            });
        }
        return missing;
    }

    /** Has the broker create topics on demand, if it does that, and waits for as long as it makes progress. */
    private void create(List<String> missing, Map<String, String> reasons) {
        if (requestAgain.due()) {
            requested.clear();
        }
        List<String> fresh = missing.stream().filter(requested::add).toList();
        Optional<Boolean> creates = fresh.isEmpty() ? Optional.of(false) : admin.createsTopics();
        if (!creates.orElse(true)) {
            return;
        }
        Duration usualWait = creates.isPresent() ? EXPECTED_WAIT : TRIAL_WAIT;
        List<String> waiting = request(fresh);
        Interval givenUp = new Interval(creationWait == null ? usualWait : creationWait);
        givenUp.restart();
        while (!waiting.isEmpty()) {
            Waits.sleep(Duration.ofMillis(20));
            List<String> left = sort(waiting, reasons);
            if (left.size() < waiting.size()) {
                creationWait = null;
                givenUp.restart();
            } else if (givenUp.due()) {
                creationWait = BRIEF_WAIT;
                return;
            }
            waiting = left.stream().filter(topic -> collision(topic).isEmpty()).toList();
        }
    }

    /** Returns those that the broker may now create. Asking for a topic's metadata is how any client has that done. */
    private List<String> request(List<String> topics) {
        List<String> allowed = new ArrayList<>();
        KafkaConsumer<byte[], byte[]> asker = clients.consumer(true);
        try {
            for (String topic : topics) {
                try {
                    asker.partitionsFor(topic);
                    allowed.add(topic);
                } catch (TopicAuthorizationException mayNotCreate) {
                    // It stays missing, until someone who may creates it.
                }
            }
        } finally {
            asker.close(CloseOptions.timeout(Duration.ZERO));
        }
        return allowed;
    }

    private String whyMissing(String topic) {
        return "the topic " + topic + MISSING
                + collision(topic)
                        .map(other -> ", and " + TopicTemplate.collision(other))
                        .orElse(", and the broker did not create it. Create it" + RETRIES);
    }

    private Optional<String> collision(String topic) {
        return listedAs(topic).filter(other -> !other.equals(topic));
    }

    /** The existing topic that Kafka takes for this one. One list serves all, since thousands may be missing. */
    private Optional<String> listedAs(String topic) {
        if (listAgain.due()) {
            Map<String, String> names = new HashMap<>();
            admin.topicNames().forEach(name -> names.put(TopicTemplate.unified(name), name));
            listed = names;
            listAgain.restart();
        }
        return Optional.ofNullable(listed.get(TopicTemplate.unified(topic)));
    }

    /** Whether a reason is that a topic is closed to this user, and so may hold rows that Relay cannot reach. */
    static boolean isDenial(String reason) {
        return reason.endsWith(DENIED + RETRIES);
    }

    /** Whether the reason is one of this class's, from any worker, and its topic can now be written to. */
    boolean isMended(String reason) {
        Matcher mendable = MENDABLE.matcher(reason);
        if (!mendable.lookingAt()) {
            return false;
        }
        String topic = mendable.group(1);
        // What was true when this worker last looked does not outweigh another's newer dead letter.
        writable.remove(topic);
        if (listedAs(topic).filter(topic::equals).isPresent()) {
            sort(List.of(topic), new HashMap<>());
        }
        return writable.contains(topic);
    }
}
