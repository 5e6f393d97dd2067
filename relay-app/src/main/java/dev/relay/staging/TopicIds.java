package dev.relay.staging;

import static java.util.stream.Collectors.toMap;

import dev.relay.event.TableSchema;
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
        return claims.staging()
                .query(handle -> handle.select(
                                "select topic, topic_id from relay.topic_ids where pipeline = ? and sink = ?",
                                claims.pipeline(),
                                claims.sink())
                        .map((row, context) -> Map.entry(row.getString(1), row.getString(2)))
                        .collect(toMap(Map.Entry::getKey, Map.Entry::getValue)));
    }

    /** Records the id of a topic that had none. Does nothing if another worker has done so. */
    public void add(String topic, String id) {
        claims.staging().query(handle -> handle.execute("""
                insert into relay.topic_ids as known values (?, ?, ?, ?)
                on conflict (pipeline, sink, topic) do update set topic_id = excluded.topic_id where known.topic_id = ''
                """, claims.pipeline(), claims.sink(), topic, id));
    }

    /**
     * Records that a topic has lost its rows, and asks for a copy of those of its tables that the sink still sends there.
     * Returns false if another worker has done so.
     */
    public boolean replace(String topic, String formerId, String id, Predicate<TableSchema> stillSent) {
        return claims.staging()
                .query(handle -> handle.inTransaction(replacing -> {
                    int replaced = replacing.execute(
                            "update relay.topic_ids set topic_id = ? where (pipeline, sink, topic, topic_id) = (?, ?, ?, ?)",
                            id,
                            claims.pipeline(),
                            claims.sink(),
                            topic,
                            formerId);
                    List<TableSchema> tables = replaced == 0
                            ? List.of()
                            : replacing
                                    .select("""
                            select distinct cluster_name, database_name, schema_name, table_name from relay.topic_claims
                            where topic = ? and pipeline = ?
                            """, topic, claims.pipeline())
                                    .map((row, context) -> new TableSchema(
                                            row.getString(1),
                                            row.getString(2),
                                            new TableName(row.getString(3), row.getString(4)),
                                            0,
                                            List.of(),
                                            List.of()))
                                    .list();
                    boolean copied = false;
                    for (TableSchema table : tables) {
                        copied |= stillSent.test(table) && claims.copyAgain(replacing, table.table(), false);
                    }
                    return copied;
                }));
    }
}
