package dev.relay.staging;

import dev.relay.postgres.Queries;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A row of {@code relay.mirrored}: a table or collection that a mirror knows of.
 *
 * @param state what capture last saw of it, in the source's own notation; null if it has never been mirrored
 * @param problem makes the pipeline unhealthy, and ends with its remedy
 * @param note is only listed
 * @param unpublished the problem, if there still is one, is that it could not be added to the publication
 */
public record Mirrored(
        TableName table,
        @Nullable String state,
        @Nullable String problem,
        @Nullable String note,
        boolean unpublished) {
    /** The state of one that sinks still hold rows of, but that is not captured. It is repaired once it is captured again. */
    public static final String STALE = "";

    public Mirrored(TableName table, @Nullable String state, @Nullable String problem, @Nullable String note) {
        this(table, state, problem, note, false);
    }

    /** For a table that has no row here. */
    public static Mirrored unknown(TableName table) {
        return new Mirrored(table, null, null, null);
    }

    /** What setup leaves for capture, of a table whose rows until then are not to be sent. */
    public static Mirrored withoutSnapshot(TableName table) {
        return new Mirrored(table, null, null, table + " will start without a copy, since snapshot is never.");
    }

    public boolean isMirrored() {
        return state != null && !state.equals(STALE);
    }

    /** Whether the workers mirror it, or would if it were published. */
    public boolean isWanted() {
        return isMirrored() || (unpublished && problem != null);
    }

    /** Clears the problem of a table that has been compared with its source. A captured table's only problem is rows that differ. */
    public static void markVerified(Queries staging, String pipeline, TableName table) {
        staging.update("""
                update relay.mirrored set problem = null where pipeline = ? and schema_name = ? and table_name = ? and state <> ''
                """, pipeline, table);
    }

    /** Those that are captured now. */
    public static List<TableName> tables(Queries staging, String pipeline) {
        return all(staging, pipeline).values().stream()
                .filter(Mirrored::isMirrored)
                .map(Mirrored::table)
                .toList();
    }

    public static Mirrored of(Queries staging, String pipeline, TableName table) {
        String sql = "select * from relay.mirrored where pipeline = ? and schema_name = ? and table_name = ?";
        return staging.find(sql, Mirrored::read, pipeline, table).orElse(unknown(table));
    }

    public static Map<TableName, Mirrored> all(Queries staging, String pipeline) {
        Map<TableName, Mirrored> all = new LinkedHashMap<>();
        String sql = "select * from relay.mirrored where pipeline = ? order by schema_name, table_name";
        staging.list(sql, Mirrored::read, pipeline).forEach(mirrored -> all.put(mirrored.table(), mirrored));
        return all;
    }

    private static Mirrored read(ResultSet row) throws SQLException {
        return new Mirrored(
                new TableName(row.getString("schema_name"), row.getString("table_name")),
                row.getString("state"),
                row.getString("problem"),
                row.getString("note"),
                // Setup reads these before it migrates, and format 1 has only six columns.
                row.getMetaData().getColumnCount() > 6 && row.getBoolean("unpublished"));
    }

    /** One with nothing to say is deleted. */
    public String storeSql(String pipeline) {
        String sql = state == null && problem == null && note == null
                ? "delete from relay.mirrored where (pipeline, schema_name, table_name) = (%s, %s);\n"
                : """
                insert into relay.mirrored values (%s, %s, %s, %s, %s, %s) on conflict (pipeline, schema_name, table_name) do update
                set state = excluded.state, problem = excluded.problem, note = excluded.note, unpublished = excluded.unpublished;
                """;
        return Sql.withLiterals(sql, pipeline, table, state, problem, note, unpublished);
    }
}
