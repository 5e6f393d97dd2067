package dev.relay.faults;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.TcpProxy;
import java.util.List;
import java.util.Map;

/** A database for an {@code sql} sink, on a server that is someone else's to stop. */
record PostgresWarehouse(Postgres server, String database, TcpProxy proxy) implements SinkServer {
    PostgresWarehouse(Postgres server) {
        this(server, server.createDatabase(), TcpProxy.to(server.port()));
    }

    @Override
    public String name() {
        return "postgresql";
    }

    @Override
    public String mirrorSink() {
        return "type: sql, url: \"" + proxy.route(server.url(database)) + "\"";
    }

    @Override
    public List<JsonNode> rows(String table, Map<String, String> types) {
        return new PostgresTables(server, database).rows(table);
    }

    @Override
    public void close() {
        proxy.close();
    }
}
