package dev.relay.faults;

import dev.relay.sandbox.KafkaCluster;
import dev.relay.sandbox.ProxiedKafka;
import dev.relay.sandbox.TopicReader;
import dev.relay.sandbox.Unchecked;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.ListOffsetsResult.ListOffsetsResultInfo;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;

/** The three services, and the links to them that all Relay's processes share. They last until the JVM exits. */
final class Cluster {
    static final String DATABASE = "postgres";

    /** Each is the name of a pipeline, of its table and of its topic. */
    static final List<String> TOPICS = List.of(Ledger.TOPIC, Stock.TOPIC);

    private static final int PARTITIONS = 6;

    /** A crashed broker cannot register again until its old session has run out. */
    private static final Map<String, String> BROKER_SETTINGS =
            Map.of("broker.session.timeout.ms", "4000", "broker.heartbeat.interval.ms", "500");

    final Topology topology;
    final PostgresService primary;
    final PostgresService staging;
    final KafkaCluster kafka;
    final Link brokerLink;

    /** For the ledger's queries. */
    final PostgresService.Address primaryLink;

    final PostgresService.Address subscriptionLink;
    final PostgresService.Address stockLink;

    /** One pipeline's address names both servers, and the other's moves. */
    Cluster(Topology topology, boolean ledgerNamesBoth) {
        this.topology = topology;
        primary = new PostgresService(topology.postgresVersion(), topology.replicated());
        staging = new PostgresService(topology.postgresVersion(), topology.replicated());
        if (topology.holdsSlots()) {
            primary.pair().holdLogicalSlotsForStandby(true);
        }
        primaryLink = primary.address(ledgerNamesBoth);
        subscriptionLink = primary.address(ledgerNamesBoth);
        stockLink = primary.address(!ledgerNamesBoth);
        kafka = KafkaCluster.start(topology.replicated() ? 3 : 1, BROKER_SETTINGS);
        brokerLink = new Link(kafka.members().stream().map(ProxiedKafka::proxy).toList());
        TOPICS.forEach(topic -> kafka.createTopic(topic, PARTITIONS));
    }

    TopicReader tail(String topic) {
        return new TopicReader(kafka.brokers(), topic);
    }

    /** The sum of the topic's end offsets. It waits for brokers that are away. */
    long topicEnd(String topic, IsolationLevel isolation) {
        Map<TopicPartition, OffsetSpec> ends = IntStream.range(0, PARTITIONS)
                .boxed()
                .collect(Collectors.toMap(number -> new TopicPartition(topic, number), number -> OffsetSpec.latest()));
        return Unchecked.get(() -> kafka.admin()
                        .listOffsets(ends, new ListOffsetsOptions(isolation).timeoutMs(120_000))
                        .all()
                        .get())
                .values()
                .stream()
                .mapToLong(ListOffsetsResultInfo::offset)
                .sum();
    }

    /** Waits until Relay has confirmed all that the primary has written so far. */
    void awaitCapture() {
        long end = Unchecked.get(() -> primary.ask("select pg_current_wal_lsn() - '0/0'"));
        String confirmed = "select min(confirmed_flush_lsn - '0/0') from pg_replication_slots";
        Waiting.until("staging has every row", () -> primary.ask(confirmed) >= end);
    }
}
