package dev.relay.staging;

import static java.util.stream.Collectors.groupingBy;

import dev.relay.postgres.Queries;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** One mirror's rows of {@code relay.sweeps}: the tables of which a sink may hold rows that the source has lost, or differ in any way. */
public record Sweeps(Queries staging, String pipeline) {
    /**
     * Finishing a sweep settles its requests up to this id, and leaves any that came while it ran.
     *
     * @param repair the sink may also lack rows, or hold old versions
     */
    public record Sweep(TableName table, String sink, long id, boolean repair) {}

    public String requestSql(TableName table, List<String> sinks) {
        return insertSql(table, sinks, false);
    }

    /** If the source no longer has the table, the repair deletes all its rows. */
    public String repairSql(TableName table, List<String> sinks) {
        return insertSql(table, sinks, true);
    }

    private String insertSql(TableName table, List<String> sinks, boolean repair) {
        return Sql.withLiterals("""
                insert into relay.sweeps (pipeline, schema_name, table_name, sink, repair) select %s, %s, unnest(%s::text[]), %s;
                """, pipeline, table, sinks, repair);
    }

    /** Asks for the sweeps that are due under some names of sinks, under another. */
    public String inheritSql(List<String> formerNames, String sink) {
        return """
                insert into relay.sweeps (pipeline, schema_name, table_name, sink, repair)
                select pipeline, schema_name, table_name, %s, repair from relay.sweeps where pipeline = %s and sink = any (%s::text[]);
                """.formatted(Sql.literal(sink), Sql.literal(pipeline), Sql.arrayLiteral(formerNames));
    }

    public boolean isRepairing(TableName table) {
        return staging.exists("""
                select from relay.sweeps where (pipeline, schema_name, table_name) = (?, ?, ?) and repair
                """, pipeline, table);
    }

    /** One for each sink and kind of sweep. Each ends with its remedy. */
    public List<String> problems() {
        Map<List<Object>, List<Sweep>> groups = due().stream()
                .collect(groupingBy(
                        sweep -> List.of(sweep.sink(), sweep.repair()), LinkedHashMap::new, Collectors.toList()));
        return groups.values().stream().map(Sweeps::problem).toList();
    }

    private static String problem(List<Sweep> alike) {
        Sweep first = alike.get(0);
        String tables = first.table() + (alike.size() == 1 ? "" : " and " + (alike.size() - 1) + " more");
        return "sink " + first.sink()
                + (first.repair()
                        ? " may have missed changes to " + tables
                                + ". Keep relay run going, which finds and corrects the rows that differ."
                        : " may still hold rows that have left " + tables
                                + " with no delete, as when a partition is dropped. Keep relay run going, which finds and deletes them.");
    }

    /** Returns false if it has been cancelled. A repair replaces a truncate that is a dead letter, so that is deleted. */
    public boolean begin(Sweep sweep) {
        String key = sweep.table() + " ";
        return staging.one("""
                with due as (select repair from relay.sweeps where id = ?),
                     needless as (delete from relay.dead_letters using due
                                  where repair and pipeline = ? and sink = ? and hashtext(key) = hashtext(?) and key = ?)
                select exists (table due)
                """, boolean.class, sweep.id(), pipeline, sweep.sink(), key, key);
    }

    /** One for each table and sink, the oldest first. */
    public List<Sweep> due() {
        return staging.list("""
                select schema_name, table_name, sink, max(id), bool_or(repair) from relay.sweeps where pipeline = ? group by 1, 2, 3 order by min(id)
                """, Sweep.class, pipeline);
    }

    public void finish(Sweep sweep) {
        staging.update("""
                delete from relay.sweeps where (pipeline, schema_name, table_name, sink) = (?, ?, ?, ?) and id <= ?
                """, pipeline, sweep.table(), sweep.sink(), sweep.id());
    }

    /** A mirror that is later set up under this name must sweep the sinks that this one has written to. */
    public void noteTeardown() {
        staging.update("insert into relay.former_mirrors values (?) on conflict do nothing", pipeline);
    }

    /** Asks for a sweep of every table in these sinks, if an earlier mirror of this name may have left rows there. */
    public void requestAfterTeardown(List<String> sinks) {
        staging.update("""
                with former as (delete from relay.former_mirrors where pipeline = ? returning pipeline)
                insert into relay.sweeps (pipeline, schema_name, table_name, sink)
                select pipeline, schema_name, table_name, unnest(?) from former join relay.mirrored using (pipeline)
                where state <> ''
                """, pipeline, sinks.toArray(String[]::new));
    }

    /** For a table that is gone, or that is about to be emptied and get a new snapshot. */
    public void cancel(TableName table) {
        staging.update("""
                delete from relay.sweeps where (pipeline, schema_name, table_name) = (?, ?, ?)
                """, pipeline, table);
    }
}
