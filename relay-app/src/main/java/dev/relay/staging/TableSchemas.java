package dev.relay.staging;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.relay.event.TableSchema;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import java.io.UncheckedIOException;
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
        return read.computeIfAbsent(id, unread -> {
            try {
                return Registry.JSON.readValue(
                        staging.<String>query(
                                handle -> handle.select("select layout from relay.layouts where id = ?", id)
                                        .mapTo(String.class)
                                        .one()),
                        TableSchema.class);
            } catch (JsonProcessingException damaged) {
                throw new UncheckedIOException(damaged);
            }
        });
    }

    /** The newest of a table's, which outlasts the table. */
    public Optional<TableSchema> last(TableName table) {
        return staging.query(handle -> handle.select(
                                "select max(id) from relay.layouts where pipeline = ? and layout -> 'table' = ?::jsonb",
                                pipeline,
                                Registry.JSON.valueToTree(table).toString())
                        .mapTo(Long.class)
                        .findOne())
                .map(this::get);
    }

    /** What the newest layout calls the primary. Empty before the first. */
    public Optional<String> cluster() {
        return new Migrations(staging).version() == 0
                ? Optional.empty()
                : staging.query(handle -> handle.select(
                                "select layout ->> 'cluster' from relay.layouts where pipeline = ? order by id desc limit 1",
                                pipeline)
                        .mapTo(String.class)
                        .findOne());
    }

    /** Stores the layout, unless it is there. */
    public long idOf(TableSchema layout) {
        return stored.computeIfAbsent(
                layout,
                unstored -> staging.query(handle -> handle.createQuery("""
                with found as (select id from relay.layouts where pipeline = :pipeline and layout = :layout::jsonb limit 1),
                     added as (insert into relay.layouts (pipeline, layout)
                               select :pipeline, :layout::jsonb where not exists (select from found) returning id)
                select id from found union all select id from added
                """)
                        .bind("pipeline", pipeline)
                        .bind("layout", Registry.JSON.valueToTree(layout).toString())
                        .mapTo(long.class)
                        .one()));
    }
}
