package dev.relay.sink.sql;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;

import dev.relay.documents.Inventory;
import dev.relay.documents.LiveMapping;
import dev.relay.event.Origin;
import dev.relay.postgres.RecordMapper;
import dev.relay.postgres.TableName;
import dev.relay.sink.SinkInstance;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BiFunction;
import org.jdbi.v3.core.Handle;

/** The database's name and one sink's counter, in {@code relay_mirror}. */
final class SqlInstance implements SinkInstance {
    private static final String OWN_ROW = " where capture = ? and sink = ?";

    /** A row of {@code relay_mirror.columns}. */
    private record Mapped(TableName source, String schema, String table, String column) {}

    private record Measure(String source, int columns) {}

    private final SqlSession session;
    private final Handle handle;
    private final String capture;
    private final long generation;
    private final String sink;

    /** Those of {@code relay_mirror}, when they were last read. */
    private Set<String> ownTables = Set.of();

    SqlInstance(SqlSession session, Origin origin, String sink) {
        this.session = session;
        this.handle = session.handle();
        this.capture = origin.capture();
        this.generation = origin.generation();
        this.sink = sink;
    }

    private boolean has(String table) {
        if (!ownTables.contains(table)) {
            ownTables = session.server()
                    .inventory(handle, LiveMapping.OWN_SCHEMA, List.of())
                    .tables();
        }
        return ownTables.contains(table);
    }

    @Override
    public String name() {
        return session.call(
                () -> has("store") ? new Records(session).storedName().orElse("") : "");
    }

    @Override
    public long writes() {
        return session.call(() -> has("writes") ? counter().orElse(0) : 0);
    }

    private OptionalLong counter() {
        return handle
                .select("select batches from relay_mirror.writes" + OWN_ROW, capture, sink)
                .mapTo(long.class)
                .list()
                .stream()
                .mapToLong(Long::longValue)
                .findAny();
    }

    /** It is no part of the batch's transaction, in which it would make workers wait for each other. */
    @Override
    public OptionalLong countWrite(long atLeast) {
        return session.call(() -> {
            if (atLeast == 0) {
                session.alone(this::createCounter);
            }
            String raise = "update relay_mirror.writes set batches = batches + 1" + OWN_ROW + " and batches >= ?";
            return has("writes") && handle.execute(raise, capture, sink, atLeast) > 0
                    ? counter()
                    : OptionalLong.empty();
        });
    }

    /** The table is not one of {@link Records}, since a database that an earlier release wrote is whole without it. */
    private boolean createCounter() throws SQLException {
        new Records(session)
                .create(
                        "writes",
                        "capture varchar(64), sink varchar(255), batches bigint not null, primary key (capture, sink)");
        if (counter().isEmpty()) {
            handle.execute("insert into relay_mirror.writes values (?, ?, 0)", capture, sink);
        }
        return true;
    }

    @Override
    public Contents contents() {
        return session.call(() -> {
            List<Part> parts = new ArrayList<>();
            mapped().stream()
                    .collect(groupingBy(Mapped::schema, groupingBy(Mapped::table)))
                    .forEach((schema, tables) -> parts.addAll(parts(schema, tables, SqlInstance::flattened)));
            new OwnedTables(session)
                    .of(new Origin("", capture, generation)).stream()
                            .collect(groupingBy(
                                    table -> table.name().schema(),
                                    toMap(table -> table.name().name(), table -> table)))
                            .forEach((schema, tables) -> parts.addAll(parts(schema, tables, SqlInstance::typed)));
            return new Contents(
                    session.server().identities(handle, LiveMapping.OWN_SCHEMA).getOrDefault("store", ""), parts);
        });
    }

    private static Measure flattened(List<Mapped> columns, Set<String> present) {
        return new Measure(columns.get(0).source().toString(), (int)
                columns.stream().map(Mapped::column).filter(present::contains).count());
    }

    /** Relay drops columns of these itself, so each counts as 0 less the columns that it should have and lacks. */
    private static Measure typed(OwnedTables.Owned table, Set<String> present) {
        return new Measure(
                table.source(),
                table.former() != null ? 0 : -table.layout().lacking(present).size());
    }

    private List<Mapped> mapped() {
        return !has("columns") || !has("collections")
                ? List.of()
                : handle.select("""
                                select database_name, collection_name, table_schema, table_name, column_name
                                from relay_mirror.columns join relay_mirror.collections using (database_name, collection_name)
                                where capture = ? and generation = ?
                                """, capture, generation)
                        .map(new RecordMapper<>(Mapped.class))
                        .list();
    }

    /** {@code measure} is given a table's record, and the names of the columns that the table has. */
    private <T> List<Part> parts(String schema, Map<String, T> tables, BiFunction<T, Set<String>, Measure> measure) {
        Inventory inventory = session.server().inventory(handle, schema, List.copyOf(tables.keySet()));
        // This is read second, so that it has every table that the inventory has.
        Map<String, String> identities = session.server().identities(handle, schema);
        List<Part> parts = new ArrayList<>();
        tables.forEach((table, recorded) -> {
            Inventory.Detail found = inventory.details().get(table);
            if (found != null) {
                Measure measured = measure.apply(recorded, found.comments().keySet());
                parts.add(new Part(
                        measured.source(),
                        "the table " + new TableName(schema, table),
                        identities.getOrDefault(table, ""),
                        measured.columns()));
            }
        });
        return parts;
    }

    @Override
    public void close() {
        session.close();
    }
}
