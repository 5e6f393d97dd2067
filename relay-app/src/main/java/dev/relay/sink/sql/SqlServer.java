package dev.relay.sink.sql;

import static java.util.Objects.requireNonNull;

import dev.relay.documents.Dialect;
import dev.relay.documents.Inventory;
import dev.relay.documents.Table;
import dev.relay.failure.Failure;
import dev.relay.postgres.TableName;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jdbi.v3.core.Handle;

/** What PostgreSQL and MySQL do differently, beyond their {@link Dialect}. Its text is fit for a message. */
sealed interface SqlServer permits PostgresServer, MySqlServer {
    /** How long a statement waits for another worker, or for the schema lock. */
    int LOCK_SECONDS = 45;

    /** How long DDL waits for a table's readers. New readers queue behind it, so it soon gives way and tries later. */
    int DDL_LOCK_SECONDS = 2;

    /** How long a worker that has frozen can keep the schema lock. */
    int IDLE_SECONDS = 60;

    static SqlServer of(SqlSinkConfig config) {
        String role = "the sink " + config.name();
        return config.url().postgres() != null
                ? new PostgresServer(role, config.url().postgres())
                : new MySqlServer(role, requireNonNull(config.url().mysql()));
    }

    Dialect dialect();

    /** A session that never reconnects, so that ending it fences its worker. */
    Handle open() throws SQLException;

    /** Throws a {@link Failure} if the server, or the rights on it, will not do for these schemas. Changes nothing. */
    void check(Handle handle, List<String> schemas) throws SQLException;

    Failure failure(SQLException error);

    /** The reason, if the error is about a row's values. It may quote them: fit for a dead letter, not for a log. */
    Optional<String> refusal(SQLException error);

    /** Whether a refusal is by a unique index or a foreign key, and so may end when another row changes. */
    boolean isConflict(SQLException error);

    /** Lets {@link #endSession} find this session. */
    void announce(Handle handle, long worker);

    void endSession(Handle handle, long worker) throws SQLException;

    /** Takes the lock under which mappings and tables change, until {@link #unlockSchema} or the session's end. */
    void lockSchema(Handle handle);

    void unlockSchema(Handle handle);

    /** What follows a SELECT to keep its rows from being deleted. */
    String shareLock();

    /** The type of text of any length. */
    String longText();

    /** What follows the columns of one of Relay's own tables. */
    String tableOptions();

    Inventory inventory(Handle handle, String schema, List<String> detailed);

    /** By name, what tells each of a schema's tables from another that has had its name, if the server has that. */
    Map<String, String> identities(Handle handle, String schema);

    /** Deletes the rows that have these values in {@code _id}. Returns false if there were none, and the server says so. */
    boolean delete(Handle handle, Table table, List<String> ids) throws SQLException;

    Load load(Handle handle, Table table);

    /** Throws a {@link Failure} if this is the database that the capture of this name reads. */
    default void refuseSource(Handle handle, String capture) {}

    ColumnTypes columnTypes(Handle handle);

    TableDdl tableDdl(Handle handle);

    RowStore rowStore(Handle handle, TableName name, TargetTable table);

    default String sql(TableName table) {
        return dialect().quote(table.schema()) + "." + dialect().quote(table.name());
    }

    default String sql(TargetColumn column) {
        return dialect().quote(column.sqlName());
    }

    default String sql(List<TargetColumn> columns) {
        return columns.stream().map(this::sql).collect(Collectors.joining(", "));
    }
}
