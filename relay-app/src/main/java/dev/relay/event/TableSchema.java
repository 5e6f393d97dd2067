package dev.relay.event;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.relay.config.Enrichment;
import dev.relay.config.NamePattern;
import dev.relay.config.Spelling;
import dev.relay.failure.Failure;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Optional;

/**
 * A table's columns and key at the time of an event. Staging stores a mirrored table's as JSON.
 *
 * @param cluster what sinks call the primary
 * @param oid a mirrored table's on the primary, which a rename keeps and a table that takes over its name does not
 *     have. It is 0 in a schema that was stored in format 1.
 * @param columns none for a MongoDB collection
 * @param key in key order. A table without one has {@link #ROW_KEY}, which is not among its columns.
 * @param id the columns that tell a log's events apart; none for a mirrored table
 * @param version a mirrored table's row in {@code relay.layouts}, or the revision of a log's pipeline. It is 0 for a
 *     collection, and for a schema that has not been stored.
 */
@JsonIgnoreProperties({"id", "version", "log", "collection"})
public record TableSchema(
        String cluster,
        String database,
        TableName table,
        long oid,
        List<Column> columns,
        List<String> key,
        List<String> id,
        long version) {
    /** Text that tells a keyless table's rows apart: a hash of the row, and its number among equal rows. */
    public static final String ROW_KEY = "_relay_row";

    /** The key of no row. Its delete only brings a sink the schema. */
    public static final String NO_ROW = "{}";

    private static final List<String> DOCUMENT_KEY = List.of("_id");

    @JsonCreator
    public TableSchema(
            @JsonProperty("cluster") String cluster,
            @JsonProperty("database") String database,
            @JsonProperty("table") TableName table,
            @JsonProperty("oid") long oid,
            @JsonProperty("columns") List<Column> columns,
            @JsonProperty("key") List<String> key) {
        this(cluster, database, table, oid, columns, key, List.of(), 0);
    }

    public static TableSchema ofCollection(TableName name) {
        return new TableSchema("", name.schema(), name, 0, List.of(), DOCUMENT_KEY);
    }

    /** As a change names it in the queue. */
    public TableSchema stored(TableName name, long number) {
        return new TableSchema(cluster, database, name, oid, columns, key, id, number);
    }

    public TableSchema withColumns(List<Column> value) {
        return new TableSchema(cluster, database, table, oid, value, key, id, version);
    }

    public boolean isLog() {
        return !id.isEmpty();
    }

    public boolean isCollection() {
        return columns.isEmpty() && key.equals(DOCUMENT_KEY);
    }

    public boolean keyless() {
        return key.equals(List.of(ROW_KEY));
    }

    /** Whether the enrichment is meant for this table, and finds the columns that it matches. */
    public boolean isEnrichedBy(Enrichment enrichment) {
        NamePattern wanted = enrichment.table();
        return (wanted == null || wanted.matches(table))
                && enrichment.match().keySet().stream()
                        .allMatch(name -> Column.find(columns, name).isPresent());
    }

    public Optional<Column> column(String name) {
        return columns.stream().filter(column -> column.name().equals(name)).findAny();
    }

    public List<Integer> keyColumns() {
        return indexes(key);
    }

    public List<Integer> idColumns() {
        return indexes(id);
    }

    private List<Integer> indexes(List<String> names) {
        return names.stream()
                .flatMap(name -> column(name).stream())
                .map(columns::indexOf)
                .toList();
    }

    public List<Column> columnsAt(List<Integer> indexes) {
        return indexes.stream().map(columns::get).toList();
    }

    /** Those that sinks get. */
    public List<Column> generatedColumns() {
        return columns.stream()
                .filter(column -> column.generated() && !column.withheld() && !column.dropped())
                .toList();
    }

    /** The column that a setting names. It must be one that the primary still sends. */
    public int stagedColumn(String name, String setting) {
        String named = setting + " names the column \"" + name + "\"";
        int index = Column.find(columns, name)
                .orElseThrow(() -> Failure.needsPerson(named + ", which is not among those captured from " + table
                        + ". "
                        + Spelling.hint(name, columns.stream().map(Column::name).toList())));
        if (columns.get(index).dropped()) {
            throw Failure.needsPerson(
                    named + ", which was dropped from " + table + ". Name another and run relay setup.");
        }
        if (columns.get(index).generated()) {
            throw Failure.needsPerson(
                    named
                            + ", which is generated, and replication does not send it. Name the columns that it is computed from.");
        }
        return index;
    }

    /** Like {@link #stagedColumn}, for a setting that shows the value to a sink. */
    public int publishedColumn(String name, String setting) {
        int index = stagedColumn(name, setting);
        if (columns.get(index).withheld()) {
            throw Failure.needsPerson(setting + " would publish the column \"" + name
                    + "\", which is in exclude_columns. Remove it from one of the two.");
        }
        return index;
    }

    /** Encoders look a schema up for every event, so this leaves out the columns. */
    @Override
    public int hashCode() {
        return 31 * table.hashCode() + Long.hashCode(version);
    }
}
