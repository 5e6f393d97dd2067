package dev.relay.enrich;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.config.Enrichment;
import dev.relay.config.Spelling;
import dev.relay.failure.Failure;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.postgres.TableName;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/**
 * An enrichment's statement, typed from the primary's catalog. It takes an array for each match column, and returns
 * each key's number, from 1, with the JSON of a row that matches it.
 *
 * @param keyTypes what each array's elements are read as
 * @param fields the query's columns
 * @param scannedTables large tables that the plan reads whole for every batch
 */
record LookupSql(String text, List<PgType> keyTypes, Map<String, PgType> fields, List<String> scannedTables) {
    private static final int TYPICAL_KEYS = 500;
    private static final int LARGE_TABLE_ROWS = 10_000;
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Pattern DIRECTION =
            Pattern.compile("(?is)(.+?)((?:\\s+(?:asc|desc))?(?:\\s+nulls\\s+(?:first|last))?)");

    /** The result is an expression over the query's row, {@code relay_row}. */
    static LookupSql prepare(Handle primary, Enrichment enrichment, List<PgType> eventTypes, String result)
            throws SQLException {
        try {
            return primary.inTransaction(transaction -> {
                transaction.execute("set transaction read only");
                return describe(transaction, enrichment, eventTypes, result);
            });
        } catch (SQLException error) {
            throw SqlFailures.mistakeIn(
                    "the query",
                    error,
                    "Correct it: one SELECT that writes and locks nothing, with no parameters, since Relay adds the lookup.");
        }
    }

    private static LookupSql describe(Handle primary, Enrichment enrichment, List<PgType> eventTypes, String result)
            throws SQLException {
        Connection connection = primary.getConnection();
        String query = Sql.enclose(enrichment.query());
        List<String> offered = columnsOf(connection, query);
        List<String> matched = enrichment.match().values().stream()
                .map(name -> column(name, offered, "match"))
                .toList();
        List<PgType> keyTypes = new ArrayList<>();
        Map<String, PgType> fields = typesOf(primary, query, offered);
        for (String column : matched) {
            PgType own = requireNonNull(fields.get(TableName.unquote(column)));
            if (own.element() != null) {
                throw Failure.needsPerson("match names the column " + column
                        + ", which is an array. Select its elements with unnest, and match on those.");
            }
            // Numbers, and dates, compare across their types. Any other key is read as the query's type, as an outbox's
            // text is.
            PgType events = eventTypes.get(keyTypes.size());
            keyTypes.add(events.category() == own.category() && "ND".indexOf(own.category()) >= 0 ? events : own);
        }
        String order = enrichment.orderBy().stream()
                .map(term -> ", relay_row." + ordering(term, offered))
                .collect(joining());
        UnaryOperator<String> statement = fence -> """
                select relay_key.n, coalesce(%s(%s)::text, 'null')
                from unnest(%s) with ordinality relay_key (%s, n),
                     lateral (select * from %s q where %s %s) relay_row
                order by relay_key.n%s
                """.formatted(
                fields.values().stream().allMatch(LookupSql::isPlain) ? "to_json" : "to_jsonb",
                result,
                keyTypes.stream().map(type -> "?::" + type.name() + "[]").collect(joining(", ")),
                each(matched, index -> "k" + index, ", "),
                Sql.withoutParameters(query),
                each(matched, index -> "q." + matched.get(index) + " = relay_key.k" + index, " and "),
                fence,
                enrichment.many() ? order : "");

        // A join suits most queries. One that groups its rows is only cheap when run key by key, which OFFSET 0 forces.
        JsonNode joined = plan(connection, statement.apply(""), keyTypes);
        JsonNode keyByKey = plan(connection, statement.apply("offset 0"), keyTypes);
        boolean join = joined.path("Total Cost").asDouble()
                <= 2 * keyByKey.path("Total Cost").asDouble();
        return new LookupSql(
                statement.apply(join ? "" : "offset 0"), keyTypes, fields, scannedTables(primary, keyByKey));
    }

    private static Map<String, PgType> typesOf(Handle primary, String query, List<String> columns) throws SQLException {
        List<@Nullable String> oids = Sql.rows(
                        primary.getConnection(),
                        "select %s from (select) one left join (select * from %s q limit 0) q on true"
                                .formatted(
                                        columns.stream()
                                                .map(name -> "pg_typeof(q." + Sql.identifier(name) + ")::oid")
                                                .collect(joining(", ")),
                                        query))
                .get(0);
        Map<String, PgType> types = new HashMap<>();
        for (int index = 0; index < columns.size(); index++) {
            types.put(columns.get(index), PgType.load(primary, Long.parseLong(requireNonNull(oids.get(index)))));
        }
        return types;
    }

    /** For these types to_json gives the values that to_jsonb does, and costs the primary less. */
    private static boolean isPlain(PgType type) {
        return switch (type.kind()) {
            case FLOAT, JSON, ARRAY -> false;
            case TEXT -> type.category() == 'S' || type.category() == 'E';
            default -> true;
        };
    }

    private static String each(List<String> matched, IntFunction<String> part, String separator) {
        return IntStream.range(0, matched.size()).mapToObj(part).collect(joining(separator));
    }

    private static List<String> columnsOf(Connection connection, String query) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            ResultSetMetaData columns = statement
                    .executeQuery("select * from " + query + " q limit 0")
                    .getMetaData();
            List<String> names = new ArrayList<>();
            for (int index = 1; index <= columns.getColumnCount(); index++) {
                if (names.contains(columns.getColumnLabel(index))) {
                    throw Failure.needsPerson("the query has two columns called \"" + columns.getColumnLabel(index)
                            + "\". Rename one with AS.");
                }
                names.add(columns.getColumnLabel(index));
            }
            return names;
        }
    }

    private static String column(String name, List<String> offered, String setting) {
        return Stream.of(name, TableName.unquote(name))
                .filter(offered::contains)
                .map(Sql::identifier)
                .findFirst()
                .orElseThrow(() -> Failure.needsPerson(setting + " names the column \"" + name
                        + "\", which the query does not select. Add it to the query. " + Spelling.hint(name, offered)));
    }

    private static String ordering(String term, List<String> offered) {
        Matcher parts = DIRECTION.matcher(term.strip());
        return offered.contains(term) || !parts.matches()
                ? column(term, offered, "order_by")
                : column(parts.group(1), offered, "order_by") + parts.group(2);
    }

    private static JsonNode plan(Connection connection, String sql, List<PgType> keyTypes) throws SQLException {
        try (PreparedStatement explain = connection.prepareStatement("explain (format json, verbose) " + sql)) {
            for (int index = 1; index <= keyTypes.size(); index++) {
                explain.setObject(
                        index, "{" + String.join(",", Collections.nCopies(TYPICAL_KEYS, "NULL")) + "}", Types.OTHER);
            }
            ResultSet row = explain.executeQuery();
            row.next();
            return JSON.readTree(row.getString(1)).path(0).path("Plan");
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
    }

    private static List<String> scannedTables(Handle primary, JsonNode plan) {
        return plan.findParents("Relation Name").stream()
                .filter(node -> node.path("Node Type").asText().equals("Seq Scan"))
                .map(node -> new TableName(
                        node.path("Schema").asText(), node.path("Relation Name").asText()))
                .distinct()
                .filter(table -> primary.select(
                                "select reltuples > ? from pg_class where oid = ?::text::regclass",
                                LARGE_TABLE_ROWS,
                                table.sql())
                        .mapTo(boolean.class)
                        .one())
                .map(TableName::toString)
                .toList();
    }
}
