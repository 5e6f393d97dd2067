package dev.relay.source.tables;

import static java.util.stream.Collectors.joining;

import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.TableName;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A mirror's publication. It lists vetted tables one by one: a whole schema would take in a table without a replica
 * identity, and the application's UPDATEs of that would then fail.
 */
record Publication(Database primary, String name) {
    private static final int GENERATED_COLUMNS_VERSION = 18;

    String createSql(List<SourceTable> tables, Server server) {
        String listed = tables.stream()
                .filter(table -> table.unfit() == null)
                .flatMap(table -> table.members().stream())
                .map(member -> "\n    only " + member.name().sql())
                .collect(joining(","));
        return "set local lock_timeout = '3s';\ncreate publication %s%s\n    with (publish_via_partition_root = true%s);\n"
                .formatted(
                        name,
                        listed.isEmpty() ? "" : " for table" + listed,
                        server.version() >= GENERATED_COLUMNS_VERSION ? ", publish_generated_columns = stored" : "");
    }

    /** For each table that is in it and should not be, or the reverse, the statements that mend that. */
    Map<TableName, String> changes(List<SourceTable> tables) {
        Map<TableName, String> changes = new LinkedHashMap<>();
        Set<TableName> strangers = new LinkedHashSet<>(members());
        for (SourceTable table : tables) {
            boolean wanted = table.unfit() == null;
            for (SourceTable.Member member : table.members()) {
                strangers.remove(member.name());
                if (member.published() != wanted) {
                    changes.merge(table.name(), alter(wanted ? "add" : "drop", member.name()), String::concat);
                }
            }
        }
        strangers.forEach(table -> changes.merge(table, alter("drop", table), String::concat));
        return changes;
    }

    private String alter(String verb, TableName table) {
        return "alter publication %s %s table only %s;\n".formatted(name, verb, table.sql());
    }

    private List<TableName> members() {
        return primary.query(handle -> handle.select("""
                select nspname, relname from pg_publication p join pg_publication_rel on prpubid = p.oid
                join pg_class c on c.oid = prrelid join pg_namespace n on n.oid = relnamespace where pubname = ?
                """, name)
                .map((row, context) -> new TableName(row.getString(1), row.getString(2)))
                .list());
    }

    /** Makes those changes that it can, and returns why it could not make the others. It never queues behind a lock for long. */
    Map<TableName, Failure> keepInStep(List<SourceTable> tables) {
        Map<TableName, Failure> refused = new HashMap<>();
        changes(tables).forEach((table, sql) -> {
            try {
                primary.untimed().execute("set lock_timeout = '1s'; " + sql);
            } catch (Failure failure) {
                refused.put(table, failure);
            }
        });
        return refused;
    }

    /** Whether it exists, and publishes every kind of change. */
    boolean isWhole() {
        return primary.query(
                handle -> handle.select("""
                select exists (select from pg_publication where pubname = ? and pubinsert and pubupdate and pubdelete and pubtruncate and pubviaroot)
                """, name).mapTo(boolean.class).one());
    }
}
