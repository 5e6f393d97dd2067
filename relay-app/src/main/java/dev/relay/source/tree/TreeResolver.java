package dev.relay.source.tree;

import dev.relay.config.DocumentsSource;
import dev.relay.config.Embed;
import dev.relay.config.Mask;
import dev.relay.config.RowRules;
import dev.relay.event.Column;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Operators;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.postgres.TableName;
import dev.relay.postgres.UnsteadySql;
import dev.relay.source.tree.Level.Attribute;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes a {@link Tree} of the configuration and the catalog. It throws a {@link Failure} where the two do not fit. */
final class TreeResolver {
    private static final Pattern DIRECTION =
            Pattern.compile("(?is)(.+?)((?:\\s+(?:asc|desc))?(?:\\s+nulls\\s+(?:first|last))?)");

    private final Database primary;
    private final DocumentsSource config;
    private final Function<TableName, TableSchema> schemas;
    private final Map<String, NamedColumns.History> earlier;
    private final Map<TableName, NamedColumns> tables = new HashMap<>();

    /** Where a level stands: the setting that messages name, and the level above. */
    private record Parent(String setting, String place, NamedColumns columns) {}

    TreeResolver(
            Database primary,
            DocumentsSource config,
            Function<TableName, TableSchema> schemas,
            @Nullable Tree earlier) {
        this.primary = primary;
        this.config = config;
        this.schemas = schemas;
        this.earlier = earlier == null ? Map.of() : earlier.names();
    }

    Tree resolve() {
        NamedColumns columns = columns(config.table());
        Parent own = new Parent("source", config.table().sql(), columns);
        Level root = level(own, "", config, config.embed(), List.of(), false, List.of());
        requireKey(root);
        Stream<Column> shown = root.shown().stream()
                .map(each -> Column.of(each.column().name(), 1, each.type(), false)
                        .withNotNull(root.key().contains(each.column())));
        Stream<Column> embeds = root.children().stream().map(child -> Column.of(child.name(), 1, child.type(), false));
        Map<String, NamedColumns.History> names = new TreeMap<>();
        tables.forEach((table, named) -> names.put(table.sql(), named.history()));
        return new Tree(
                root,
                columns.schema().withColumns(Stream.concat(shown, embeds).toList()),
                config.maskKey() == null ? null : config.maskKey().definition(),
                names);
    }

    private NamedColumns columns(TableName table) {
        return tables.computeIfAbsent(
                table, first -> new NamedColumns(primary, schemas.apply(table), earlier.get(table.sql())));
    }

    private static void requireKey(Level root) {
        if (root.key().isEmpty()) {
            throw Failure.needsPerson(
                    root.table() + " has no key, and each document needs one. Give the table a primary key.");
        }
        for (Attribute column : root.key()) {
            if (!root.shown().contains(new Level.Shown(column, null))) {
                throw Failure.needsPerson("the column " + column.name() + " is in the key of " + root.table()
                        + ", by which sinks hold a document. It cannot be left out, masked or replaced by an embed.");
            }
        }
    }

    private Level embed(Parent above, Embed embed) {
        String setting = above.setting() + ".embed." + embed.name();
        Embed.Through through = embed.through();
        Parent parent = above;
        List<Level.Join> linkJoins = List.of();
        if (through != null) {
            linkJoins = joins(above.columns(), columns(through.table()), through.match(), setting + ".through.match");
            parent = below(above, embed.name(), through.table(), linkJoins, setting + ".through");
        }
        List<Level.Join> joins = joins(parent.columns(), columns(embed.table()), embed.match(), setting + ".match");
        Parent own = below(parent, embed.name(), embed.table(), joins, setting);
        Level content = level(own, embed.name(), embed, embed.embed(), joins, embed.many(), order(own, embed));
        if (through == null) {
            return content;
        }
        Level.Condition where = condition(parent, through.where());
        return make(parent, embed.name(), linkJoins, embed.many(), true, List.of(), List.of(), where, List.of(content));
    }

    /** Links are made of the join's columns, so a level that joins on others starts afresh. */
    private Parent below(Parent above, String name, TableName table, List<Level.Join> joins, String setting) {
        List<String> on = joins.stream()
                .map(join -> join.above().name() + "=" + join.own().name() + (JoinValue.foldsCase(join) ? " ci" : ""))
                .toList();
        return new Parent(setting, above.place() + "/" + Sql.identifier(name) + table.sql() + on, columns(table));
    }

    private Level level(
            Parent own,
            String name,
            RowRules rules,
            List<Embed> embeds,
            List<Level.Join> joins,
            boolean many,
            List<Level.Order> order) {
        List<Level> children = embeds.stream().map(embed -> embed(own, embed)).toList();
        // An embed takes the place of a column of its name.
        List<Level.Shown> shown = shown(own, rules).stream()
                .filter(each -> children.stream()
                        .map(Level::name)
                        .noneMatch(each.column().name()::equals))
                .toList();
        return make(own, name, joins, many, false, shown, order, condition(own, rules.where()), children);
    }

