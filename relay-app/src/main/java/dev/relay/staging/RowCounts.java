package dev.relay.staging;

import dev.relay.event.TableSchema;
import dev.relay.postgres.Queries;
import dev.relay.postgres.TableName;
import java.util.Collection;
import java.util.List;

/** Reads which keys a keyless table has at the stream's position, from the counts in {@code relay.equal_rows}. */
public record RowCounts(String pipeline, TableName table) {
    private static final String KEY =
            "^\\{\"" + TableSchema.ROW_KEY + "\":\"([0-9a-f]{8}(?:-[0-9a-f]{4}){4}[0-9a-f]{8})-([1-9][0-9]{0,17})\"}$";

    /** Those of the keys that no row has. */
    public List<String> absent(Queries staging, Collection<String> keys) {
        return staging.list("""
                select key from unnest(?) key, regexp_match(key, ?) part
                where not exists (select from relay.equal_rows
                                  where pipeline = ? and relation = ? and hash = part[1]::uuid and count >= part[2]::int8)
                """, String.class, keys.toArray(String[]::new), KEY, pipeline, table.toString());
    }
}
