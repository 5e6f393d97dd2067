package dev.relay.staging;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/**
 * A row of {@code relay.mirrored}: a table or collection that a mirror knows of.
 *
 * @param state what capture last saw of it, in the source's own notation; null if it has never been mirrored
 * @param problem makes the pipeline unhealthy, and ends with its remedy
 * @param note is only listed
 */
public record Mirrored(
        TableName table,
        @Nullable String state,
        @Nullable String problem,
        @Nullable String note) {
    /** The state of one that sinks still hold rows of, but that is not followed: it is repaired once it is followed again. */
    public static final String STALE = "";

    public boolean isMirrored() {
        return state != null && !state.equals(STALE);
    }

    /** For one that has been compared with its source. While it is followed, its only problem can be rows that differ. */
    public static int vouchFor(Handle staging, String pipeline, TableName table) {
        return staging.execute(
                "update relay.mirrored set problem = null where pipeline = ? and schema_name = ? and table_name = ? and state <> ''",
                pipeline,
                table.schema(),
                table.name());
    }

    /** Those that are followed now. */
    public static List<TableName> tables(Database staging, String pipeline) {
        return staging.query(handle -> all(handle, pipeline)).values().stream()
                .filter(Mirrored::isMirrored)
                .map(Mirrored::table)
                .toList();
    }

    /** One that has no row has nothing to say. */
    public static Mirrored of(Handle staging, String pipeline, TableName table) {
        return select(
                        staging,
                        "pipeline = ? and schema_name = ? and table_name = ?",
                        pipeline,
                        table.schema(),
                        table.name())
                .getOrDefault(table, new Mirrored(table, null, null, null));
    }

    public static Map<TableName, Mirrored> all(Handle staging, String pipeline) {
        return select(staging, "pipeline = ?", pipeline);
    }

    private static Map<TableName, Mirrored> select(Handle staging, String condition, Object... arguments) {
        Map<TableName, Mirrored> all = new LinkedHashMap<>();
        staging.select(
                        "select schema_name, table_name, state, problem, note from relay.mirrored where %s order by 1, 2"
                                .formatted(condition),
                        arguments)
                .map((row, context) -> new Mirrored(
                        new TableName(row.getString(1), row.getString(2)),
                        row.getString(3),
                        row.getString(4),
                        row.getString(5)))
                .forEach(mirrored -> all.put(mirrored.table(), mirrored));
        return all;
    }

    /** One with nothing to say is deleted. */
    public String storeSql(String pipeline) {
        String name =
                "%s, %s, %s".formatted(Sql.literal(pipeline), Sql.literal(table.schema()), Sql.literal(table.name()));
        return state == null && problem == null && note == null
                ? "delete from relay.mirrored where (pipeline, schema_name, table_name) = (%s);\n".formatted(name)
                : """
                insert into relay.mirrored values (%s, %s, %s, %s) on conflict (pipeline, schema_name, table_name)
                do update set state = excluded.state, problem = excluded.problem, note = excluded.note;
                """.formatted(name, Sql.literalOrNull(state), Sql.literalOrNull(problem), Sql.literalOrNull(note));
    }
}
