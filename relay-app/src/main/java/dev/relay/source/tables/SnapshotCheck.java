package dev.relay.source.tables;

import static java.util.stream.Collectors.joining;

import dev.relay.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;

/**
 * Checks, after a read has locked a table, that it is the one that was described. Functions see the catalog as it is
 * now, while a query sees it as of the transaction's snapshot.
 */
final class SnapshotCheck {
    /** The locks show which tables were read. */
    private static final String SAME_FILES = """
            select coalesce(to_regclass(%1$s) = %2$d::oid, false) and not exists (
                select from pg_locks left join pg_class c on c.oid = relation
                where pid = pg_backend_pid() and locktype = 'relation' and %2$d::oid in (relation, pg_partition_root(relation))
                  and (relfilenode = coalesce(pg_relation_filenode(relation), 0) and (relation = %2$d::oid or relispartition)) is not true)
            """;

    /** A rename may have put a hidden column under the name of one that is sent. */
    private static final String SAME_NAMES = """
            and not exists (select from (values %s) described (name, number)
                            where (pg_identify_object_as_address('pg_class'::regclass, %d::oid, number)).object_names[3] is distinct from name)
            """;

    private SnapshotCheck() {}

    /** Throws if the table has been rewritten or replaced or, if it has rules, a column has been renamed. */
    static void requireUnchanged(Connection source, SourceTable table) throws SQLException {
        String sql = SAME_FILES.formatted(Sql.literal(table.name().sql()), table.oid());
        if (table.rules() != null && !table.attributes().isEmpty()) {
            String columns = table.attributes().stream()
                    .map(column -> "(" + Sql.literal(column.name()) + ", " + column.position() + ")")
                    .collect(joining(", "));
            sql += SAME_NAMES.formatted(columns, table.oid());
        }
        if (!Sql.value(source, sql).equals("t")) {
            throw new TableReader.TableChanged(table.name());
        }
    }
}
