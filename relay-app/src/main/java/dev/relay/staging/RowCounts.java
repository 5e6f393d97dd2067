package dev.relay.staging;

import dev.relay.event.TableSchema;
import dev.relay.postgres.TableName;
import java.util.Collection;
import java.util.List;
import org.jdbi.v3.core.Handle;

/** Reads which keys a keyless table has at the stream's position, from the counts in {@code relay.equal_rows}. */
public record RowCounts(String pipeline, TableName table) {
    /** Those of the keys that no row has. */
    public List<String> absent(Handle staging, Collection<String> keys) {
        return staging.createQuery("""
                        select key from unnest(:keys) key, regexp_match(key, :pattern) part
                        where not exists (select from relay.equal_rows where pipeline = :pipeline and relation = :table
                                                                         and hash = part[1]::uuid and count >= part[2]::int8)
                        """)
                .bindArray("keys", String.class, keys)
                .bind(
                        "pattern",
                        "^\\{\"" + TableSchema.ROW_KEY
                                + "\":\"([0-9a-f]{8}(?:-[0-9a-f]{4}){4}[0-9a-f]{8})-([1-9][0-9]{0,17})\"}$")
                .bind("pipeline", pipeline)
                .bind("table", table.toString())
                .mapTo(String.class)
                .list();
    }
}