    private Level make(
            Parent own,
            String name,
            List<Level.Join> joins,
            boolean many,
            boolean through,
            List<Level.Shown> shown,
            List<Level.Order> order,
            Level.@Nullable Condition where,
            List<Level> children) {
        TableSchema table = own.columns().schema();
        List<Attribute> key = key(own.columns());
        if (key.stream().anyMatch(column -> column.type().element() != null)) {
            throw Failure.needsPerson(table.table() + " has an array in its key, and two such keys can have the same"
                    + " JSON. Give it another primary key, or REPLICA IDENTITY USING INDEX.");
        }
        Set<Attribute> read = new HashSet<>();
        shown.forEach(each -> read.add(each.column()));
        order.forEach(each -> read.add(each.column()));
        // The stream does not say when a computed column changes, nor which columns it is computed from.
        boolean watchesAll = read.stream().anyMatch(Attribute::computed);
        List<Attribute> watched = own.columns().all().stream()
                .filter(column -> (watchesAll || read.contains(column)) && !column.computed())
                .toList();
        boolean only =
                primary.one("select relkind <> 'p' from pg_class where oid = ?::oid", boolean.class, table.oid());
        Level level = new Level(
                own.place(),
                name,
                table.table(),
                table.oid(),
                only,
                key,
                joins,
                many,
                through,
                shown,
                order,
                where,
                watched,
                children);
        if (where != null) {
            tryCondition(level, own.setting() + ".where");
        }
        return level;
    }

    private static List<Attribute> key(NamedColumns columns) {
        return columns.schema().key().stream()
                .flatMap(name -> columns.called(name).stream())
                .toList();
    }

    /** What hides a column also hides any other that has had its name. */
    private static List<Level.Shown> shown(Parent own, RowRules rules) {
        NamedColumns columns = own.columns();
        Set<Attribute> kept = new HashSet<>(rules.columns().isEmpty() ? columns.all() : List.of());
        rules.columns()
                .forEach(name -> columns.everCalled(name, own.setting() + ".columns").stream()
                        .limit(1)
                        .forEach(kept::add));
        rules.excludeColumns()
                .forEach(name -> columns.everCalled(name, own.setting() + ".exclude_columns")
                        .forEach(kept::remove));
        Map<Attribute, Mask> masks = new HashMap<>();
        rules.mask()
                .forEach((name, mask) -> columns.everCalled(name, own.setting() + ".mask")
                        .forEach(
                                column -> masks.merge(column, mask, (one, other) -> one == other ? one : Mask.REDACT)));
        return columns.all().stream()
                .filter(kept::contains)
                .map(column -> new Level.Shown(column, masks.get(column)))
                .toList();
    }

    /** The key settles ties, so that the same rows always give the same array. */
    private static List<Level.Order> order(Parent own, Embed embed) {
        List<Level.Order> order = new ArrayList<>();
        for (String term : embed.orderBy()) {
            Matcher parts = DIRECTION.matcher(term.strip());
            boolean bare = own.columns().called(term).isPresent() || !parts.matches();
            order.add(new Level.Order(
                    own.columns().required(bare ? term : parts.group(1), own.setting() + ".order_by"),
                    bare ? "" : parts.group(2).toLowerCase(Locale.ROOT)));
        }
        if (embed.many()) {
            key(own.columns()).forEach(column -> order.add(new Level.Order(column, "")));
        }
        return order;
    }

    private List<Level.Join> joins(NamedColumns above, NamedColumns own, Map<String, String> match, String setting) {
        List<Level.Join> joins = new ArrayList<>();
        new TreeMap<>(match).forEach((aboveName, ownName) -> {
            Attribute left = above.required(aboveName, setting);
            Attribute right = own.required(ownName, setting);
            JoinValue.requireComparable(left, right, setting);
            String operator = left.type().oid() != right.type().oid()
                    ? "="
                    : primary.jdbc(connection ->
                                    Operators.of(connection, right.type().oid()))
                            .sql("=");
            joins.add(new Level.Join(left, right, operator));
        });
        return joins;
    }

    private static Level.@Nullable Condition condition(Parent own, @Nullable String where) {
        return where == null ? null : new Level.Condition(where, own.columns().readBy(where));
    }

    /** Inside a document's statement, a name that the table lacks could silently mean a column of a level above. */
    private void tryCondition(Level level, String setting) {
        String plan = primary.jdbc(connection -> {
            try {
                return Sql.rows(connection, "explain (verbose, costs off) " + LevelFilter.trialSql(level)).stream()
                        .map(line -> line.get(0))
                        .collect(Collectors.joining("\n"));
            } catch (SQLException error) {
                throw SqlFailures.mistakeIn(setting, error, "It is SQL on the columns of " + level.table() + " alone.");
            }
        });
        UnsteadySql.partOf(plan).ifPresent(part -> {
            throw Failure.needsPerson(
                    setting + " reads " + part + ", so a document could change with no change to its rows."
                            + " Use only the row's own columns and constants.");
        });
    }
}
