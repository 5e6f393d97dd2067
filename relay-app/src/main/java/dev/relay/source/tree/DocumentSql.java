package dev.relay.source.tree;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.relay.config.Mask;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.source.tree.Level.Attribute;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Writes the SQL that builds a document: a correlated subquery for each embed. The table at depth n is called tn. */
final class DocumentSql {
    private DocumentSql() {}

    static String roots(Level root) {
        return rows(root, 0);
    }

    /** {@code to_json} keeps the members in order, which {@code to_jsonb} would not. */
    static String document(Level root) {
        return "(select to_json(r.*) from (select %s) r)".formatted(members(root, 0));
    }

    /** The level's rows that meet its condition, which knows the table by its name and renamed columns by their former ones. */
    private static String rows(Level level, int depth) {
        String table = (level.only() ? "only " : "") + level.table().sql();
        Level.Condition where = level.where();
        if (where == null) {
            return table + " t" + depth;
        }
        String formerNames = where.columns().entrySet().stream()
                .filter(named -> !named.getKey().equals(named.getValue().name()))
                .map(named -> ", " + Sql.identifier(named.getValue().name()) + " as " + Sql.identifier(named.getKey()))
                .collect(joining());
        return "(select * from (select *%s from %s) %s where %s) t%d"
                .formatted(formerNames, table, Sql.identifier(level.table().name()), Sql.enclose(where.sql()), depth);
    }

    private static String members(Level level, int depth) {
        Stream<String> columns = level.shown().stream()
                .map(each -> value(each, depth) + " as "
                        + Sql.identifier(each.column().name()));
        Stream<String> embeds =
                level.children().stream().map(child -> embed(child, depth + 1) + " as " + Sql.identifier(child.name()));
        return Stream.concat(columns, embeds).collect(joining(", "));
    }

    private static String embed(Level level, int depth) {
        Level content = level.content();
        int inner = level.through() ? depth + 1 : depth;
        String select = "select to_json(r.*) from %s, lateral (select %s) r where %s"
                .formatted(
                        rows(level, depth) + (level.through() ? ", " + rows(content, inner) : ""),
                        members(content, inner),
                        joins(level, depth) + (level.through() ? " and " + joins(content, inner) : ""));
        if (!level.many()) {
            return "(" + select + ")";
        }
        List<String> order = new ArrayList<>();
        content.order().forEach(each -> order.add(column(each.column(), inner) + each.direction()));
        if (content.key().isEmpty()) {
            order.add("to_json(r.*)::text");
        }
        return "array_to_json(array(%s order by %s))".formatted(select, String.join(", ", order));
    }

    /** The casts leave domains behind, since one over an enum has no operators. */
    private static String joins(Level level, int depth) {
        return level.joins().stream()
                .map(join -> "%s::%s %s %s::%s%s"
                        .formatted(
                                column(join.own(), depth),
                                join.own().type().name(),
                                join.operator(),
                                column(join.above(), depth - 1),
                                join.above().type().name(),
                                collation(join)))
                .collect(joining(" and "));
    }

    /** The embedded table's index serves only its own collation. */
    private static String collation(Level.Join join) {
        String own = join.own().collation();
        return own == null || own.equals(join.above().collation()) ? "" : " collate " + own;
    }

    private static String column(Attribute column, int depth) {
        return "t" + depth + "." + Sql.identifier(column.name());
    }

    /** Gives the JSON that a mirror's row has for the value. One that is to be hashed comes as its text. */
    private static String value(Level.Shown shown, int depth) {
        String column = column(shown.column(), depth);
        if (shown.mask() != null) {
            return unlessNull(column, shown.mask() == Mask.REDACT ? Sql.literal(Mask.REDACTED) : text(column));
        }
        PgType type = shown.column().type();
        return switch (type.kind()) {
            case FLOAT -> "to_jsonb(" + column + ")";
            // Line breaks are the only white space that a message of one line cannot have.
            case JSON -> type.oid() == 114 ? "translate(" + column + "::text, E'\\n\\r', '  ')::json" : column;
            case ARRAY -> "to_jsonb(" + column + (mayBecomeObject(requireNonNull(type.element())) ? "::text[])" : ")");
            default -> mayBecomeObject(type) ? unlessNull(column, text(column)) : column;
        };
    }

    /** A composite, or an extension's type with a cast to JSON. */
    private static boolean mayBecomeObject(PgType type) {
        return type.kind() == PgType.Kind.TEXT && "CU".indexOf(type.category()) >= 0;
    }

    /** The text of the type's output function, which a cast does not always give. */
    private static String text(String column) {
        return "format('%s', " + column + ")";
    }

    /** IS NULL would also hold of a composite whose fields are all NULL. */
    private static String unlessNull(String column, String value) {
        return "case when num_nulls(" + column + ") = 0 then " + value + " end";
    }
}
