package dev.relay.staging;

import dev.relay.config.Definition;
import dev.relay.event.TableSchema;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.statement.SqlStatement;

/** What staging knows of the tables that one Kafka sink sends to topics. The migration explains the tables. */
public record TopicClaims(Database staging, String pipeline, String sink) {
    /** Another table's claim on the same topic and key columns. A shard has this table's names, in another pipeline. */
    private record Rival(String pipeline, String sink, TableName table, String label, boolean shard) {}

    /** Empty until the table has claimed its keys. */
    public Optional<String> label(String topic, TableSchema table) {
        return staging.query(handle -> label(handle, topic, table));
    }

    private Optional<String> label(Handle handle, String topic, TableSchema table) {
        return bind(handle.createQuery("""
                        select label from relay.topic_claims
                        where (pipeline, topic, schema_name, table_name, key_columns) = (:pipeline, :topic, :schema, :table, :key::text[])
                        """), topic, table).mapTo(String.class).findOne();
    }

    /** Returns the label that keeps the table's keys apart in the topic, which is "" if it came first. It never changes. */
    public String claim(String topic, TableSchema table, Supplier<String> kafkaCluster) {
        return label(topic, table).orElseGet(() -> {
            String kafka = kafkaCluster.get();
            return staging.query(handle -> handle.inTransaction(locked -> {
                // Records rest on the claim, so it must be on disk first. A process that freezes must lose the lock.
                locked.execute("set local synchronous_commit = on");
                locked.execute("set local idle_in_transaction_session_timeout = '10s'");
                locked.execute("select pg_advisory_xact_lock(hashtext('relay.topic_claims'), hashtext(?))", topic);
                Optional<String> made = label(locked, topic, table);
                return made.isPresent() ? made.get() : add(locked, topic, table, kafka);
            }));
        });
    }

    private String add(Handle handle, String topic, TableSchema table, String kafka) throws SQLException {
        boolean unmarked = isUnmarked(handle, table.table());
        List<Rival> rivals = rivals(handle, topic, table, kafka);
        // Nothing tells which shard wrote an unmarked record, so its key could never be moved. They go on sharing keys.
        String label = rivals.stream()
                .filter(rival -> unmarked && rival.shard())
                .map(Rival::label)
                .min(Comparator.naturalOrder())
                .orElseGet(() -> freeLabel(table.table(), rivals));
        bind(handle.createUpdate("""
                        insert into relay.topic_claims
                        values (:pipeline, :topic, :schema, :table, :key, :cluster, :database, :sink, :kafka, :label)
                        """), topic, table)
                .bind("sink", sink)
                .bind("kafka", kafka)
                .bind("label", label)
                .execute();
        if (unmarked && !label.isEmpty()) {
            // Its earlier records have plain keys. They must go, and may have erased rows of the table that keeps
            // those.
            copyAgain(handle, table.table(), true);
            for (Rival rival : rivals) {
                if (rival.label().isEmpty()) {
                    new TopicClaims(staging, rival.pipeline(), rival.sink()).copyAgain(handle, rival.table(), false);
                }
            }
        }
        return label;
    }

    private List<Rival> rivals(Handle handle, String topic, TableSchema table, String kafka) {
        return bind(handle.createQuery("""
                        select pipeline, sink, schema_name, table_name, label,
                               (schema_name, table_name, database_name) = (:schema, :table, :database)
                        from relay.topic_claims
                        where topic = :topic and key_columns = :key::text[] and (pipeline = :pipeline or kafka = :kafka)
                        """), topic, table)
                .bind("kafka", kafka)
                .map((row, context) -> new Rival(
                        row.getString(1),
                        row.getString(2),
                        new TableName(row.getString(3), row.getString(4)),
                        row.getString(5),
                        row.getBoolean(6)))
                .list();
    }

    private String freeLabel(TableName table, List<Rival> rivals) {
        return Stream.of("", table.toString())
                .filter(label ->
                        rivals.stream().noneMatch(rival -> rival.label().equals(label)))
                .findFirst()
                .orElse(pipeline + "/" + table);
    }

    private <S extends SqlStatement<S>> S bind(S statement, String topic, TableSchema table) {
        return statement
                .bind("pipeline", pipeline)
                .bind("topic", topic)
                .bind("schema", table.table().schema())
                .bind("table", table.table().name())
                .bindArray("key", String.class, table.key().stream().sorted().toList())
                .bind("cluster", table.cluster())
                .bind("database", table.database());
    }

    /** The tables that the pipeline may have sent before its records named their origin. */
    public Set<TableName> unmarkedTables() {
        return staging.query(handle -> handle.select(
                        "select schema_name, table_name from relay.unmarked_tables where pipeline = ?", pipeline)
                .map((row, context) -> new TableName(row.getString(1), row.getString(2)))
                .set());
    }

    private boolean isUnmarked(Handle handle, TableName table) {
        return hasRow(handle, "relay.unmarked_tables", table, "true");
    }

    public boolean mayHaveSent(String topic, TableName table) {
        return staging.query(
                handle -> isUnmarked(handle, table) || hasRow(handle, "relay.topic_claims", table, "topic = ?", topic));
    }

    /**
     * A truncate that is retried from dead letters would land after later rows. So capture is asked for a new truncate,
     * in its turn, and a copy. Returns false for a truncate that is on time, or whose table has gone and has no later rows.
     */
    public boolean replaceIfLate(long truncateSeq, TableName table) {
        return staging.query(handle -> handle.select(
                                "select exists (select from relay.dead_letters where (pipeline, sink, seq) = (?, ?, ?))",
                                pipeline,
                                sink,
                                truncateSeq)
                        .mapTo(boolean.class)
                        .one()
                && copyAgain(handle, table, true));
    }

    /** Returns false if the table is no longer mirrored. */
    boolean copyAgain(Handle handle, TableName table, boolean emptyFirst) throws SQLException {
        if (!hasRow(handle, "relay.mirrored", table, "state <> ''")) {
            return false;
        }
        String definition = handle.select("select definition from relay.pipelines where name = ?", pipeline)
                .mapTo(String.class)
                .one();
        List<String> others = new Definition(definition)
                .sinkNames().stream().filter(name -> !name.equals(sink)).toList();
        // A copy that is not to empty the table first is asked for once, however many tables have shared its keys.
        if (emptyFirst
                || !hasRow(
                        handle,
                        "relay.copies",
                        table,
                        "position is null and not finished and condition is null and keys is null and ? <> all (done)",
                        sink)) {
            new SnapshotRequests(staging, pipeline).add(SnapshotRequest.ofTable(table, others, emptyFirst, false, -1));
        }
        return true;
    }

    private boolean hasRow(Handle handle, String relation, TableName table, String condition, Object... arguments) {
        return handle.select(
                        "select exists (select from %s where %s and (pipeline, schema_name, table_name) = (?, ?, ?))"
                                .formatted(relation, condition),
                        Stream.concat(Stream.of(arguments), Stream.of(pipeline, table.schema(), table.name()))
                                .toArray())
                .mapTo(boolean.class)
                .one();
    }
}
