package dev.relay.enrich;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.relay.config.Enrichment;
import dev.relay.config.Spelling;
import dev.relay.failure.Failure;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.postgres.TableName;
import java.sql.Connection;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/**
 * An enrichment's statement, typed from the primary's catalog. It returns the JSON of each row that matches a key.
 *
 * @param fields the query's columns
 * @param scannedTables large tables that the plan reads whole for every batch
 */
record LookupSql(LookupRun.Statement statement, Map<String, PgType> fields, List<String> scannedTables) {
    private static final int FETCH_ROWS = 1_000;
    private static final Pattern DIRECTION =
            Pattern.compile("(?is)(.+?)((?:\\s+(?:asc|desc))?(?:\\s+nulls\\s+(?:first|last))?)");

    static LookupSql prepare(Handle primary, PrimaryReads reads, Enrichment enrichment, List<PgType> eventTypes)
            throws SQLException {
        String tables = "select * from " + Sql.enclose(enrichment.query()) + " q";
        try {
            return reads.seeingAllRows(
                    primary.getConnection(), tables, same -> describe(primary, enrichment, eventTypes, tables));
        } catch (SQLException error) {
            throw SqlFailures.mistakeIn(
                    "the query",
                    error,
                    SqlFailures.namesSomethingMissing(error)
                            ? "If that was renamed or dropped, put it back, and delivery goes on by itself. Otherwise correct the query in the file, and run: relay setup"
                            : "Correct it: one SELECT that writes and locks nothing, with no parameters, since Relay adds the lookup.");
        }
    }

    private static LookupSql describe(Handle primary, Enrichment enrichment, List<PgType> eventTypes, String tables)
            throws SQLException {
        Connection connection = primary.getConnection();
        String query = Sql.enclose(enrichment.query());
        QueryColumns columns = QueryColumns.of(connection, tables);
        List<String> offered = distinct(columns.names());
        List<String> matched = enrichment.match().values().stream()
                .map(name -> column(name, offered, "match"))
                .toList();
        List<KeyList.Part> parts = new ArrayList<>();
        Map<String, PgType> fields = typesOf(primary, query, offered);
        for (String column : matched) {
            PgType own = requireNonNull(fields.get(TableName.unquote(column)));
            if (own.element() != null) {
                throw Failure.needsPerson("match names the column " + column
                        + ", which is an array. Select its elements with unnest, and match on those.");
            }
            parts.add(KeyList.Part.of(connection, "q." + column, own, eventTypes.get(parts.size())));
        }
        KeyList keys = new KeyList(parts);
        String order = enrichment.orderBy().stream()
                .map(term -> ", relay_row." + ordering(term, offered))
                .collect(joining());
        UnaryOperator<String> statement = fence -> """
                select relay_key.n, coalesce(%s(relay_row.*)::text, 'null')
                from %s, lateral (select * from %s q where %s %s) relay_row
                order by relay_key.n%s
                """.formatted(
                        fields.values().stream().allMatch(LookupSql::isPlain) ? "to_json" : "to_jsonb",
                        keys.from(),
                        Sql.withoutParameters(query),
                        keys.matches(),
                        fence,
                        enrichment.many() ? order : "");

        // A join suits most queries. One that groups its rows is only cheap when run key by key, which OFFSET 0 forces.
        Plan keyByKey = Plan.of(connection, statement.apply("offset 0"), keys);
        boolean join = Plan.of(connection, statement.apply(""), keys).cost() <= 2 * keyByKey.cost();
        return new LookupSql(
                new LookupRun.Statement(statement.apply(join ? "" : "offset 0"), keys, tables, columns, FETCH_ROWS),
                fields,
                keyByKey.scannedTables(primary));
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
        Map<String, PgType> types = new LinkedHashMap<>();
        try (Statement statement = primary.getConnection().createStatement()) {
            statement.setEscapeProcessing(false);
            ResultSetMetaData described = statement
                    .executeQuery("select * from " + query + " q limit 0")
                    .getMetaData();
            for (int index = 0; index < columns.size(); index++) {
                PgType type = PgType.load(primary, Long.parseLong(requireNonNull(oids.get(index))));
                types.put(columns.get(index), type.asIn(primary, described, index + 1));
            }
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

    private static List<String> distinct(List<String> names) {
        for (String name : names) {
            if (names.indexOf(name) != names.lastIndexOf(name)) {
                throw Failure.needsPerson("the query has two columns called \"" + name + "\". Rename one with AS.");
            }
        }
        return names;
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
}
