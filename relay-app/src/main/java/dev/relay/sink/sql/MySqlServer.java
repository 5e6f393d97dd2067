package dev.relay.sink.sql;

import dev.relay.documents.Dialect;
import dev.relay.documents.Inventory;
import dev.relay.documents.Table;
import dev.relay.failure.Failure;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.statement.StatementExceptions;

/** MySQL or MariaDB. */
final class MySqlServer implements SqlServer {
    static final String PRIVILEGES = "SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX";

    private static final int A_YEAR = 31_536_000;
    private static final int NO_SUCH_THREAD = 1094;
    private static final int NOT_OWNER = 1095;

    /** Each needs one privilege, which the server checks before it finds that the table is missing. */
    private static final List<String> PROBES = List.of(
            "SELECT 1 FROM %s",
            "INSERT INTO %s VALUES (1)",
            "UPDATE %s SET a = 1",
            "DELETE FROM %s",
            "CREATE TABLE %1$s LIKE %2$s",
            "ALTER TABLE %s ADD a INT",
            "CREATE INDEX a ON %s (a)");

    private final Dialect dialect = Dialect.mysql().live();
    private final String role;
    private final MySqlUrl url;
    private long maxPacket;
    private boolean mariaDb;

    MySqlServer(String role, MySqlUrl url) {
        this.role = role;
        this.url = url;
    }

    @Override
    public Dialect dialect() {
        return dialect;
    }

    /** Under REPEATABLE READ, workers would lock the gaps that each other's rows go into. */
    @Override
    public Handle open() throws SQLException {
        Connection connection = MySqlConnectionFactory.connect(url);
        try {
            Sql.execute(connection, """
                    SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', autocommit = 1, sql_safe_updates = 0,
                        innodb_lock_wait_timeout = %1$d, lock_wait_timeout = %1$d, wait_timeout = %2$d,
                        completion_type = 'NO_CHAIN', sql_select_limit = ~0, group_concat_max_len = 1 << 30
                        /*M! , idle_transaction_timeout = %3$d, max_statement_time = 0 */ /*!80017 , max_execution_time = 0 */
                    """.formatted(LOCK_SECONDS, A_YEAR, IDLE_SECONDS));
            connection.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
            maxPacket = Long.parseLong(Sql.value(connection, "SELECT @@max_allowed_packet"));
            mariaDb = Sql.value(connection, "SELECT VERSION()").contains("MariaDB");
            Jdbi jdbi = Jdbi.create(connection);
            jdbi.getConfig(StatementExceptions.class).setMessageRendering(StatementExceptions.MessageRendering.NONE);
            return jdbi.open();
        } catch (SQLException error) {
            connection.close();
            throw error;
        }
    }

    /** Roles and wildcards make grants hard to read, so the server is asked about a table that does not exist. */
    @Override
    public void check(Handle handle, List<String> schemas) throws SQLException {
        for (String schema : schemas) {
            String table = dialect.identifier(schema) + ".relay_"
                    + UUID.randomUUID().toString().replace("-", "");
            for (String probe : PROBES) {
                try {
                    Sql.execute(handle.getConnection(), probe.formatted(table, table + "_"));
                } catch (SQLException error) {
                    if (MySqlFailures.DENIED.contains(error.getErrorCode())) {
                        throw lacksRights(handle, schema);
                    }
                    if (!MySqlFailures.MISSING.contains(error.getErrorCode())) {
                        throw error;
                    }
                }
            }
        }
    }

    private Failure lacksRights(Handle handle, String schema) throws SQLException {
        String account = Sql.value(handle.getConnection(), "SELECT CURRENT_USER()");
        return Failure.needsPerson(this + " does not let Relay create and fill its tables. Run there: GRANT "
                + PRIVILEGES + " ON " + dialect.identifier(schema) + ".* TO '"
                + account.replace("'", "''").replaceFirst("@(?=[^@]*$)", "'@'") + "'");
    }

    @Override
    public Failure failure(SQLException error) {
        return MySqlFailures.classify(this, error);
    }

    @Override
    public Optional<String> refusal(SQLException error) {
        return MySqlFailures.refusal(error);
    }

