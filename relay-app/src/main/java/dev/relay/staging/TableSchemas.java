package dev.relay.staging;

import dev.relay.event.TableSchema;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** One pipeline's rows of {@code relay.layouts}, which never change. Thread-safe. */
public final class TableSchemas {
    private final Database staging;
    private final String pipeline;
    private final Map<Long, TableSchema> read = new ConcurrentHashMap<>();
    private final Map<TableSchema, Long> stored = new ConcurrentHashMap<>();

    public TableSchemas(Database staging, String pipeline) {
        this.staging = staging;
        this.pipeline = pipeline;
    }

    public TableSchema get(long id) {
        String sql = "select layout from relay.layouts where id = ?";
        return read.computeIfAbsent(
                id, unread -> Registry.parse(staging.one(sql, String.class, id), TableSchema.class));
    }

    /** The newest of a table's, which outlasts the table. */
    public Optional<TableSchema> last(TableName table) {
        String sql = "select max(id) from relay.layouts where pipeline = ? and layout -> 'table' = ?::jsonb";
        return staging.find(
                        sql,
                        Long.class,
                        pipeline,
                        Registry.JSON.valueToTree(table).toString())
                .map(this::get);
    }

    /** What the newest schema calls the primary. Empty before the first. */
    public Optional<String> cluster() {
        String sql = "select layout ->> 'cluster' from relay.layouts where pipeline = ? order by id desc limit 1";
        return new Migrations(staging).version() == 0 ? Optional.empty() : staging.find(sql, String.class, pipeline);
    }

    /** Stores the schema, unless it is there. */
    public long idOf(TableSchema schema) {
        return stored.computeIfAbsent(schema, this::store);
    }

    private long store(TableSchema schema) {
        return staging.one(
                """
                with given (pipeline, layout) as (select ?::text, ?::jsonb),
                     found as (select id from relay.layouts join given using (pipeline, layout) limit 1),
                     added as (insert into relay.layouts (pipeline, layout) select * from given where not exists (table found) returning id)
                table found union all table added
                """, long.class, pipeline, Registry.JSON.valueToTree(schema).toString());
    }
}
