package dev.relay.postgres;

import dev.relay.failure.Failure;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Row security makes a query leave rows out with no error, so Relay does not read a table where it applies. */
public final class RowSecurity {
    private static final String ACTIVE = """
            select c.oid::regclass, quote_ident(current_user),
                   (select string_agg(quote_ident(polname), ', ' order by polname) from pg_policy
                    where polrelid = c.oid and polcmd in ('r', '*'))
            from pg_class c where c.oid = %d and row_security_active(c.oid)
            """;

    private RowSecurity() {}

    /** Throws, with the policies and the fix, if row security applies to this session's role on the table. */
    public static void requireAllRows(Connection connection, long table) throws SQLException {
        List<List<@Nullable String>> found = Sql.rows(connection, ACTIVE.formatted(table));
        if (!found.isEmpty()) {
            List<@Nullable String> row = found.get(0);
            String policies = row.get(2) == null ? "it has no policy for SELECT" : "policy " + row.get(2);
            throw Failure.needsPerson(
                    "row security on %s (%s) would hide rows from the role %s. As a superuser, run on the primary: ALTER ROLE %3$s BYPASSRLS"
                            .formatted(row.get(0), policies, row.get(1)));
        }
    }
}
