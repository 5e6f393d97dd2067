package dev.relay.postgres;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * SQL that sorts and compares a table's rows by a key, with the operators and collations of the key's unique index. Any
 * others could hold two keys equal, or disagree with the sort, and a walk in key order would then skip rows. Columns
 * that have no such index use their types' defaults.
 */
public record KeyOrder(List<KeyColumn> parts) {
    private static final List<String> COMPARISONS = List.of("<", "<=", "=", ">=", ">");

    /** A value is read as the base type, since a domain's check may refuse one that older rows still have. */
    private static final String PARTS = """
            with recursive wanted (name, place) as (select * from unnest(%2$s::text[]) with ordinality),
            part as (select * from wanted join pg_attribute on attrelid = %1$s::regclass and attname = name),
            base (place, oid) as (
                select place, atttypid from part
                union all
                select place, typbasetype from base join pg_type using (oid) where typbasetype <> 0),
            key_index as (
                select * from pg_index
                where indrelid = %1$s::regclass and indisunique and indisvalid and indpred is null
                  and indnkeyatts = (select count(*) from part)
                  and (indkey::int2[])[0 : indnkeyatts - 1] @> array(select attnum from part)
                order by indisreplident desc, indisprimary desc limit 1)
            select t.oid::int8, format_type(t.oid, -1), nullif(key_collation, 0)::regcollation,
                   (select string_agg(format('operator(%%I.%%s)', nspname, oprname), chr(10) order by amopstrategy)
                    from pg_opclass c
                    join pg_am m on m.oid = opcmethod and amname = 'btree'
                    join pg_amop on amopfamily = opcfamily and amoplefttype = opcintype and amoprighttype = opcintype
                    join pg_operator o on o.oid = amopopr
                    join pg_namespace n on n.oid = oprnamespace
                    where c.oid = key_class),
                   t.oid <> atttypid
            from part join base using (place) join pg_type t on t.oid = base.oid and typbasetype = 0
            left join (select k.* from key_index, unnest(indkey::int2[], indclass::oid[], indcollation::oid[]) k)
                indexed (number, key_class, key_collation) on number = attnum and key_class is not null
            order by place
            """;

    /** {@code type} has no length or precision, and {@code operators} are in the order of {@link #COMPARISONS}. */
    record KeyColumn(String column, String suffix, String type, List<String> operators) {
        String operand() {
            return column + suffix;
        }

        String operator(String comparison) {
            return operators.get(COMPARISONS.indexOf(comparison));
        }
    }

    /**
     * The SQL calls the table by its name without the schema, which may be an alias. Throws with SQLSTATE 42703 if the
     * table lacks one of the columns. It takes no lock on the table.
     */
    public static KeyOrder of(Connection connection, TableName table, List<String> columns) throws SQLException {
        List<List<@Nullable String>> rows =
                Sql.rows(connection, PARTS.formatted(Sql.literal(table.sql()), Sql.arrayLiteral(columns)));
        if (rows.size() < columns.size()) {
            throw new SQLException(table + " lacks one of the columns " + Sql.identifiers(columns), "42703");
        }
        List<KeyColumn> parts = new ArrayList<>();
        for (List<@Nullable String> row : rows) {
            String indexed = row.get(3);
            parts.add(new KeyColumn(
                    Sql.identifier(table.name()) + "." + Sql.identifier(columns.get(parts.size())),
                    // A domain over an enum has no operators until it is cast.
                    ("t".equals(row.get(4)) ? "::" + row.get(1) : "")
                            + (row.get(2) == null ? "" : " collate " + row.get(2)),
                    requireNonNull(row.get(1)),
                    indexed != null
                            ? indexed.lines().toList()
                            : COMPARISONS.stream()
                                    .map(Operators.of(connection, Long.parseLong(requireNonNull(row.get(0))))::sql)
                                    .toList()));
        }
        return new KeyOrder(parts);
    }

    /** For a select list. */
    public String columns() {
        return each(parts, KeyColumn::column);
    }

    /** For an ORDER BY. */
    public String ascending() {
        return each(parts, part -> part.operand() + " using " + part.operator("<"));
    }

    /** For an ORDER BY. */
    public String descending() {
        return each(parts, part -> part.operand() + " using " + part.operator(">"));
    }

    private static String each(List<KeyColumn> parts, Function<KeyColumn, String> sql) {
        return parts.stream().map(sql).collect(joining(", "));
    }

    /** Each column's type, as a cast writes it. */
    public List<String> types() {
        return parts.stream().map(KeyColumn::type).toList();
    }

    /** A key, given as the text of each column, as SQL expressions. */
    public List<String> literals(List<String> key) {
        return typed(key.stream().map(Sql::literal).toList());
    }

    /** Casts SQL's string literals to the columns' types. */
    public List<String> typed(List<String> literals) {
        return IntStream.range(0, parts.size())
                .mapToObj(index -> literals.get(index) + "::" + parts.get(index).type())
                .toList();
    }

    /** True of the rows in which one of the key's columns equals an SQL expression. */
    public String isEqualTo(int column, String value) {
        return String.join(" ", parts.get(column).operand(), parts.get(column).operator("="), value);
    }

    /** True of the rows in which one of the key's columns, which is no array, equals any of these SQL expressions. */
    public String isAmong(int column, List<String> values) {
        KeyColumn part = parts.get(column);
        return "%s %s any (array[%s])".formatted(part.operand(), part.operator("="), String.join(", ", values));
    }

    private String firstAreEqual(int count, List<String> values) {
        return count == 0
                ? "true"
                : IntStream.range(0, count)
                        .mapToObj(index -> isEqualTo(index, values.get(index)))
                        .collect(joining(" and "));
    }

    /**
     * Conditions that together select the rows whose key is {@code <}, {@code <=}, {@code >} or {@code >=} these SQL
     * expressions, nearest rows first. Each is one range of the key's index, so a scan reads them in turn. There are
     * several only if the columns' operators have different names, which one row comparison cannot express.
     */
    public List<String> ranges(String comparison, List<String> values) {
        List<String> ranges = new ArrayList<>();
        for (int end = parts.size(); end > 0; ) {
            KeyColumn last = parts.get(end - 1);
            int start = end - 1;
            while (start > 0 && parts.get(start - 1).operators().equals(last.operators())) {
                start--;
            }
            ranges.add("%s and (%s) %s (%s)"
                    .formatted(
                            firstAreEqual(start, values),
                            each(parts.subList(start, end), KeyColumn::operand),
                            last.operator(ranges.isEmpty() ? comparison : comparison.substring(0, 1)),
                            String.join(", ", values.subList(start, end))));
            end = start;
        }
        return ranges;
    }

    /** All of {@link #ranges} as one condition. */
    public String is(String comparison, List<String> values) {
        return ranges(comparison, values).stream().collect(joining(") or (", "((", "))"));
    }
}
