package dev.relay.source.tree;

import com.fasterxml.jackson.annotation.JsonIgnore;
import dev.relay.config.Mask;
import dev.relay.postgres.PgType;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One place of a table in a tree, with the configuration's names resolved against the catalog.
 *
 * @param place tells it from the tree's other levels, and from any earlier level whose links it could not use
 * @param name the member that it makes in the level above
 * @param only whether the tables that inherit from it must be left out, as they are from its publication
 * @param key empty if the table has none
 * @param joins how its rows find those of the level above; none for the root
 * @param through it is a link table. It shows nothing, and its one child makes the member.
 * @param order empty unless it makes an array
 * @param watched the columns whose change is a change of the document, apart from those of the key and the joins
 */
record Level(
        String place,
        String name,
        TableName table,
        long oid,
        boolean only,
        List<Attribute> key,
        List<Join> joins,
        boolean many,
        boolean through,
        List<Shown> shown,
        List<Order> order,
        @Nullable Condition where,
        List<Attribute> watched,
        List<Level> children) {

    /**
     * A column of the table.
     *
     * @param declaredType the catalog's {@code atttypid}, which may be a domain
     * @param collation as SQL names it, or null if the type has none
     * @param deterministic its collation holds only the same bytes equal
     * @param computed it is generated, and the stream does not carry it
     */
    record Attribute(
            String name,
            int position,
            PgType type,
            long declaredType,
            int declaredModifier,
            @Nullable String collation,
            boolean deterministic,
            boolean computed) {}

    /** A column of the level above, the column of this level that equals it, and the operator that says so. */
    record Join(Attribute above, Attribute own, String operator) {}

    record Shown(Attribute column, @Nullable Mask mask) {
        PgType type() {
            return mask == null ? column.type() : PgType.TEXT;
        }
    }

    /** The direction is SQL, such as " desc nulls last". */
    record Order(Attribute column, String direction) {}

    /** A {@code where}, with the columns that it may read, by the names that it has for them. */
    record Condition(String sql, Map<String, Attribute> columns) {}

    Stream<Level> withDescendants() {
        return Stream.concat(Stream.of(this), children.stream().flatMap(Level::withDescendants));
    }

    @JsonIgnore
    boolean isRoot() {
        return joins.isEmpty();
    }

    /** The level whose rows make this one's member. */
    Level content() {
        return through ? children.get(0) : this;
    }

    /** The type of its member. */
    PgType type() {
        Level content = content();
        Stream<PgType.Field> columns = content.shown.stream()
                .map(each -> new PgType.Field(each.column().name(), each.type()));
        Stream<PgType.Field> embeds =
                content.children.stream().map(child -> new PgType.Field(child.name, child.type()));
        return PgType.shaped(
                new PgType.Shape(many, Stream.concat(columns, embeds).toList()));
    }

    /** Every column that the documents' SQL names. */
    Stream<Attribute> used() {
        return Stream.of(
                        key.stream(),
                        joins.stream().map(Join::own),
                        children.stream().flatMap(child -> child.joins.stream().map(Join::above)),
                        shown.stream().map(Shown::column),
                        order.stream().map(Order::column),
                        Stream.ofNullable(where).flatMap(condition -> condition.columns().values().stream()))
                .flatMap(columns -> columns)
                .distinct();
    }

    /** Changes when the same rows would give other links or other documents. A column's length does not count. */
    List<String> signature() {
        return Stream.of(
                        Stream.of(place, "many " + many, where == null ? "" : where.sql()),
                        shown.stream().map(each -> each.column().name() + " " + each.mask()),
                        order.stream().map(each -> each.column().name() + each.direction()),
                        used().map(column -> column.name() + " " + column.type().kind() + " " + column.collation())
                                .sorted(),
                        children.stream().map(Level::place))
                .flatMap(parts -> parts)
                .toList();
    }
}
