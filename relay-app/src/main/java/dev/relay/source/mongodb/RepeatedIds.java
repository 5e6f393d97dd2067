package dev.relay.source.mongodb;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import java.util.Collection;
import java.util.List;
import java.util.Set;

/**
 * A sharded cluster keeps an {@code _id} unique only within each shard, and sinks know a document by nothing else. So
 * documents that share one are held back, and listed in {@code relay.repeated_ids}, until a delete leaves only one. The
 * caller commits.
 *
 * @param possible whether the source is a sharded cluster. Which collections are sharded takes more rights to see.
 */
record RepeatedIds(boolean possible, DocumentReader reader, CaptureWriter captureWriter) {
    private static final String OF_COLLECTION = "(pipeline, schema_name, table_name) = (?, ?, ?)";

    /** Those of the keys that several documents have now. */
    Set<String> among(TableName name, Collection<String> keys) {
        return possible ? reader.repeated(name, keys) : Set.of();
    }

    /** Records what {@link #among} has found out about these keys. */
    void record(TableName name, Collection<String> keys, Set<String> repeated) {
        if (!possible) {
            return;
        }
        String pipeline = captureWriter.pipeline().name();
        captureWriter.update(
                "delete from relay.repeated_ids where " + OF_COLLECTION + " and key = any (?::text[])",
                pipeline,
                name,
                Sql.array(keys.stream()));
        if (!repeated.isEmpty()) {
            captureWriter.update("""
                insert into relay.repeated_ids select ?, ?, ?, unnest(?::text[])
                """, pipeline, name, Sql.array(repeated.stream()));
        }
    }

    /** For a collection that is gone, or that is about to get a new snapshot. */
    static void forget(CaptureWriter captureWriter, TableName name) {
        captureWriter.update(
                "delete from relay.repeated_ids where " + OF_COLLECTION,
                captureWriter.pipeline().name(),
                name);
    }

    /** One for each collection that has any. An id may be personal data, so none is quoted. */
    static List<String> problems(Database staging, String pipeline) {
        return staging.list(
                "select schema_name, table_name from relay.repeated_ids where pipeline = ? group by 1, 2 order by 1, 2",
                row -> problem(new TableName(row.getString(1), row.getString(2)))
                        + " Their changes are held back until then. List the ids in staging with:"
                        + " select * from relay.repeated_ids",
                pipeline);
    }

    static String problem(TableName name) {
        return name
                + " has documents on different shards with the same _id, which would overwrite each other in a sink."
                + " Insert all but one again under a new _id and delete the originals, or exclude the collection.";
    }
}
