package dev.relay.faults.schemas;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A case's main table as the generator last left it. The oracle never sees this, and reads the catalog instead.
 *
 * <p>Every table has the columns {@code n}, which numbers the rows as they are inserted, and {@code region}. Neither is
 * ever NULL, so statements can choose rows by them whatever the key's type is.
 */
final class Table {
    enum Layout {
        PLAIN,
        INHERITED,
        LIST,
        RANGE,
        HASH
    }

    enum Identity {
        DEFAULT,
        FULL,
        FULL_ON_PARENT_ONLY,
        INDEX,
        FULL_WITHOUT_KEY,
        NONE
    }

    /** Only a list's partition has a region. */
    record Partition(String name, String bound, @Nullable String region) {}

    final String schema;
    final Column serial = new Column(0, "n", Types.integer(), true);
    final Column region = new Column(0, "region", Types.plainText(), true);

    /** The columns that make a row unique, but for the partition key. */
    final List<Column> key = new ArrayList<>();

    /** The columns that migrations may add, change and drop. */
    final List<Column> extras = new ArrayList<>();

    final List<Partition> partitions = new ArrayList<>();
    final List<String> children = new ArrayList<>();
    final List<String> regions = new ArrayList<>(List.of("DE", "US", "FR"));

    String name;
    Layout layout = Layout.PLAIN;
    Identity identity = Identity.DEFAULT;

    /** The column that an enrichment matches. */
    @Nullable
    Column reference;

    /** PostgreSQL refuses UPDATEs and DELETEs of a published table that has lost its key, as the manual says. */
    boolean lostKey;

    Table(String schema, String name) {
        this.schema = schema;
        this.name = name;
    }

    String sql() {
        return sibling(name);
    }

    String sibling(String other) {
        return Names.quote(schema, other);
    }

    String alter(String action) {
        return "alter table " + sql() + " " + action;
    }

    boolean isPartitioned() {
        return layout != Layout.PLAIN && layout != Layout.INHERITED;
    }

    boolean hasPrimaryKey() {
        return identity == Identity.DEFAULT || identity == Identity.FULL || identity == Identity.FULL_ON_PARENT_ONLY;
    }

    List<Column> columns() {
        return Stream.of(
                        List.of(serial, region),
                        key,
                        Stream.ofNullable(reference).toList(),
                        extras)
                .flatMap(List::stream)
                .toList();
    }

    List<Column> writable() {
        return columns().stream().filter(column -> column.generated == null).toList();
    }

    /** A list with commas. Its first column must be one that the shrinker leaves. */
    static String list(List<Column> columns, Function<Column, String> text) {
        return text.apply(columns.get(0))
                + columns.stream()
                        .skip(1)
                        .map(column -> column.mark(", " + text.apply(column)))
                        .collect(joining());
    }

    /** PostgreSQL wants the partition keys in every unique index. */
    String uniqueColumns() {
        return list(key, Column::sql) + (layout == Layout.LIST ? ", region, n" : isPartitioned() ? ", n" : "");
    }
}
