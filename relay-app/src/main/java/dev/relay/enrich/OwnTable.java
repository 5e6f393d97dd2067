package dev.relay.enrich;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.relay.event.Column;
import dev.relay.failure.Failure;
import dev.relay.postgres.PgType;
import dev.relay.postgres.PgTypes;
import dev.relay.postgres.RecordMapper;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/** The table that events came from, as the primary has it now. It is known by its OID, so a namesake is never read. */
final class OwnTable {
    private static final int ATTEMPTS = 3;

    /** Changes of a table that inherits from this one come under that table's own name. */
    private static final String CATALOG = """
            select format('%s%I.%I', case when relkind <> 'p' then 'only ' end, nspname, relname),
                   attname, attnum, atttypid::int8, atttypmod, a.xmin::text
            from pg_class c join pg_namespace n on n.oid = relnamespace join pg_attribute a on attrelid = c.oid
            where c.oid = case :oid when 0 then to_regclass(:name)::oid else :oid::oid end
              and relkind in ('r', 'p') and attnum > 0 and not attisdropped
            order by attnum
            """;

    /** The version changes with any DDL on the column. */
    private record Attribute(String table, String name, int position, long type, int modifier, String version) {}

    /** A column under its present name, as SQL writes it, and with its present type. */
    record Present(String sql, PgType type) {}

    /**
     * A table whose rows can be found by the events' key.
     *
     * @param from a FROM item called {@code relay_row}
     * @param matches true of the row that has a key
     * @param tables a query that names the table, if it is read
     * @param columns by the names that events have for them; without those that have gone
     */
    record Current(String from, KeyList key, String matches, String tables, Map<String, Present> columns) {
        /** The slower way to find a row whose key holds an array that its JSON does not lead back to. */
        Current byJson() {
            return new Current(from, key, key.matchesAsJson(), tables, columns);
        }
    }

    private record Look(List<Attribute> attributes, Optional<Current> table) {}

    private final PrimaryReads reads;
    private final TableName name;
    private final long oid;
    private final List<Column> columns;
    private final List<Column> key;
    private final boolean isLog;
    private @Nullable Look last;

    /**
     * A log's columns are followed by position. A mirror's go by name, since it is copied again when they change.
     *
     * @param oid 0 to go by the table's name
     * @param key empty if it has none
     */
    OwnTable(PrimaryReads reads, TableName name, long oid, List<Column> columns, List<Column> key, boolean isLog) {
        this.reads = reads;
        this.name = name;
        this.oid = oid;
        this.columns = columns;
        this.key = key;
        this.isLog = isLog;
    }

    TableName name() {
        return name;
    }

    List<Column> key() {
        return key;
    }

    boolean isLog() {
        return isLog;
    }

    /** The table as it was last seen. Empty if it, or its key, has gone. */
    Optional<Current> lastSeen() {
        return look().table();
    }

    void forget() {
        last = null;
    }

    /** Runs a read, and runs it again if DDL has meanwhile given the names in it another meaning. */
    <T> T read(Function<Optional<Current>, T> work) {
        for (int attempt = 1; ; attempt++) {
            Look look = look();
            try {
                T result = work.apply(look.table());
                if (reads.connected(this::attributes).equals(look.attributes())) {
                    return result;
                }
            } catch (Failure failure) {
                if (attempt >= ATTEMPTS || failure.kind() == Failure.Kind.UNAVAILABLE) {
                    throw failure;
                }
            }
            forget();
        }
    }

    private Look look() {
        if (last == null) {
            last = reads.connected(handle -> {
                List<Attribute> attributes = attributes(handle);
                return new Look(attributes, describe(handle, attributes));
            });
        }
        return last;
    }

    private List<Attribute> attributes(Handle handle) {
        return handle.createQuery(CATALOG)
                .bind("oid", oid)
                .bind("name", name.sql())
                .map(new RecordMapper<>(Attribute.class))
                .list();
    }

    private Optional<Current> describe(Handle handle, List<Attribute> attributes) throws SQLException {
        PgTypes types = new PgTypes(handle);
        Map<String, Present> present = new HashMap<>();
        for (Column column : columns) {
            attributes.stream()
                    .filter(now -> isLog
                            ? now.position() == column.position()
                            : now.name().equals(column.name()))
                    .forEach(now -> present.put(
                            column.name(),
                            new Present(
                                    "relay_row." + Sql.identifier(now.name()), types.get(now.type(), now.modifier()))));
        }
        // A mirror's column that was retyped may have been given other values, so the staged ones say nothing of it.
        Set<String> intact = columns.stream()
                .filter(column -> present.containsKey(column.name()))
                .filter(column -> isLog
                        || PgType.spellAlike(
                                requireNonNull(present.get(column.name()))
                                        .type()
                                        .oid(),
                                column.type().oid()))
                .map(Column::name)
                .collect(toSet());
        if (key.isEmpty()) {
            return Computation.of(handle, oid, present, intact);
        }
        List<KeyList.Part> parts = new ArrayList<>();
        for (Column column : key) {
            Present now = present.get(column.name());
            if (now == null || !intact.contains(column.name())) {
                return Optional.empty();
            }
            parts.add(KeyList.Part.of(handle.getConnection(), now.sql(), now.type(), now.type()));
        }
        String from = attributes.get(0).table() + " relay_row";
        KeyList keys = new KeyList(parts);
        return Optional.of(new Current(from, keys, keys.matches(), "select from " + from, present));
    }
}
