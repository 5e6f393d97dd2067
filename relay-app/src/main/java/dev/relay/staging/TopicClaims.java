package dev.relay.staging;

import dev.relay.config.Definition;
import dev.relay.event.TableSchema;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** What staging knows of the tables that one Kafka sink sends to topics. The migration explains the tables. */
public record TopicClaims(Database staging, String pipeline, String sink) {
    /** Another table's claim on the same topic and key columns. A shard has this table's names, in another pipeline. */
    private record Rival(String pipeline, String sink, TableName table, String label, boolean shard) {}

    /** Empty until the table has claimed its keys. */
    public Optional<String> label(String topic, TableSchema table) {
        return staging.find("""
                select label from relay.topic_claims
                where (pipeline, topic, schema_name, table_name, key_columns) = (:pipeline, :topic, :schema, :table, :key::text[])
                """, String.class, named(topic, table));
    }

    /** Returns the label that keeps the table's keys apart in the topic, which is "" if it came first. It never changes. */
    public String claim(String topic, TableSchema table, Supplier<String> kafkaCluster) {
        return label(topic, table).orElseGet(() -> {
            String kafka = kafkaCluster.get();
            return staging.inTransaction(locked -> {
                // Records rest on the claim, so it must be on disk first. A process that freezes must lose the lock.
                locked.execute("set local synchronous_commit = on");
                locked.execute("set local idle_in_transaction_session_timeout = '10s'");
                locked.execute("select pg_advisory_xact_lock(hashtext('relay.topic_claims'), hashtext(?))", topic);
                return label(topic, table).orElseGet(() -> add(topic, table, kafka));
            });
        });
    }

    private String add(String topic, TableSchema table, String kafka) {
        boolean unmarked = isUnmarked(table.table());
        List<Rival> rivals = staging.list("""
                select pipeline, sink, schema_name, table_name, label, (schema_name, table_name, database_name) = (:schema, :table, :database)
                from relay.topic_claims where topic = :topic and key_columns = :key::text[] and (pipeline = :pipeline or kafka = :kafka)
                """, Rival.class, named(topic, table), Map.of("kafka", kafka));
        // Nothing tells which shard wrote an unmarked record, so its key could never be moved. They go on sharing keys.
        String label = rivals.stream()
                .filter(rival -> unmarked && rival.shard())
                .map(Rival::label)
                .min(Comparator.naturalOrder())
                .orElseGet(() -> freeLabel(table.table(), rivals));
        staging.update("""
                insert into relay.topic_claims values (:pipeline, :topic, :schema, :table, :key, :cluster, :database, :sink, :kafka, :label)
                """, named(topic, table), Map.of("kafka", kafka, "label", label));
        if (unmarked && !label.isEmpty()) {
            // Its earlier records have plain keys. They must go, and may have erased rows of the table that keeps
            // those.
            copyAgain(table.table(), true);
            for (Rival rival : rivals) {
                if (rival.label().isEmpty()) {
                    new TopicClaims(staging, rival.pipeline(), rival.sink()).copyAgain(rival.table(), false);
                }
            }
        }
        return label;
    }

    private String freeLabel(TableName table, List<Rival> rivals) {
        return Stream.of("", table.toString())
                .filter(label ->
                        rivals.stream().noneMatch(rival -> rival.label().equals(label)))
                .findFirst()
                .orElse(pipeline + "/" + table);
    }

    private Map<String, ?> named(String topic, TableSchema table) {
        Map<String, Object> named = new HashMap<>(Map.of("pipeline", pipeline, "sink", sink, "topic", topic));
        named.putAll(
                Map.of("schema", table.table().schema(), "table", table.table().name()));
        named.putAll(Map.of("cluster", table.cluster(), "database", table.database()));
        named.put("key", table.key().stream().sorted().toArray(String[]::new));
        return named;
    }

    /** The tables that the pipeline may have sent before its records named their origin. */
    public Set<TableName> unmarkedTables() {
        String sql = "select schema_name, table_name from relay.unmarked_tables where pipeline = ?";
        return Set.copyOf(staging.list(sql, TableName.class, pipeline));
    }

    private boolean isUnmarked(TableName table) {
        return hasRow("relay.unmarked_tables", table, "true");
    }

    public boolean mayHaveSent(String topic, TableName table) {
        return isUnmarked(table) || hasRow("relay.topic_claims", table, "topic = " + Sql.literal(topic));
    }

    /**
     * A truncate that is retried from dead letters would land after later rows. So capture is asked for a new truncate,
     * in its turn, and a copy. Returns false for a truncate that is on time, or whose table has gone and has no later rows.
     */
    public boolean replaceIfLate(long truncateSeq, TableName table) {
        String sql = "select from relay.dead_letters where (pipeline, sink, seq) = (?, ?, ?)";
        return staging.exists(sql, pipeline, sink, truncateSeq) && copyAgain(table, true);
    }

    /** Returns false if the table is no longer mirrored. */
    boolean copyAgain(TableName table, boolean emptyFirst) {
        if (!hasRow("relay.mirrored", table, "state <> ''")) {
            return false;
        }
        String definition =
                staging.one("select definition from relay.pipelines where name = ?", String.class, pipeline);
        List<String> others = new Definition(definition)
                .sinkNames().stream().filter(name -> !name.equals(sink)).toList();
        // A copy that is not to empty the table first is asked for once, however many tables have shared its keys.
        String waiting =
                "position is null and not finished and condition is null and keys is null and %s <> all (done)";
        if (emptyFirst || !hasRow("relay.copies", table, waiting.formatted(Sql.literal(sink)))) {
            new SnapshotRequests(staging, pipeline).add(SnapshotRequest.ofTable(table, others, emptyFirst, false, -1));
        }
        return true;
    }

    private boolean hasRow(String relation, TableName table, String condition) {
        String sql = "select from %s where %s and (pipeline, schema_name, table_name) = (?, ?, ?)";
        return staging.exists(sql.formatted(relation, condition), pipeline, table);
    }
}
