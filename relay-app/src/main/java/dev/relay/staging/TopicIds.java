package dev.relay.staging;

import dev.relay.event.TableSchema;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** One Kafka sink's rows of {@code relay.topic_ids}. */
public record TopicIds(TopicClaims claims) {
    /** The id of a topic that does not exist. */
    public static final String MISSING = "";

    /** By topic. */
    public Map<String, String> recorded() {
        String sql = "select topic, topic_id from relay.topic_ids where pipeline = ? and sink = ?";
        return claims.staging().map(sql, claims.pipeline(), claims.sink());
    }

    /** Records the id of a topic that had none. Does nothing if another worker has done so. */
    public void add(String topic, String id) {
        claims.staging().update("""
                insert into relay.topic_ids as known values (?, ?, ?, ?)
                on conflict (pipeline, sink, topic) do update set topic_id = excluded.topic_id where known.topic_id = ''
                """, claims.pipeline(), claims.sink(), topic, id);
    }

    /**
     * Records that a topic has lost its rows, and asks for a copy of those of its tables that the sink still sends there.
     * Returns false if another worker has done so.
     */
    public boolean replace(String topic, String formerId, String id, Predicate<TableSchema> stillSent) {
        record Claim(String cluster, String database, TableName table) {}
        String sql = """
                with replaced as (update relay.topic_ids set topic_id = ? where (pipeline, sink, topic, topic_id) = (?, ?, ?, ?) returning *)
                select distinct cluster_name, database_name, schema_name, table_name from relay.topic_claims join replaced using (pipeline, topic)
                """;
        Database staging = claims.staging();
        return staging.inTransaction(handle -> {
            boolean copied = false;
            for (Claim claim : staging.list(sql, Claim.class, id, claims.pipeline(), claims.sink(), topic, formerId)) {
                TableSchema table =
                        new TableSchema(claim.cluster(), claim.database(), claim.table(), 0, List.of(), List.of());
                copied |= stillSent.test(table) && claims.copyAgain(table.table(), false);
            }
            return copied;
        });
    }
}