    @Override
    public boolean isConflict(SQLException error) {
        return MySqlFailures.CONFLICTS.contains(error.getErrorCode());
    }

    @Override
    public void announce(Handle handle, long worker) {
        lock(handle, "relay_mirror." + worker);
    }

    /** Another user's session cannot be ended. Its worker's row stops it, once its transaction is over. */
    @Override
    public void endSession(Handle handle, long worker) throws SQLException {
        Connection connection = handle.getConnection();
        String session = Sql.rows(connection, "SELECT IS_USED_LOCK('relay_mirror." + worker + "')")
                .get(0)
                .get(0);
        try {
            if (session != null) {
                Sql.execute(connection, "KILL CONNECTION " + session);
            }
        } catch (SQLException error) {
            if (error.getErrorCode() != NO_SUCH_THREAD && error.getErrorCode() != NOT_OWNER) {
                throw error;
            }
        }
    }

    @Override
    public void lockSchema(Handle handle) {
        lock(handle, "relay_mirror.schema");
        limit(handle, DDL_LOCK_SECONDS, IDLE_SECONDS);
    }

    @Override
    public void unlockSchema(Handle handle) {
        handle.execute("DO RELEASE_LOCK('relay_mirror.schema')");
        limit(handle, LOCK_SECONDS, A_YEAR);
    }

    private void lock(Handle handle, String name) {
        if (!handle.select("SELECT GET_LOCK(?, ?) <=> 1", name, LOCK_SECONDS)
                .mapTo(boolean.class)
                .one()) {
            throw SqlSession.locked(this);
        }
    }

    private static void limit(Handle handle, int lockSeconds, int idleSeconds) {
        handle.execute("SET lock_wait_timeout = %d, wait_timeout = %d".formatted(lockSeconds, idleSeconds));
    }

    @Override
    public String shareLock() {
        return "lock in share mode";
    }

    @Override
    public String longText() {
        return "longtext";
    }

    @Override
    public String tableOptions() {
        return dialect.tableOptions() + " ENGINE = InnoDB ROW_FORMAT = DYNAMIC";
    }

    @Override
    public Inventory inventory(Handle handle, String schema, List<String> detailed) {
        return Inventories.read(handle.createQuery("""
                        select 'schema', '', '', '' from information_schema.schemata where schema_name = :schema
                        union all
                        select 'table', table_name, '', '' from information_schema.tables where table_schema = :schema
                        union all
                        select 'column', table_name, column_name, column_comment from information_schema.columns
                        where table_schema = :schema and table_name in (<tables>)
                        union all
                        select 'index', table_name, index_name, '' from information_schema.statistics
                        where table_schema = :schema and table_name in (<tables>)
                        """)
                .bind("schema", schema)
                .bindList("tables", detailed.isEmpty() ? List.of("") : detailed));
    }

    /** A table's time of creation will not do, since ALTER and OPTIMIZE change it too. */
    @Override
    public Map<String, String> identities(Handle handle, String schema) {
        return Map.of();
    }

    /** A scan, which the optimizer prefers on a small table, would wait for the rows of other workers. */
    @Override
    public boolean delete(Handle handle, Table table, List<String> ids) throws SQLException {
        for (String list : IdLists.of(dialect, ids)) {
            Sql.execute(
                    handle.getConnection(),
                    "DELETE " + table.sql() + " FROM " + table.sql() + " FORCE INDEX (PRIMARY) WHERE _id IN " + list);
        }
        return true;
    }

    @Override
    public Load load(Handle handle, Table table) {
        return new InsertLoad(
                handle.getConnection(), dialect, table.sql(), Load.columns(table), new LargeValues(url, maxPacket));
    }

    @Override
    public ColumnTypes columnTypes(Handle handle) {
        return new MySqlColumnTypes(mariaDb);
    }

    @Override
    public TableDdl tableDdl(Handle handle) {
        return new MySqlTableDdl(this, handle);
    }

    @Override
    public RowStore rowStore(Handle handle, TableName name, TargetTable table) {
        return new MySqlRowStore(this, handle.getConnection(), name, table, new LargeValues(url, maxPacket));
    }

    @Override
    public String toString() {
        return role + " (" + url + ")";
    }
}
