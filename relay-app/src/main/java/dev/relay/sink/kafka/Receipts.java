package dev.relay.sink.kafka;

import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import org.apache.kafka.clients.admin.AlterConsumerGroupOffsetsResult;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/**
 * The receipts of {@code exactly_once}. Besides records, a transaction can commit only a consumer group's offsets, so a
 * receipt is the metadata of such an offset. Each worker has a group of its own, named like its transactional id. Kafka
 * takes offsets only for partitions that exist, so a receipt goes to the first of a topic that its write has used.
 */
record Receipts(KafkaClients clients) {
    /** A new receipt. It starts with the topic, so that it says where to look for it. */
    static String on(String topic) {
        return topic + " " + Long.toHexString(ThreadLocalRandom.current().nextLong());
    }

    static Map<TopicPartition, OffsetAndMetadata> asOffset(String receipt) {
        return Map.of(partition(receipt), new OffsetAndMetadata(0, receipt));
    }

    private static TopicPartition partition(String receipt) {
        return new TopicPartition(receipt.substring(0, receipt.indexOf(' ')), 0);
    }

    /** Asks no broker. */
    ConsumerGroupMetadata group(long worker) {
        return inGroup(worker, KafkaConsumer::groupMetadata);
    }

    /** A consumer waits for an offset whose transaction is still ending, where an admin client would leave it out. */
    boolean isCommitted(long worker, String receipt) {
        TopicPartition partition = partition(receipt);
        OffsetAndMetadata found = inGroup(worker, consumer -> consumer.committed(Set.of(partition)))
                .get(partition);
        return found != null && found.metadata().equals(receipt);
    }

    private <T> T inGroup(long worker, Function<KafkaConsumer<?, ?>, T> request) {
        try {
            KafkaConsumer<?, ?> consumer = clients.consumerIn(groupId(worker));
            try {
                return request.apply(consumer);
            } finally {
                consumer.close(CloseOptions.timeout(Duration.ZERO));
            }
        } catch (KafkaException failed) {
            throw KafkaFailures.classify(clients.config(), failed);
        }
    }

    /** Tries the right on a group that no worker has. Nothing is stored, since no topic has such a partition. */
    void checkGroupAcl(KafkaAdmin admin) {
        Map<TopicPartition, OffsetAndMetadata> nowhere =
                Map.of(new TopicPartition("relay", Integer.MAX_VALUE), new OffsetAndMetadata(0));
        AlterConsumerGroupOffsetsResult result = admin.ask(
                client -> KafkaFuture.completedFuture(client.alterConsumerGroupOffsets(groupId(-1), nowhere)));
        try {
            result.all().get();
        } catch (ExecutionException | InterruptedException refused) {
            if (!(refused.getCause() instanceof UnknownTopicOrPartitionException
                    || refused.getCause() instanceof TopicAuthorizationException)) {
                throw KafkaFailures.classify(clients.config(), refused);
            }
        }
    }

    private String groupId(long worker) {
        return KafkaClients.transactionalId(worker, clients.config().name());
    }
}
