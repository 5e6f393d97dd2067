package dev.relay.enrich;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.postgres.TableName;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.Collections;
import java.util.List;
import org.apache.commons.io.function.Uncheck;
import org.jdbi.v3.core.Handle;

/** How the primary would run a lookup's statement for a typical batch. */
record Plan(JsonNode root) {
    private static final int TYPICAL_KEYS = 500;
    private static final int LARGE_TABLE_ROWS = 10_000;
    private static final ObjectMapper JSON = new ObjectMapper();

    static Plan of(Connection connection, String sql, KeyList keys) throws SQLException {
        try (PreparedStatement explain = connection.prepareStatement("explain (format json, verbose) " + sql)) {
            for (int index = 1; index <= keys.parts().size(); index++) {
                explain.setObject(
                        index, "{" + String.join(",", Collections.nCopies(TYPICAL_KEYS, "NULL")) + "}", Types.OTHER);
            }
            ResultSet row = explain.executeQuery();
            row.next();
            String json = row.getString(1);
            return new Plan(Uncheck.get(() -> JSON.readTree(json)).path(0).path("Plan"));
        }
    }

    double cost() {
        return root.path("Total Cost").asDouble();
    }

    /** The large tables that it reads whole. */
    List<String> scannedTables(Handle primary) {
        return root.findParents("Relation Name").stream()
                .filter(node -> node.path("Node Type").asText().equals("Seq Scan"))
                .map(node -> new TableName(
                        node.path("Schema").asText(), node.path("Relation Name").asText()))
                .distinct()
                .filter(table -> primary.select("""
                                select reltuples > ? from pg_class join pg_namespace n on n.oid = relnamespace
                                where nspname = ? and relname = ?
                                """, LARGE_TABLE_ROWS, table.schema(), table.name())
                        .mapTo(boolean.class)
                        .one())
                .map(TableName::toString)
                .toList();
    }
}
