package dev.relay.faults.schemas;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.Unchecked;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** An {@code sql} sink in PostgreSQL, read just as the source is. It has two of the source's four extensions. */
final class PostgresCopy implements OtherSink {
    private final Postgres server;
    private final String database;
    private final Sql session;

    PostgresCopy(Postgres server) {
        this.server = server;
        database = server.createDatabase();
        session = new Sql(
                Unchecked.get(() -> server.connect(database)), "create extension citext; create extension hstore");
    }

    @Override
    public String name() {
        return "postgresql";
    }

    @Override
    public Map<String, Object> settings(Pipeline pipeline) {
        return Map.of("type", "sql", "url", server.url(database), "keep", "latest");
    }

    @Override
    public List<JsonNode> rows(Pipeline pipeline, SourceTable table) {
        List<JsonNode> rows = new ArrayList<>();
        for (SourceTable copy : SourceTable.in(session, table.schema())) {
            if (copy.name().equals(table.name())) {
                for (Map<String, SourceTable.Cell> cells : copy.rows(session)) {
                    ObjectNode row = Json.MAPPER.createObjectNode();
                    cells.forEach((name, cell) -> row.set(name, cell.json()));
                    rows.add(row.without("_relay_row"));
                }
            }
        }
        return rows;
    }

    @Override
    public boolean converts() {
        return true;
    }

    @Override
    public void close() {
        session.close();
        server.execute("postgres", "drop database " + database + " with (force)");
    }
}
