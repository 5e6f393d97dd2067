package dev.relay.staging;

import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.util.List;
import org.jdbi.v3.core.Handle;

/** One mirror's rows of {@code relay.sweeps}: the tables of which a sink may hold rows that the source has lost. */
public record Sweeps(String pipeline) {
    /** Finishing a sweep settles its requests up to this id, and leaves any that came while it ran. */
    public record Sweep(TableName table, String sink, long id) {}

    public String requestSql(TableName table, List<String> sinks) {
        return "insert into relay.sweeps (pipeline, schema_name, table_name, sink) select %s, %s, %s, unnest(%s::text[]);\n"
                .formatted(
                        Sql.literal(pipeline),
                        Sql.literal(table.schema()),
                        Sql.literal(table.name()),
                        Sql.literal(Sql.array(sinks.stream())));
    }

    /** One for each table and sink, the oldest first. */
    public List<Sweep> due(Handle staging) {
        return staging.select(
                        "select schema_name, table_name, sink, max(id) from relay.sweeps where pipeline = ? group by 1, 2, 3 order by min(id)",
                        pipeline)
                .map((row, context) ->
                        new Sweep(new TableName(row.getString(1), row.getString(2)), row.getString(3), row.getLong(4)))
                .list();
    }

    public int finish(Handle staging, Sweep sweep) {
        return staging.execute(
                "delete from relay.sweeps where (pipeline, schema_name, table_name, sink) = (?, ?, ?, ?) and id <= ?",
                pipeline,
                sweep.table().schema(),
                sweep.table().name(),
                sweep.sink(),
                sweep.id());
    }

    /** A mirror that is later set up under this name must sweep the streams that this one has written. */
    int noteTeardown(Handle staging) {
        return staging.execute("insert into relay.former_mirrors values (?) on conflict do nothing", pipeline);
    }

    /** Asks for a sweep of every table in these sinks, if an earlier mirror of this name may have left rows there. */
    public int requestAfterTeardown(Handle staging, List<String> sinks) {
        return staging.createUpdate("""
                        with former as (delete from relay.former_mirrors where pipeline = :pipeline returning pipeline)
                        insert into relay.sweeps (pipeline, schema_name, table_name, sink)
                        select pipeline, schema_name, table_name, unnest(:sinks) from former join relay.mirrored using (pipeline)
                        where state <> ''
                        """)
                .bind("pipeline", pipeline)
                .bindArray("sinks", String.class, sinks)
                .execute();
    }

    /** For a table that is gone, or that is about to be emptied and copied afresh. */
    public int cancel(Handle staging, TableName table) {
        return staging.execute(
                "delete from relay.sweeps where (pipeline, schema_name, table_name) = (?, ?, ?)",
                pipeline,
                table.schema(),
                table.name());
    }
}
