package dev.relay.source.tree;

import dev.relay.config.Spelling;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.source.tree.Level.Attribute;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the columns of one table by the names that the configuration has for them. A name follows its column through a rename. */
final class NamedColumns {
    /** For each name, the columns that have had it, in turn. */
    record History(long oid, Map<String, List<Holder>> holders) {}

    /** A column that has had a name, and what it was called at the last look. */
    record Holder(int position, String name) {
        private static final Holder DROPPED = new Holder(0, "");

        private static Holder of(Attribute column) {
            return new Holder(column.position(), column.name());
        }
    }

    private final TableSchema table;
    private final List<Attribute> all;
    private final Map<String, List<Holder>> earlier = new TreeMap<>();
    private final Map<String, List<Holder>> asked = new TreeMap<>();

    NamedColumns(Database primary, TableSchema table, @Nullable History history) {
        this.table = table;
        this.all = primary.list(
                """
                select attname, attnum, atttypid::int8, atttypmod, nullif(attcollation, 0)::regcollation::text,
                       collisdeterministic is not false
                from pg_attribute left join pg_collation c on c.oid = attcollation
                where attrelid = ?::oid and attnum > 0 and not attisdropped order by attnum
                """,
                row -> {
                    var column = table.column(row.getString(1))
                            .orElseThrow(() -> Failure.unavailable(table.table() + " is being altered."));
                    return new Attribute(
                            column.name(),
                            row.getInt(2),
                            column.type(),
                            row.getLong(3),
                            row.getInt(4),
                            row.getString(5),
                            row.getBoolean(6),
                            column.generated());
                },
                table.oid());
        if (history != null) {
            history.holders().forEach((name, holders) -> earlier.put(name, today(holders, history.oid())));
        }
    }

    /** Only names tie the columns of a table to those of one that it has replaced. A name that is not there is unknown. */
    private List<Holder> today(List<Holder> holders, long oid) {
        return holders.stream()
                .flatMap(holder -> oid == table.oid() || holder.equals(Holder.DROPPED)
                        ? Stream.of(column(holder).map(Holder::of).orElse(Holder.DROPPED))
                        : called(holder.name()).map(Holder::of).stream())
                .toList();
    }

    private Optional<Attribute> column(Holder holder) {
        return all.stream()
                .filter(column -> column.position() == holder.position())
                .findAny();
    }

    TableSchema schema() {
        return table;
    }

    List<Attribute> all() {
        return all;
    }

    /** Of the names that were asked for. */
    History history() {
        return new History(table.oid(), asked);
    }

    /** The columns that have had the name, oldest first. Empty if they have been dropped. Throws if there never was one. */
    List<Attribute> everCalled(String name, String setting) {
        List<Holder> holders = holders(name);
        if (holders.isEmpty()) {
            throw missing(name, setting);
        }
        return holders.stream().flatMap(holder -> column(holder).stream()).toList();
    }

    /** For a column that the tree cannot do without. A migration that gives its name to another column means that one. */
    Attribute required(String name, String setting) {
        return current(name).orElseThrow(() -> missing(name, setting));
    }

    /** The column that has the name, or else the last that had it. Empty if that one has been dropped. */
    private Optional<Attribute> current(String name) {
        return holders(name).stream().reduce((older, newer) -> newer).flatMap(this::column);
    }

    private List<Holder> holders(String name) {
        List<Holder> holders = new ArrayList<>(earlier.getOrDefault(name, List.of()));
        called(name)
                .or(() -> called(TableName.unquote(name)))
                .map(Holder::of)
                .filter(now -> holders.isEmpty() || !now.equals(holders.get(holders.size() - 1)))
                .ifPresent(holders::add);
        asked.put(name, holders);
        return holders;
    }

    Optional<Attribute> called(String name) {
        return all.stream().filter(column -> column.name().equals(name)).findAny();
    }

    private Failure missing(String name, String setting) {
        return Failure.needsPerson(setting + " names the column \"" + name + "\", which " + table.table()
                + " does not have. "
                + Spelling.hint(name, all.stream().map(Attribute::name).toList()));
    }

    /** The columns that a condition may read, by the names that it has for them. It reads them all if it names the row. */
    Map<String, Attribute> readBy(String condition) {
        boolean wholeRow = mention(table.table().name(), "(?!\"?\\s*\\.\\s*[^*\\s])|\\bU&")
                .matcher(condition)
                .find();
        Map<String, Attribute> read = new LinkedHashMap<>();
        Stream.concat(all.stream().map(Attribute::name), earlier.keySet().stream())
                .filter(name -> wholeRow || mention(name, "").matcher(condition).find())
                .forEach(name -> current(name).ifPresent(column -> read.put(name, column)));
        return read;
    }

    private static Pattern mention(String name, String after) {
        return Pattern.compile("(?i)(?<!\\w)" + Pattern.quote(name.replace("\"", "\"\"")) + "(?!\\w)" + after);
    }
}
