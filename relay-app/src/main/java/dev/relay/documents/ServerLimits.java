package dev.relay.documents;

import java.time.Instant;
import java.util.List;

/**
 * What an SQL server with default settings can hold, and the names that it keeps for itself.
 *
 * @param endOfTime the first instant that a timestamp column cannot hold
 * @param rowBytes what is left of a page for columns, after the row's header, its key and {@code _extra}
 */
record ServerLimits(
        Instant endOfTime,
        int statementBytes,
        int rowBytes,
        int shortTextColumns,
        List<String> systemColumns,
        List<String> systemSchemas) {
    static final ServerLimits POSTGRESQL = new ServerLimits(
            Instant.parse("+294277-01-01T00:00:00Z"),
            1 << 30,
            7700,
            Integer.MAX_VALUE,
            List.of("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"),
            List.of("information_schema"));

    static final ServerLimits MYSQL = new ServerLimits(
            Instant.parse("+10000-01-01T00:00:00Z"),
            (16 << 20) - 1024,
            // InnoDB keeps a row within 8,126 bytes, of which the longest key takes 2,570.
            5350,
            // Each short text counts 1,022 bytes against a second limit, of 65,535 bytes a row. LONGTEXT counts 12.
            50,
            List.of("db_row_id", "db_trx_id", "db_roll_ptr", "fts_doc_id"),
            List.of("information_schema", "performance_schema", "mysql", "sys"));

    private static final long YEAR_ONE = Instant.parse("0001-01-01T00:00:00Z").toEpochMilli();

    boolean holdsDate(long epochMillis) {
        return epochMillis >= YEAR_ONE && epochMillis < endOfTime.toEpochMilli();
    }
}
