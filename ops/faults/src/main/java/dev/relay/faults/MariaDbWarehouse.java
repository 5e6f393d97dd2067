package dev.relay.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.format.DateTimeFormatter.ISO_LOCAL_DATE_TIME;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.sandbox.MariaDb;
import dev.relay.sandbox.TcpProxy;
import dev.relay.sandbox.Unchecked;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** A MariaDB for an {@code sql} sink. */
final class MariaDbWarehouse implements SinkServer {
    private final MariaDb server = MariaDb.start();
    private final TcpProxy proxy = TcpProxy.to(server.port());

    @Override
    public String name() {
        return "mariadb";
    }

    @Override
    public TcpProxy proxy() {
        return proxy;
    }

    @Override
    public String mirrorSink() {
        return "type: sql, url: \"mariadb://%s:%s@127.0.0.1:%d\""
                .formatted(MariaDb.SUPERUSER, MariaDb.PASSWORD, proxy.port());
    }

    @Override
    public List<JsonNode> rows(String table, Map<String, String> types) {
        return Unchecked.get(() -> {
            try (Connection connection = server.connect();
                    Statement select = connection.createStatement();
                    ResultSet row = select.executeQuery("select * from public.`" + table + "`")) {
                List<JsonNode> rows = new ArrayList<>();
                while (row.next()) {
                    ObjectNode json = JsonNodeFactory.instance.objectNode();
                    for (int column = 1; column <= row.getMetaData().getColumnCount(); column++) {
                        String name = row.getMetaData().getColumnName(column);
                        if (row.getObject(column) != null) {
                            put(json, name, types.getOrDefault(name, "text"), row);
                        }
                    }
                    rows.add(json);
                }
                return rows;
            }
        });
    }

    private static void put(ObjectNode json, String name, String type, ResultSet row) throws SQLException {
        switch (type.endsWith("[]") ? "jsonb" : type) {
            case "smallint", "integer", "bigint", "numeric" -> json.put(name, row.getBigDecimal(name));
            case "boolean" -> json.put(name, row.getBoolean(name));
            case "bytea" -> json.put(name, "\\x" + HexFormat.of().formatHex(row.getBytes(name)));
            case "jsonb" -> json.set(name, RowJson.parse(row.getString(name).getBytes(UTF_8)));
            case "timestamp with time zone" ->
                json.put(name, ISO_LOCAL_DATE_TIME.format(row.getObject(name, LocalDateTime.class)) + "+00:00");
            default -> json.put(name, row.getString(name));
        }
    }

    @Override
    public void close() {
        proxy.close();
        server.close();
    }
}
