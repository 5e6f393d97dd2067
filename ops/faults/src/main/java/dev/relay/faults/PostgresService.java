package dev.relay.faults;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.PostgresPair;
import dev.relay.sandbox.Rows;
import dev.relay.sandbox.TcpProxy;
import dev.relay.sandbox.Unchecked;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** The primary or staging, whichever server has that role now, and the addresses that lead to it. */
final class PostgresService {
    /** Frequent checkpoints keep recovery short, so that more faults fit in a run. */
    /** Doctor asks for commit timestamps, since the ledger's ids come from a cached sequence. */
    private static final Map<String, String> SETTINGS =
            Map.of("checkpoint_timeout", "30s", "track_commit_timestamp", "on");

    /** Either it names every member, or it is one address that moves to the promoted server. */
    final class Address extends Link {
        private final boolean multiHost;

        private Address(boolean multiHost) {
            super((multiHost ? members : List.of(server()))
                    .stream().map(member -> TcpProxy.to(member.port())).toList());
            this.multiHost = multiHost;
        }

        String url(String database) {
            String hosts =
                    proxies.stream().map(proxy -> "127.0.0.1:" + proxy.port()).collect(joining(","));
            return members.get(0).url(database).replaceFirst("@[^/]*", "@" + hosts);
        }
    }

    private final @Nullable PostgresPair pair;
    private final List<Postgres> members;
    private final List<Address> addresses = new CopyOnWriteArrayList<>();

    PostgresService(int version, boolean withStandby) {
        pair = withStandby ? PostgresPair.start(version, SETTINGS) : null;
        members = pair == null ? List.of(Postgres.startLocal(version, SETTINGS)) : pair.members();
    }

    Postgres server() {
        return pair == null ? members.get(0) : pair.primary();
    }

    PostgresPair pair() {
        return requireNonNull(pair);
    }

    Address address(boolean multiHost) {
        Address address = new Address(multiHost);
        addresses.add(address);
        return address;
    }

    /** Through no proxy. */
    String url() {
        return pair == null ? server().url(Cluster.DATABASE) : pair.url(Cluster.DATABASE);
    }

    /**
     * Promotes the standby, once the caller has stopped the primary. The former primary's proxies close, because libpq
     * tries the next host if a port refuses it, but not if the port accepts and then hangs up.
     */
    void promote() {
        int former = members.indexOf(server());
        addresses.stream()
                .filter(address -> address.multiHost)
                .forEach(address -> address.proxies.get(former).close());
        pair().promote();
        addresses.stream()
                .filter(address -> !address.multiHost)
                .forEach(address -> address.proxies.get(0).moveTo(server().port()));
    }

    /** Makes the former primary the standby. */
    void rejoin() {
        pair().rejoin();
        Postgres standby = pair().standby();
        int index = members.indexOf(standby);
        for (Address address : addresses) {
            if (address.multiHost) {
                address.proxies.set(
                        index, TcpProxy.between(address.proxies.get(index).port(), standby.port()));
            }
        }
    }

    Connection connect() throws SQLException {
        return server().connect(Cluster.DATABASE);
    }

    void execute(String sql) {
        server().execute(Cluster.DATABASE, sql);
    }

    /** The one number that a query returns. */
    long ask(String sql) throws SQLException {
        return Long.parseLong(Rows.of(server(), Cluster.DATABASE, sql).get(0).get(0));
    }

    List<List<String>> rows(String database, String sql) {
        return Unchecked.get(() -> Rows.of(server(), database, sql));
    }

    String log() {
        return members.stream()
                .map(member -> "--- port " + member.port() + "\n" + member.log())
                .collect(joining());
    }
}
