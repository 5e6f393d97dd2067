package dev.relay.sink.sql;

import dev.relay.documents.Dialect;
import dev.relay.documents.Inventory;
import dev.relay.documents.Table;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.postgres.TableName;
import dev.relay.sink.Connector;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jdbi.v3.core.Handle;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Advisory locks here have two keys, which keeps them apart from staging's should the two share a database. */
final class PostgresServer implements SqlServer {
    /** The first key spells "RLAY". */
    private static final String SCHEMA_LOCK = "(1380729177, 0)";

    private static final int OLDEST_VERSION = 14;

    /** Where the server reports that it has run out of transaction ids, or a table of pages, as it would a long value. */
    private static final Set<String> DATABASE_LIMITS = Set.of("varsup.c", "multixact.c", "md.c", "bufmgr.c");

    private final Dialect dialect = Dialect.postgresql().live();
    private final Database database;

    PostgresServer(String role, PostgresUrl url) {
        this.database = Database.direct(role, url);
    }

    @Override
    public Dialect dialect() {
        return dialect;
    }

    /** A new table has no statistics, and the planner would scan it whole for each batch's deletes. Queries
     * of the catalog that must scan then look so costly that it would compile them. */
    @Override
    public Handle open() throws SQLException {
        Handle handle = database.open();
        try {
            Sql.execute(handle.getConnection(), """
                    set enable_seqscan = off; set jit = off; set statement_timeout = 0; set lock_timeout = '%ds';
                    select set_config(name, 'on', false) from pg_settings where name = 'synchronous_commit' and setting = 'off';
                    select set_config(name, '0', false) from pg_settings where name in ('idle_session_timeout', 'transaction_timeout')
                    """.formatted(LOCK_SECONDS));
            return handle;
        } catch (SQLException error) {
            handle.getConnection().close();
            throw error;
        }
    }

    @Override
    public void check(Handle handle, List<String> schemas) {
        List<String> problems = handle.createQuery("""
                        select 'is older than PostgreSQL ' || :oldest || '. Upgrade it.'
                        where current_setting('server_version_num')::int / 10000 < :oldest
                        union all
                        select 'is in the encoding ' || getdatabaseencoding() || ', which cannot hold all text. Use a database created with ENCODING UTF8.'
                        where getdatabaseencoding() <> 'UTF8'
                        union all
                        select distinct 'does not let Relay create its tables. Run there: GRANT '
                               || case when n.oid is null then 'CREATE ON DATABASE ' || quote_ident(current_database())
                                       else 'USAGE, CREATE ON SCHEMA ' || quote_ident(nspname) end
                               || ' TO ' || quote_ident(current_user)
                        from unnest(cast(:schemas as text[])) wanted left join pg_namespace n on nspname = wanted
                        where not coalesce(has_schema_privilege(n.oid, 'create') and has_schema_privilege(n.oid, 'usage'),
                                           has_database_privilege(current_database(), 'create'))
                        """)
                .bind("oldest", OLDEST_VERSION)
                .bind("schemas", Sql.array(schemas.stream()))
                .mapTo(String.class)
                .list();
        if (!problems.isEmpty()) {
            throw Failure.needsPerson(this + " " + problems.get(0));
        }
    }

    @Override
    public Failure failure(SQLException error) {
        return switch (String.valueOf(error.getSQLState())) {
            case "55P03" -> SqlSession.locked(this);
            case "42501" ->
                Failure.needsPerson(
                        this + ": " + SqlFailures.serverMessage(error)
                                + ". Grant that right to the role in its address, which must also own the tables that Relay has made.");
            default -> database.failure(error);
        };
    }

    @Override
    public Optional<String> refusal(SQLException error) {
        return SqlFailures.causedByData(error) || isOverARowsLimit(error)
                ? Optional.of(SqlFailures.serverMessage(error))
                : Optional.empty();
    }

    /** Such as a value that is too long for an index which someone has added. */
    private static boolean isOverARowsLimit(SQLException error) {
        ServerErrorMessage details = error instanceof PSQLException driver ? driver.getServerErrorMessage() : null;
        return details != null
                && "54000".equals(details.getSQLState())
                && !DATABASE_LIMITS.contains(String.valueOf(details.getFile()));
    }

    @Override
    public boolean isConflict(SQLException error) {
        return String.valueOf(error.getSQLState()).matches("23503|23505|23P01");
    }

