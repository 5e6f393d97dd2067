package dev.relay.source.tree;

import static java.util.stream.Collectors.joining;

import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import java.sql.SQLException;

/** What setup and doctor say of a tree that fits the catalog. */
record TreeChecks(Database primary, Findings findings) {
    /** An index serves a join if it starts with the join's columns in any order, or has only some of them. */
    private static final String INDEX = """
            select from pg_index
            where indrelid = ?::oid and indisvalid and indpred is null and (not ? or indisunique and indnkeyatts <= ?)
              and (indkey::int2[])[0 : least(indnkeyatts, ?) - 1]::int[] <@ ?
            """;

    void check(Tree tree) {
        tree.levels().stream().filter(level -> !level.isRoot()).forEach(this::checkIndexes);
        findings.check(() -> primary.jdbc(connection -> {
            Level root = tree.root();
            try {
                return Sql.rows(
                        connection,
                        "select " + DocumentSql.document(root) + " from " + DocumentSql.roots(root) + " limit 0");
            } catch (SQLException error) {
                throw SqlFailures.mistakeIn(
                        "building a document", error, "Correct the match or order_by that it concerns.");
            }
        }));
    }

    private void checkIndexes(Level level) {
        String columns = level.joins().stream()
                .map(join -> primary.one(
                        "select quote_ident(?)", String.class, join.own().name()))
                .distinct()
                .collect(joining(", "));
        if (!hasIndex(level, false)) {
            // PostgreSQL cannot build a partitioned table's index concurrently.
            findings.warning("the embed " + level.name() + " reads all of " + level.table()
                    + " for each document. Run: CREATE INDEX " + (level.only() ? "CONCURRENTLY " : "") + "ON "
                    + level.table() + " (" + columns + ")");
        }
        if (!level.many() && level.where() == null && !hasIndex(level, true)) {
            findings.warning("the embed " + level.name() + " is one object, but (" + columns + ") is not unique in "
                    + level.table() + ". A document in which it matches several rows is a dead letter. If that can"
                    + " happen, set many: true.");
        }
    }

    private boolean hasIndex(Level level, boolean unique) {
        int[] positions = level.joins().stream()
                .mapToInt(join -> join.own().position())
                .distinct()
                .toArray();
        return primary.exists(INDEX, level.oid(), unique, positions.length, positions.length, positions);
    }
}
