package dev.relay.faults.schemas;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.DecimalNode;
import com.fasterxml.jackson.databind.node.IntNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.relay.sandbox.MariaDb;
import dev.relay.sandbox.Rows;
import dev.relay.sandbox.Unchecked;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** An {@code sql} sink in MariaDB. Any column there may have become text, so values are compared by what they spell. */
final class MariaDbCopy implements OtherSink {
    private final String url;
    private final String prefix;
    private final Connection connection;

    MariaDbCopy(MariaDb server, String round) {
        url = "mariadb://%s:%s@127.0.0.1:%d".formatted(MariaDb.SUPERUSER, MariaDb.PASSWORD, server.port());
        prefix = round + "_";
        connection = Unchecked.get(server::connect);
        query("set global max_connections = 1000");
    }

    @Override
    public String name() {
        return "mariadb";
    }

    @Override
    public Map<String, Object> settings(Pipeline pipeline) {
        return Map.of("type", "sql", "url", url, "schema", prefix + "{schema}", "keep", "latest");
    }

    @Override
    public List<JsonNode> rows(Pipeline pipeline, SourceTable table) {
        String database = prefix + table.schema();
        List<List<String>> columns = query("""
                select column_name, data_type from information_schema.columns
                where table_schema = %s and table_name = %s and column_name not in ('_relay_row', '_relay_key')
                """.formatted(literal(database), literal(table.name())));
        List<JsonNode> rows = new ArrayList<>();
        if (columns.isEmpty()) {
            return rows;
        }
        String list = columns.stream()
                .map(column -> (column.get(1).matches(".*(blob|binary)")
                                ? "concat('\\\\x', lower(hex(%s)))"
                                : "cast(%s as char)")
                        .formatted(quote(column.get(0))))
                .collect(joining(", "));
        for (List<String> values : query("select " + list + " from " + quote(database) + "." + quote(table.name()))) {
            ObjectNode row = Json.MAPPER.createObjectNode();
            for (int index = 0; index < values.size(); index++) {
                row.put(columns.get(index).get(0), values.get(index));
            }
            rows.add(row);
        }
        return rows;
    }

    @Override
    public boolean converts() {
        return true;
    }

    @Override
    public JsonNode comparable(JsonNode row) {
        return Json.mapScalars(row, this::spelled);
    }

    private JsonNode spelled(JsonNode value) {
        if (value.isBoolean()) {
            return IntNode.valueOf(value.asInt());
        }
        if (value.isNumber()) {
            return DecimalNode.valueOf(value.decimalValue().stripTrailingZeros());
        }
        if (!value.isTextual()) {
            return value;
        }
        String text = value.asText();
        JsonNode parsed = Json.parse(text);
        if (!parsed.equals(value) && !parsed.isMissingNode()) {
            return comparable(parsed);
        }
        // A time has all six digits of a second there, and a moment has no T and no zone.
        return TextNode.valueOf(text.replaceFirst("^(\\d+-\\d\\d-\\d\\d)T", "$1 ")
                .replaceFirst("(\\d\\d:\\d\\d:\\d\\d)(?:(\\.\\d*[1-9])0*|\\.0+)?(?:\\+00(?::00)?)?( BC)?$", "$1$2$3"));
    }

    private static String quote(String name) {
        return '`' + name.replace("`", "``") + '`';
    }

    private static String literal(String text) {
        return "_utf8mb4 x'" + HexFormat.of().formatHex(text.getBytes(StandardCharsets.UTF_8)) + "'";
    }

    private List<List<String>> query(String sql) {
        return Unchecked.get(() -> Rows.of(connection, sql));
    }

    @Override
    public void close() {
        query("show databases").stream()
                .map(row -> row.get(0))
                .filter(name -> name.startsWith(prefix))
                .forEach(name -> query("drop database " + quote(name)));
        Unchecked.run(connection::close);
    }
}