    @Override
    public void announce(Handle handle, long worker) {
        handle.execute("select pg_advisory_lock(?, ?)", (int) (worker >> Integer.SIZE), (int) worker);
    }

    /** Another role's session cannot be ended. Its transaction times out, and its worker's row then stops it. */
    @Override
    public void endSession(Handle handle, long worker) {
        handle.execute("""
                select pg_terminate_backend(pid) from pg_locks join pg_stat_activity using (pid)
                where locktype = 'advisory' and objsubid = 2 and (classid::int8 << 32 | objid::int8) = ?
                  and datname = current_database() and usename = session_user
                """, worker);
    }

    @Override
    public void lockSchema(Handle handle) {
        handle.execute("select pg_advisory_lock" + SCHEMA_LOCK);
        limit(handle, DDL_LOCK_SECONDS, IDLE_SECONDS);
    }

    @Override
    public void unlockSchema(Handle handle) {
        handle.execute("select pg_advisory_unlock" + SCHEMA_LOCK);
        limit(handle, LOCK_SECONDS, 0);
    }

    private static void limit(Handle handle, int lockSeconds, int idleSeconds) {
        handle.execute(
                "set lock_timeout = '%ds'; set idle_session_timeout = '%ds'".formatted(lockSeconds, idleSeconds));
    }

    @Override
    public String shareLock() {
        return "for key share";
    }

    @Override
    public String longText() {
        return "text";
    }

    @Override
    public String tableOptions() {
        return "";
    }

    @Override
    public Inventory inventory(Handle handle, String schema, List<String> detailed) {
        return Inventories.read(
                handle.createQuery("""
                        with s as (select oid from pg_namespace where nspname = :schema),
                             c as (select oid, relname, relkind from pg_class where relnamespace = (select oid from s)),
                             t as (select * from c where relname = any (cast(:tables as name[])))
                        select 'schema', '', '', '' from s
                        union all
                        select case when relkind in ('r', 'p', 'v', 'm', 'f') then 'table' else 'other' end, relname::text, '', '' from c
                        union all
                        select 'other', typname::text, '', '' from pg_type
                        where typnamespace = (select oid from s) and typrelid = 0 and typcategory <> 'A'
                        union all
                        select 'column', relname::text, attname::text,
                               coalesce(case when attname = '_id' then col_description(t.oid, attnum) end, '')
                        from t join pg_attribute on attrelid = t.oid where not attisdropped
                        union all
                        select 'index', t.relname::text, i.relname::text, ''
                        from t join pg_index on indrelid = t.oid join pg_class i on i.oid = indexrelid
                        """).bind("schema", schema).bind("tables", Sql.array(detailed.stream())));
    }

    @Override
    public Map<String, String> identities(Handle handle, String schema) {
        return handle.select("""
                        select relname::text, c.oid::text from pg_class c join pg_namespace n on n.oid = relnamespace
                        where nspname = ? and relkind in ('r', 'p')
                        """, schema)
                .map((row, context) -> Map.entry(row.getString(1), row.getString(2)))
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    @Override
    public boolean delete(Handle handle, Table table, List<String> ids) throws SQLException {
        try (PreparedStatement delete = handle.getConnection()
                .prepareStatement("DELETE FROM " + table.sql() + " WHERE _id = ANY (?::text[])")) {
            delete.setObject(1, ids.toArray(String[]::new));
            return delete.executeUpdate() > 0;
        }
    }

    @Override
    public Load load(Handle handle, Table table) {
        return new CopyLoad(handle.getConnection(), table.sql(), Load.columns(table));
    }

    /** No copy of a database has its slots, but for a standby, which takes no writes. */
    @Override
    public void refuseSource(Handle handle, String capture) {
        if (handle.select(
                        "select exists (select from pg_replication_slots where slot_name = ? and database = current_database())",
                        capture)
                .mapTo(boolean.class)
                .one()) {
            throw Failure.needsPerson(this + " " + Connector.IS_THE_SOURCE);
        }
    }

    @Override
    public ColumnTypes columnTypes(Handle handle) {
        return new PostgresColumnTypes(handle);
    }

    @Override
    public TableDdl tableDdl(Handle handle) {
        return new PostgresTableDdl(handle);
    }

    @Override
    public RowStore rowStore(Handle handle, TableName name, TargetTable table) {
        return new PostgresRowStore(handle.getConnection(), name, table);
    }

    @Override
    public String toString() {
        return database.toString();
    }
}
