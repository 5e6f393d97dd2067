package dev.relay.enrich;

import dev.relay.failure.Failure;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Tells policies that let a role see every row from those that may hide some. */
public final class Policies {
    /**
     * Each table that the transaction has read under row security, with the role that counted: a view's owner, or else
     * the session's. The locks name the tables behind views and functions too, and keep their policies from changing.
     */
    private static final String POLICIES = """
            with locked as (select relation from pg_locks where pid = pg_backend_pid() and locktype = 'relation'),
            secured as (
                select * from pg_class c where oid in (table locked) and relrowsecurity
                and not exists (select from pg_inherits where inhrelid = c.oid and inhparent in (table locked))),
            viewer as (
                select refobjid as relation, v.relowner as role
                from pg_class v join pg_rewrite r on ev_class = v.oid
                join pg_depend on classid = 'pg_rewrite'::regclass and objid = r.oid and refclassid = 'pg_class'::regclass
                where v.oid in (table locked) and v.relkind = 'v' and not exists (
                    select from pg_options_to_table(v.reloptions)
                    where case option_name when 'security_invoker' then option_value::boolean end)),
            reader as (
                table viewer union
                select s.oid, r.oid from secured s, pg_roles r where rolname = current_user
                and (has_any_column_privilege(s.oid, 'select') or s.oid not in (select relation from viewer)))
            select format('%I.%I', nspname, relname), quote_ident(rolname), rolname = current_user, p.*
            from secured s join pg_namespace n on n.oid = relnamespace
            join reader on relation = s.oid join pg_roles r on r.oid = role,
            lateral (
                select string_agg(quote_ident(polname), ', ' order by polname),
                       coalesce(array_agg(condition) filter (where applies and polpermissive), '{}'),
                       coalesce(array_agg(condition) filter (where applies and not polpermissive), '{}')
                from (select *, pg_get_expr(polqual, polrelid) as condition,
                             exists (select from unnest(polroles) named
                                     where named = 0 or pg_has_role(role, named, 'usage')) as applies
                      from pg_policy where polrelid = s.oid and polcmd in ('r', '*') and polqual is not null) policy) p
            where not (rolsuper or rolbypassrls) and (relforcerowsecurity or not pg_has_role(role, relowner, 'usage'))
            order by 1, 2
            """;

    /** Conditions that have been found true of every row for the session's role. */
    private final Set<String> open = new HashSet<>();

    /**
     * Throws a {@link Failure} that names the policies and the fix, if the transaction has named a table whose policies
     * may hide rows from it. Returns whether any policy applied.
     */
    public boolean requireNothingHidden(Connection transaction) throws SQLException {
        try (Statement statement = transaction.createStatement()) {
            ResultSet row = statement.executeQuery(POLICIES);
            boolean applied = false;
            while (row.next()) {
                applied = true;
                boolean own = row.getBoolean(3);
                boolean permitted = false;
                for (String condition : (String[]) row.getArray(5).getArray()) {
                    permitted = permitted || isOpen(transaction, condition, own);
                }
                boolean restricted = false;
                for (String condition : (String[]) row.getArray(6).getArray()) {
                    restricted = restricted || !isOpen(transaction, condition, own);
                }
                if (!permitted || restricted) {
                    throw hidden(row, restricted);
                }
            }
            return applied;
        }
    }

    private static Failure hidden(ResultSet row, boolean restricted) throws SQLException {
        String table = row.getString(1);
        String role = row.getString(2);
        String policies = row.getString(4);
        return Failure.needsPerson(
                "row security on %s (%s) may hide rows from the role %s%s. %s: ALTER ROLE %s BYPASSRLS"
                        .formatted(
                                table,
                                policies == null ? "no policy lets it read" : "policy " + policies,
                                role,
                                row.getBoolean(3) ? "" : ", which owns a view that is read",
                                restricted ? "Run" : "Give the role a policy FOR SELECT USING (true), or run",
                                role));
    }

    /** Also true of {@code current_user = 'relay' or tenant = …}, where one alternative holds whatever the row is. */
    private boolean isOpen(Connection transaction, String condition, boolean ownRole) throws SQLException {
        if (condition.equals("true") || !ownRole) {
            return condition.equals("true");
        }
        for (String alternative : alternatives(condition)) {
            if (open.contains(condition) || holdsWithoutARow(transaction, alternative)) {
                open.add(condition);
                return true;
            }
        }
        return false;
    }

    private static boolean holdsWithoutARow(Connection transaction, String condition) throws SQLException {
        Savepoint before = transaction.setSavepoint();
        try {
            return Sql.value(transaction, "select (" + condition + ") is true").equals("t");
        } catch (SQLException error) {
            if (!SqlFailures.causedByStatementOrData(error)) {
                throw error;
            }
            transaction.rollback(before);
            return false;
        }
    }

    /** PostgreSQL prints every operation in parentheses, so the alternatives are between the ORs of the outermost pair. */
    private static List<String> alternatives(String condition) {
        List<String> found = new ArrayList<>();
        int start = 1;
        int depth = 0;
        char quote = 0;
        for (int at = 0; at < condition.length(); at++) {
            char next = condition.charAt(at);
            if (quote != 0) {
                quote = next == quote ? 0 : quote;
            } else if (next == '\'' || next == '"') {
                quote = next;
            } else if (next == '(' || next == ')') {
                depth += next == '(' ? 1 : -1;
            } else if (depth == 1 && condition.startsWith(" OR ", at)) {
                found.add(condition.substring(start, at));
                start = at + " OR ".length();
            }
        }
        found.add(found.isEmpty() ? condition : condition.substring(start, condition.length() - 1));
        return found;
    }
}
