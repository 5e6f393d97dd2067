package dev.relay.faults;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.Postgres;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The sinks that a run has beside Kafka. Each gets both the stock and the ledger, over a link that fails with Kafka's. */
record OtherSinks(List<SinkServer> servers) implements AutoCloseable {
    private static final Set<String> LASTING_COLUMNS = Set.of("id", "account", "version", "amount", "note");

    /** The warehouse crashes with the primary, unless a failover would take back what it has committed. */
    static OtherSinks beside(Cluster cluster, Set<SinkType> types) {
        Topology topology = cluster.topology;
        return start(
                types,
                () -> (topology.replicated() ? new PostgresService(topology.postgresVersion(), false) : cluster.primary)
                        .server());
    }

    /** An {@code sql} sink gets a MariaDB, and a database on the given server. */
    static OtherSinks start(Set<SinkType> types, Supplier<Postgres> warehouse) {
        return new OtherSinks(types.stream()
                .<SinkServer>flatMap(type -> switch (type) {
                    case HTTP -> Stream.of(new WebhookReceiver());
                    case SQL -> Stream.of(new PostgresWarehouse(warehouse.get()), new MariaDbWarehouse());
                    case OPENSEARCH -> Stream.of(new SearchIndexes());
                })
                .toList());
    }

    Link link() {
        return new Link(servers.stream().map(SinkServer::proxy).toList());
    }

    /** Items for a pipeline's list of sinks. */
    String configuration(Function<SinkServer, String> settings) {
        return servers.stream()
                .map(server -> "- {name: %s, %s}"
                        .formatted(server.name(), settings.apply(server))
                        .indent(6))
                .collect(joining());
    }

    Map<String, Tally> check(PostgresTables primary, Ledger ledger) {
        Map<String, Tally> tallies = new TreeMap<>();
        for (SinkServer server : servers) {
            Tally stock = new Tally();
            primary.compare(Stock.TOPIC, server, stock);
            tallies.put("stock in " + server.name(), stock);
            tallies.put(
                    "ledger in " + server.name(),
                    server instanceof WebhookReceiver receiver
                            ? receiver.check(ledger.committedRows())
                            : checkNewest(primary, server));
        }
        return tallies;
    }

    private static Tally checkNewest(PostgresTables primary, SinkServer server) {
        Tally tally = new Tally();
        Checker.compare(
                byAccount(primary.json(
                        "select distinct on (account) to_jsonb(t) from ledger t order by account, version desc")),
                byAccount(server.rows(Ledger.TOPIC, primary.types(Ledger.TOPIC))),
                tally);
        return tally;
    }

    private static Map<String, String> byAccount(List<JsonNode> events) {
        return PostgresTables.byKey(Ledger.TOPIC, events, List.of("account"), LASTING_COLUMNS::contains);
    }

    @Override
    public void close() {
        servers.forEach(SinkServer::close);
    }
}
