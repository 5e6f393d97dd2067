package dev.relay.faults;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.SearchServer;
import dev.relay.sandbox.TcpProxy;
import java.util.List;
import java.util.Map;

/** An OpenSearch with an index for each table. */
final class SearchIndexes implements SinkServer {
    private final SearchServer server = SearchServer.openSearch();
    private final TcpProxy proxy = TcpProxy.to(server.port());

    @Override
    public String name() {
        return "opensearch";
    }

    @Override
    public TcpProxy proxy() {
        return proxy;
    }

    @Override
    public String mirrorSink() {
        return proxy.route(server.sinkSettings()) + ", index: \"{table}\"";
    }

    @Override
    public String ledgerSink() {
        return documentsSink(Ledger.TOPIC) + ", keep: latest";
    }

    @Override
    public String documentsSink(String table) {
        return proxy.route(server.sinkSettings()) + ", index: " + table;
    }

    @Override
    public List<JsonNode> rows(String table, Map<String, String> types) {
        return List.copyOf(server.documents(table).values());
    }

    @Override
    public void close() {
        proxy.close();
        server.close();
    }
}
