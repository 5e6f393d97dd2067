package dev.relay.sink.kafka;

import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.failure.Threads;
import dev.relay.staging.TopicIds;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.admin.TopicDescription;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Notices that a mirror's topic has been deleted, made again or left behind on other brokers, and has its tables copied again. */
final class LostTopics {
    private static final Logger LOG = LoggerFactory.getLogger(LostTopics.class);

    private final TopicTemplate template;
    private final KafkaAdmin admin;
    private final TopicIds ids;
    private final Set<String> written = new HashSet<>();
    private final Interval reviewAgain = new Interval(Duration.ofSeconds(10));
    private @Nullable Thread reviewer;

    LostTopics(TopicTemplate template, KafkaAdmin admin, TopicIds ids) {
        this.template = template;
        this.admin = admin;
        this.ids = ids;
    }

    /** Records a topic's id before its first row. Only a topic that is new to this worker costs a request. */
    void beforeWriting(Set<String> topics) {
        if (!written.containsAll(topics)) {
            List<String> fresh = topics.stream().filter(written::add).toList();
            compare(fresh, ids.recorded());
        }
    }

    /** On a thread of its own, so that brokers that are down do not hold up a worker that has nothing for them. */
    void review() {
        if ((reviewer == null || !reviewer.isAlive()) && reviewAgain.due()) {
            reviewer = Threads.start("topic-ids", () -> {
                try {
                    Map<String, String> recorded = ids.recorded();
                    compare(recorded.keySet(), recorded);
                } catch (Failure outage) {
                    // The next review tries again, and a write reports it.
                }
            });
        }
    }

    /** The record is read before Kafka is asked, so an id that differs is never older than the recorded one. */
    private void compare(Collection<String> topics, Map<String, String> recorded) {
        if (topics.isEmpty()) {
            return;
        }
        admin.describe(topics).forEach((name, topic) -> {
            TopicDescription description = topic.description();
            String id = description == null ? TopicIds.MISSING : String.valueOf(description.topicId());
            String former = recorded.getOrDefault(name, TopicIds.MISSING);
            if (topic.hidden() || id.equals(former)) {
                return;
            }
            if (former.equals(TopicIds.MISSING)) {
                ids.add(name, id);
            } else if (ids.replace(
                    name, former, id, table -> template.fill(table).equals(name))) {
                LOG.warn(
                        "{}: the topic {} is not the one that Relay has written to, so its tables are copied again.",
                        ids.claims().pipeline(),
                        name);
            }
        });
    }
}
