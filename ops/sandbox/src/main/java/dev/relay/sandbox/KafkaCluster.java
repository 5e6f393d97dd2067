package dev.relay.sandbox;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.awaitility.Awaitility;

/**
 * Local KRaft nodes, each both broker and controller. Every partition is on all of them, and a write needs a majority.
 * Clients reach each broker through a proxy, while the brokers reach each other directly.
 */
public final class KafkaCluster implements AutoCloseable {
    /** The sandbox gives this topic one partition, so its leader coordinates every transaction. */
    public static final TopicPartition TRANSACTIONS = new TopicPartition("__transaction_state", 0);

    private final List<ProxiedKafka> members;
    private final Admin admin;

    private KafkaCluster(List<ProxiedKafka> members) {
        this.members = members;
        // No node is ready before a majority runs, so they start side by side.
        CompletableFuture.allOf(members.stream()
                        .map(member ->
                                CompletableFuture.runAsync(member.broker()::start, task -> new Thread(task).start()))
                        .toArray(CompletableFuture[]::new))
                .join();
        admin = Admin.create(Map.of("bootstrap.servers", brokers()));
        await("every broker", () -> admin.describeCluster().nodes().get().size() == members.size());
    }

    /** The settings override the sandbox's, on every node. */
    public static KafkaCluster start(int size, Map<String, String> overrides) {
        List<String> controllers =
                Stream.generate(() -> "127.0.0.1:" + Ports.free()).limit(size).toList();
        Map<String, String> shared = new HashMap<>();
        shared.put(
                "controller.quorum.voters",
                IntStream.range(0, size)
                        .mapToObj(id -> id + "@" + controllers.get(id))
                        .collect(joining(",")));
        shared.put("inter.broker.listener.name", "PEERS");
        shared.put("listener.security.protocol.map", "PLAINTEXT:PLAINTEXT,PEERS:PLAINTEXT,CONTROLLER:PLAINTEXT");
        Stream.of("default", "offsets.topic", "transaction.state.log")
                .forEach(topics -> shared.put(topics + ".replication.factor", "" + size));
        Stream.of("min.insync.replicas", "transaction.state.log.min.isr")
                .forEach(name -> shared.put(name, "" + (size / 2 + 1)));
        shared.putAll(overrides);
        return new KafkaCluster(IntStream.range(0, size)
                .mapToObj(id -> {
                    Map<String, String> settings = new HashMap<>(shared);
                    settings.put("node.id", "" + id);
                    settings.put(BrokerSettings.CONTROLLER_ADDRESS, controllers.get(id));
                    settings.put(BrokerSettings.SECOND_LISTENER, "PEERS://127.0.0.1:" + Ports.free());
                    return ProxiedKafka.create(settings);
                })
                .toList());
    }

    /** In the order of their node ids, from 0. */
    public List<ProxiedKafka> members() {
        return members;
    }

    public String brokers() {
        return members.stream().map(ProxiedKafka::brokers).collect(joining(","));
    }

    /** The cluster's own client, which the caller leaves open. */
    public Admin admin() {
        return admin;
    }

    public void createTopic(String name, int partitions) {
        NewTopic topic = new NewTopic(name, partitions, (short) members.size());
        Unchecked.run(() -> admin.createTopics(List.of(topic)).all().get());
        await("topic " + name, () -> partitions().containsKey(new TopicPartition(name, 0)));
    }

    /** Waits until every replica is in sync, so that the caller may take this broker away. */
    public Kafka leaderOf(TopicPartition partition) {
        return members.get(Optional.ofNullable(awaitInSync().get(partition))
                        .orElseThrow()
                        .leader()
                        .id())
                .broker();
    }

    /** Gives every partition another leader, as a rebalancing tool does. That moves the coordinators too. */
    public void moveLeaders() {
        Map<TopicPartition, List<Integer>> wanted = awaitInSync().entrySet().stream()
                .collect(toMap(Map.Entry::getKey, entry -> nextLeaderFirst(entry.getValue())));
        Unchecked.run(() -> admin.alterPartitionReassignments(wanted.entrySet().stream()
                        .collect(toMap(
                                Map.Entry::getKey,
                                entry -> Optional.of(new NewPartitionReassignment(entry.getValue())))))
                .all()
                .get());
        await("the new leaders", () -> {
            admin.electLeaders(ElectionType.PREFERRED, wanted.keySet())
                    .partitions()
                    .get();
            return partitions().entrySet().stream()
                    .filter(entry -> wanted.containsKey(entry.getKey()))
                    .allMatch(entry -> wanted.getOrDefault(entry.getKey(), List.of())
                                    .indexOf(entry.getValue().leader().id())
                            == 0);
        });
    }

    private static List<Integer> nextLeaderFirst(TopicPartitionInfo partition) {
        List<Integer> replicas =
                new ArrayList<>(partition.replicas().stream().map(Node::id).toList());
        Collections.rotate(replicas, -replicas.indexOf(partition.leader().id()) - 1);
        return replicas;
    }

    private Map<TopicPartition, TopicPartitionInfo> awaitInSync() {
        Map<TopicPartition, TopicPartitionInfo> seen = new HashMap<>();
        await("every replica to be in sync", () -> {
            seen.putAll(partitions());
            return seen.values().stream()
                    .allMatch(partition ->
                            partition.leader() != null && partition.isr().size() == members.size());
        });
        return seen;
    }

    private Map<TopicPartition, TopicPartitionInfo> partitions() throws Exception {
        Map<TopicPartition, TopicPartitionInfo> all = new HashMap<>();
        admin.describeTopics(admin.listTopics(new ListTopicsOptions().listInternal(true))
                        .names()
                        .get())
                .allTopicNames()
                .get()
                .forEach((name, topic) -> topic.partitions()
                        .forEach(partition -> all.put(new TopicPartition(name, partition.partition()), partition)));
        return all;
    }

    private static void await(String what, Callable<Boolean> condition) {
        Awaitility.await(what)
                .atMost(Duration.ofMinutes(2))
                .pollInSameThread()
                .ignoreExceptions()
                .until(condition);
    }

    @Override
    public void close() {
        admin.close(Duration.ZERO);
        for (ProxiedKafka member : members) {
            member.proxy().close();
            member.broker().close();
        }
    }
}
