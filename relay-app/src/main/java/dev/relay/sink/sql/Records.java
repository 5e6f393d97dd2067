package dev.relay.sink.sql;

import dev.relay.documents.ColumnMapping;
import dev.relay.documents.Inventory;
import dev.relay.documents.LiveMapping;
import dev.relay.documents.Namespace;
import dev.relay.event.Origin;
import dev.relay.postgres.RecordMapper;
import dev.relay.postgres.Sql;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.statement.PreparedBatch;
import org.jdbi.v3.core.statement.Query;

/** The schema {@code relay_mirror}: whose each collection is, and its mapping, for Relay and for people. */
final class Records {
    private static final Map<String, String> TABLES = Map.of(
            "store",
            "name varchar(36) primary key",
            "workers",
            "id bigint primary key, capture varchar(64) not null, generation bigint not null",
            "collections",
            """
            database_name varchar(255), collection_name varchar(255), pipeline varchar(255) not null,
            capture varchar(64) not null, generation bigint not null, version bigint not null, mapping %s not null,
            applied boolean not null,
            primary key (database_name, collection_name)""",
            "columns",
            """
            database_name varchar(255) not null, collection_name varchar(255) not null, path text not null,
            kind varchar(16) not null, table_schema varchar(64), table_name varchar(64), column_name varchar(64),
            data_type varchar(64) not null, primary key (table_schema, table_name, column_name)""");
    private static final String SELECT =
            "select pipeline, capture, generation, version, mapping, applied from relay_mirror.collections ";
    private static final String ONE = "where database_name = ? and collection_name = ?";

    /** A collection's row. The version rises with each change to the mapping, which is applied once its DDL has run. */
    record Stored(Origin owner, long version, String mapping, boolean applied) {}

    private final SqlSession session;
    private final SqlServer server;
    private final Handle handle;

    Records(SqlSession session) {
        this.session = session;
        this.server = session.server();
        this.handle = session.handle();
    }

    boolean exist() {
        return inventory().tables().containsAll(TABLES.keySet());
    }

    boolean has(String table) {
        return inventory().tables().contains(table);
    }

    private Inventory inventory() {
        return server.inventory(handle, LiveMapping.OWN_SCHEMA, List.of());
    }

    /** Under the schema lock. */
    boolean create() throws SQLException {
        if (!inventory().schemaExists()) {
            handle.execute("create schema relay_mirror");
        }
        for (Map.Entry<String, String> table : TABLES.entrySet()) {
            create(table.getKey(), table.getValue().formatted(server.longText()));
        }
        return true;
    }

    void create(String table, String columns) throws SQLException {
        Sql.execute(
                handle.getConnection(),
                "create table if not exists relay_mirror." + table + " (" + columns + ")" + server.tableOptions());
    }

    /** The name that tells this database from any other that a sink's address may come to lead to. */
    String store() throws SQLException {
        Optional<String> name = exist() ? storedName() : Optional.empty();
        return name.isPresent()
                ? name.get()
                : session.alone(() -> {
                    create();
                    if (storedName().isEmpty()) {
                        handle.execute(
                                "insert into relay_mirror.store values (?)",
                                UUID.randomUUID().toString());
                    }
                    return storedName().orElseThrow();
                });
    }

    Optional<String> storedName() {
        return handle.select("select name from relay_mirror.store")
                .mapTo(String.class)
                .findFirst();
    }

    Optional<Stored> find(Namespace namespace) {
        return read(handle.select(SELECT + ONE, namespace.database(), namespace.collection())).stream()
                .findAny();
    }

    List<Stored> of(Origin owner) {
        return read(
                handle.select(SELECT + "where capture = ? order by database_name, collection_name", owner.capture()));
    }

    private static List<Stored> read(Query select) {
        return select.map(new RecordMapper<>(Stored.class)).list();
    }

    /** Of those of the collections that the owner has, and perhaps of their namesakes in other databases. */
    Map<Namespace, Long> versions(Origin owner, List<Namespace> namespaces) {
        Map<Namespace, Long> versions = new HashMap<>();
        handle.createQuery("""
                        select database_name, collection_name, version from relay_mirror.collections
                        where database_name in (<databases>) and collection_name in (<collections>) and capture = :capture
                        """)
                .bindList(
                        "databases",
                        namespaces.stream().map(Namespace::database).distinct().toList())
                .bindList(
                        "collections",
                        namespaces.stream().map(Namespace::collection).toList())
                .bind("capture", owner.capture())
                .map((row, context) -> Map.entry(new Namespace(row.getString(1), row.getString(2)), row.getLong(3)))
                .forEach(entry -> versions.put(entry.getKey(), entry.getValue()));
        return versions;
    }

    /** The tables that mappings name, whether or not they have been created yet. */
    List<String> tablesIn(String schema) {
        return handle.select(
                        "select table_name from relay_mirror.columns where table_schema = ? and column_name = '_id'",
                        schema)
                .mapTo(String.class)
                .list();
    }

    void markApplied(Namespace namespace) {
        handle.execute(
                "update relay_mirror.collections set applied = true " + ONE,
                namespace.database(),
                namespace.collection());
    }

    /** Stores a collection's row, and the columns that its mapping has gained. Under the schema lock. */
    void save(LiveMapping mapping, Stored stored, List<ColumnMapping> added) throws SQLException {
        Namespace namespace = mapping.collection().namespace();
        session.transaction(() -> {
            handle.execute("delete from relay_mirror.collections " + ONE, namespace.database(), namespace.collection());
            handle.execute(
                    "insert into relay_mirror.collections values (?, ?, ?, ?, ?, ?, ?, ?)",
                    namespace.database(),
                    namespace.collection(),
                    stored.owner().pipeline(),
                    stored.owner().capture(),
                    stored.owner().generation(),
                    stored.version(),
                    stored.mapping(),
                    stored.applied());
            if (stored.version() == 1) {
                handle.execute("delete from relay_mirror.columns " + ONE, namespace.database(), namespace.collection());
            }
            try (PreparedBatch columns =
                    handle.prepareBatch("insert into relay_mirror.columns values (?, ?, ?, ?, ?, ?, ?, ?)")) {
                for (ColumnMapping place : added) {
                    columns.add(
                            namespace.database(),
                            namespace.collection(),
                            place.path(),
                            place.kind(),
                            mapping.schemaName(),
                            place.table(),
                            place.column(),
                            place.type());
                }
                columns.execute();
            }
            return true;
        });
    }
}
