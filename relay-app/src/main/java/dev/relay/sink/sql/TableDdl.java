package dev.relay.sink.sql;

import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** One server's catalog, and the parts of its DDL that the other spells differently. */
sealed interface TableDdl permits PostgresTableDdl, MySqlTableDdl {
    /** In the comment of each table that Relay has made. */
    String MARK = "Mirrored by Relay";

    /**
     * Whatever has a table's name.
     *
     * @param keyDrops the clauses of ALTER TABLE that remove Relay's key, as far as it is there
     */
    record Found(boolean marked, Set<String> columns, Set<String> indexes, List<String> keyDrops) {}

    Optional<Found> find(TableName table);

    /** Makes the schema too, if it is missing. The table never exists without its mark. */
    List<String> create(TableName table, List<String> parts);

    /** The parts of CREATE TABLE that make the key. ALTER TABLE takes them after ADD. */
    List<String> key(TargetTable table);

    /** The clause that converts a column's values, and fails if one cannot be. It also lets a former key be NULL. */
    String retype(TargetColumn before, TargetColumn after, boolean inKey);

    String createIndex(String name, TableName table, List<TargetColumn> columns);
}
