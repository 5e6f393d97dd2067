package dev.relay.sink.kafka;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Origin;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.sink.ExactlyOnceSink;
import dev.relay.staging.TopicClaims;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.acl.AclOperation;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Empties a table in its topic: with one record that has no key or, where the format has none or the topic
 * refuses it because it is compacted, with a tombstone for each live key. A truncate is a barrier, so no other worker writes meanwhile.
 */
final class Truncates implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Truncates.class);

    /** Few enough to commit well within a transaction's timeout. A repeat finds only the keys that are still live. */
    private static final int TOMBSTONES_AT_A_TIME = 20_000;

    /** The reason that a truncate on a compacted topic was given when it became a dead letter, in format 1. */
    private static final Pattern REFUSED_BY_COMPACTION =
            Pattern.compile("Kafka refuses the record: for (\\S+), it says: .*without key");

    private final KafkaClients clients;
    private final KafkaAdmin admin;
    private final Transactions transactions;
    private final Origin origin;
    private final TopicClaims claims;

    /** Truncates come in runs, as from a recover, and the tables of a run may share a topic. So the index is kept a while. */
    private final Interval indexExpiry = new Interval(Duration.ofMinutes(1));

    private @Nullable TopicIndex index;
    private int uncommitted;

    Truncates(KafkaClients clients, KafkaAdmin admin, Transactions transactions, Origin origin, TopicClaims claims) {
        this.clients = clients;
        this.admin = admin;
        this.transactions = transactions;
        this.origin = origin;
        this.claims = claims;
    }

    /** Tombstones need no receipt, since a repeat finds their keys gone. */
    void apply(
            ChangeEvent truncate,
            ProducerRecord<byte[], byte[]> keyless,
            boolean isInFormat,
            ExactlyOnceSink.@Nullable Journal journal) {
        TableSchema table = truncate.schema();
        String topic = keyless.topic();
        if (claims.replaceIfLate(truncate.seq(), table.table())) {
            return;
        }
        if (isInFormat) {
            transactions.begin();
            transactions.send(keyless, 0);
            // The refusal tells what the topic's settings would, and needs no right to read them.
            if (transactions.end(journal) == null) {
                return;
            }
        }
        if (!admin.describe(topic).denies(AclOperation.READ)) {
            tombstoneLiveKeys(table, keyless);
        } else if (claims.mayHaveSent(topic, table.table())) {
            throw KafkaFailures.unreadable(clients.config(), topic).about("truncating " + table.table());
        }
    }

    private void tombstoneLiveKeys(TableSchema table, ProducerRecord<byte[], byte[]> keyless) {
        String topic = keyless.topic();
        if (index == null) {
            index = new TopicIndex(
                    new TopicScanner(clients, admin),
                    new RecordReader(clients.config().newEncoding()),
                    new TopicIndex.Owner(origin.capture(), table.database(), claims.unmarkedTables()),
                    true,
                    (name, row) -> 0);
        }
        index.catchUp(topic);
        TableHistory history = index.history(topic, table.table());
        long[] unsure = {0};
        index.forEachRow(topic, table.table(), (key, row) -> {
            if (history.isOwn(row.writer())) {
                // The row's own partition, which is not the key's usual one if partitions have been added since.
                send(new ProducerRecord<>(topic, row.position().partition(), key, null, keyless.headers()));
            } else if (row.writer() == TopicIndex.Writer.UNMARKED) {
                unsure[0]++;
            }
        });
        commit();
        indexExpiry.restart();
        if (unsure[0] > 0) {
            LOG.warn(
                    "{}: truncating {} left {} keys in {}, which an earlier release wrote for this pipeline or for a"
                            + " shard. Run relay backfill for every shard: the keys that then still have no {} header are stale.",
                    claims.pipeline(),
                    table.table(),
                    unsure[0],
                    topic,
                    KafkaRecords.ORIGIN);
        }
    }

    private void send(ProducerRecord<byte[], byte[]> tombstone) {
        if (uncommitted++ == 0) {
            transactions.begin();
        }
        transactions.send(tombstone, KafkaRecords.size(tombstone));
        if (uncommitted == TOMBSTONES_AT_A_TIME || transactions.hasFailed()) {
            commit();
        }
    }

    private void commit() {
        Exception refusal = uncommitted == 0 ? null : transactions.end();
        uncommitted = 0;
        if (refusal != null) {
            throw Failure.needsPerson(KafkaFailures.name(clients.config()) + " refuses a truncate's tombstones: "
                    + refusal.getMessage() + " Change the topic's settings so that it takes them.");
        }
    }

    /** Whether it is the reason of a truncate that an earlier release left, and that can now be done. */
    boolean isMended(String reason) {
        Matcher refused = REFUSED_BY_COMPACTION.matcher(reason);
        return refused.lookingAt() && !admin.describe(refused.group(1)).denies(AclOperation.READ);
    }

    void review() {
        if (indexExpiry.due()) {
            close();
        }
    }

    @Override
    public void close() {
        if (index != null) {
            index.close();
            index = null;
        }
    }
}
