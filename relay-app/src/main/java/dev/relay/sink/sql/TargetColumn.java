package dev.relay.sink.sql;

import dev.relay.postgres.PgType;

/**
 * A column that Relay has made in the sink.
 *
 * @param id stays the same when the column is renamed
 * @param name the source's column, or the enrichment
 * @param sqlName differs from the name only if the server cannot have that
 * @param type the source's
 */
record TargetColumn(int id, String name, String sqlName, PgType type, boolean enrichment, ColumnStorage storage) {
    TargetColumn withStorage(ColumnStorage other) {
        return new TargetColumn(id, name, sqlName, type, enrichment, other);
    }

    /** A value that the sink holds, as {@code to_jsonb} gives it. */
    String json(String value) {
        return JsonTexts.of(type, storage.decode(type, value));
    }
}
