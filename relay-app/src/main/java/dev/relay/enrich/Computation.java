package dev.relay.enrich;

import static java.util.stream.Collectors.joining;

import dev.relay.postgres.Operators;
import dev.relay.postgres.PgType;
import dev.relay.postgres.RecordMapper;
import dev.relay.postgres.Sql;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jdbi.v3.core.Handle;

/** A row that has no key cannot be looked up, so the primary computes its generated columns again from its other values. */
final class Computation {
    /** Each generated column with its expression, and the names and declarations of the columns that this uses. */
    private static final String EXPRESSIONS = """
            select g.attname, format('(%s)::%s', pg_get_expr(adbin, adrelid), format_type(g.atttypid, g.atttypmod)),
                   used.names, used.declarations
            from pg_attribute g join pg_attrdef d on adrelid = g.attrelid and adnum = g.attnum,
            lateral (select coalesce(array_agg(a.attname::text), '{}') as names,
                            coalesce(array_agg(format('%I %s', a.attname, format_type(a.atttypid, a.atttypmod))
                                || coalesce(' collate ' || nullif(a.attcollation, 0)::regcollation, '')), '{}') as declarations
                     from pg_depend join pg_attribute a on a.attrelid = refobjid and a.attnum = refobjsubid
                     where classid = 'pg_attrdef'::regclass and objid = d.oid and refclassid = 'pg_class'::regclass
                       and a.attnum <> g.attnum) used
            where g.attrelid = ?::oid and g.attgenerated <> ''
            """;

    private record Expression(String column, String sql, List<String> uses, List<String> declarations) {}

    private Computation() {}

    /**
     * Stands in for the table, with a row's JSON as its key. Empty if no column can be computed.
     *
     * @param intact the columns whose staged values still have the table's types
     */
    static Optional<OwnTable.Current> of(
            Handle primary, long table, Map<String, OwnTable.Present> present, Set<String> intact) {
        List<Expression> expressions = primary.select(EXPRESSIONS, table)
                .map(new RecordMapper<>(Expression.class))
                .filter(expression -> intact.containsAll(expression.uses()))
                .list();
        Map<String, OwnTable.Present> computed = new HashMap<>(present);
        computed.keySet().retainAll(expressions.stream().map(Expression::column).toList());
        if (computed.isEmpty()) {
            return Optional.empty();
        }
        String declared = expressions.stream()
                .flatMap(expression -> expression.declarations().stream())
                .distinct()
                .collect(joining(", "));
        String from = "lateral (select %s from json_to_record(relay_key.k0::json) staged (%s)) relay_row"
                .formatted(
                        expressions.stream()
                                .map(expression -> expression.sql() + " as " + Sql.identifier(expression.column()))
                                .collect(joining(", ")),
                        declared.isEmpty() ? "relay_unused text" : declared);
        KeyList row = new KeyList(List.of(new KeyList.Part("", PgType.TEXT, PgType.TEXT, Operators.BUILT_IN)));
        return Optional.of(new OwnTable.Current(Sql.withoutParameters(from), row, "true", "select", computed));
    }
}
