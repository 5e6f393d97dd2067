package dev.relay.source.log;

import dev.relay.postgres.RecordMapper;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Optional;
import org.jdbi.v3.core.Handle;

/**
 * The columns that a log table is partitioned by, at any level. PostgreSQL replicates an UPDATE that moves a row to
 * another partition as an INSERT, so it repeats the row's event. A primary key must include these columns, so as an id
 * it would give that repeat a new one.
 *
 * @param changing those that an application is likely to update, which leaves out a serial id and a time of creation
 * @param states those of them that look like a row's progress, such as {@code done} or {@code processed_at}
 * @param drawn the table's columns that a sequence or a UUID function fills, which tell rows apart by themselves
 */
public record PartitionKey(List<String> changing, List<String> states, List<String> drawn) {
    private static final String STATE_NAME =
            "(^|_)(state|status|stage|done|sent|processed|published|delivered|dispatched|handled|completed|finished|archived"
                    + "|deleted|updated|modified|locked|available|scheduled|next|attempts?|retry|retries)($|_)";

    private record Part(String name, boolean changing, boolean state, boolean drawn) {}

    /** A column in a partition key, or in one of its expressions, has an internal dependency on its table. */
    static PartitionKey of(Handle primary, long oid) {
        List<Part> parts = primary.select("""
                        with recursive part (oid) as (select ?::oid union select inhrelid from pg_inherits join part on inhparent = part.oid),
                        used as (
                            select attname, bool_and(partstrat = 'h') as hashed
                            from part join pg_partitioned_table on partrelid = part.oid
                            join pg_depend on classid = 'pg_class'::regclass and objid = part.oid and refobjid = part.oid and deptype = 'i'
                            join pg_attribute on attrelid = part.oid and attnum = objsubid
                            group by attname)
                        select attname, hashed is not null and not drawn and (state or not hashed and typcategory <> 'D' and attname <> 'id'),
                               state, drawn
                        from pg_attribute a join pg_type t on t.oid = atttypid left join used using (attname),
                             lateral (select typcategory in ('B', 'E') or attname ~* ?,
                                             attidentity <> '' or exists (
                                                 select from pg_attrdef where adrelid = attrelid and adnum = attnum
                                                 and adbin::text ~ '^.FUNCEXPR' and pg_get_expr(adbin, 0) ~ 'nextval|uuid.*[(][)]'
                                                 and attgenerated = '')) kind (state, drawn)
                        where attrelid = ?::oid and attnum > 0 and not attisdropped and exists (select from used)
                        order by attnum
                        """, oid, STATE_NAME, oid)
                .map(new RecordMapper<>(Part.class))
                .list();
        return new PartitionKey(
                parts.stream().filter(Part::changing).map(Part::name).toList(),
                parts.stream()
                        .filter(part -> part.changing() && part.state())
                        .map(Part::name)
                        .toList(),
                parts.stream().filter(Part::drawn).map(Part::name).toList());
    }

    /**
     * The id for a table with this primary key: without the changing columns, if the rest still tells rows apart. Empty if
     * it has a state that cannot be left out, so that a person must choose.
     */
    public Optional<List<String>> id(List<String> primaryKey) {
        List<String> rest = without(primaryKey, changing);
        if (rest.stream().anyMatch(drawn::contains)) {
            return Optional.of(rest);
        }
        // A tenant's ids may be its own, so only states are left out.
        List<String> stateless = without(primaryKey, states);
        return stateless.equals(primaryKey) || stateless.contains("id") ? Optional.of(stateless) : Optional.empty();
    }

    private static List<String> without(List<String> columns, List<String> others) {
        return columns.stream().filter(name -> !others.contains(name)).toList();
    }

    /** What moves a row, as the start of a sentence. */
    public String cause(TableName table) {
        return table + " is partitioned by " + String.join(", ", changing)
                + ", and an UPDATE that moves a row to another partition repeats its event";
    }

    /** What a person should know of a pipeline with this id. */
    public Optional<String> warning(TableName table, List<String> id) {
        if (changing.isEmpty()) {
            return Optional.empty();
        }
        return Optional.of(
                cause(table)
                        + (without(id, changing).equals(id)
                                ? ", with the same id. To send no repeats, let the source's where take only new rows."
                                : ", with another id. If rows are updated so, name columns that never change in the source's id."));
    }
}
