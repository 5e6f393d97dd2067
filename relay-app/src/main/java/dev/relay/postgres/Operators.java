package dev.relay.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * How SQL must write the comparisons of one type. A bare {@code =} finds only the operators on the search path. For a
 * {@code citext} in another schema it would silently compare as {@code text}, unlike the type's indexes and ORDER BY.
 *
 * @param schema where the operators of the type's default B-tree operator class are
 */
public record Operators(String schema) {
    public static final Operators BUILT_IN = new Operators("pg_catalog");

    /** A domain has the operators of its base type. Arrays, enums, ranges and composites use built-in ones. */
    public static Operators of(Connection connection, long type) throws SQLException {
        List<List<@Nullable String>> found = Sql.rows(connection, """
                with recursive base (oid) as (
                    select %d::oid
                    union all
                    select typbasetype from base join pg_type using (oid) where typbasetype <> 0)
                select nspname
                from base
                join pg_opclass c on opcintype = base.oid and opcdefault
                join pg_am m on m.oid = opcmethod and amname = 'btree'
                join pg_amop on amopfamily = opcfamily and amoplefttype = opcintype and amoprighttype = opcintype
                            and amopstrategy = 3
                join pg_operator o on o.oid = amopopr
                join pg_namespace n on n.oid = oprnamespace
                """.formatted(type));
        return found.isEmpty()
                ? BUILT_IN
                : new Operators(Objects.requireNonNull(found.get(0).get(0)));
    }

    /** The operator for one of {@code = < <= > >=}. */
    public String sql(String comparison) {
        return "operator(" + Sql.identifier(schema) + "." + comparison + ")";
    }
}
