package dev.relay.source.tables;

import dev.relay.config.TablesSource;
import dev.relay.event.Change;
import dev.relay.event.Layout;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.postgres.TableName;
import dev.relay.source.mirror.SourceRows;
import dev.relay.staging.Layouts;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A primary's rows, for {@code verify} and {@code backfill}. */
record TableRows(Database primary, TablesSource config, Layouts layouts) implements SourceRows {
    @Override
    public long count(TableName name, @Nullable String condition, boolean exactly) {
        SourceTable table = find(name);
        String rows = " from " + table.from() + " where " + (condition == null ? "true" : Sql.enclose(condition));
        return reading(connection -> {
            try {
                Sql.rows(connection, "select" + rows + " limit 0");
            } catch (SQLException error) {
                throw SqlFailures.mistakeIn(
                        "reading " + name, error, "Correct --where, or choose the tables that it fits with --table.");
            }
            return exactly
                    ? Long.parseLong(Sql.value(connection, "select count(*)" + rows))
                    : catalog().estimate(table.oid());
        });
    }

    @Override
    public void scan(TableName table, Consumer<List<Change>> rows) {
        primary.jdbc(connection -> {
            // The receiver may wait for workers in the middle of a COPY, and must not be taken for frozen.
            Sql.execute(connection, "set tcp_user_timeout = 0");
            reader(connection, table).scan(rows);
            return true;
        });
    }

    @Override
    public List<Change> read(TableName table, Collection<String> keys) {
        return reading(connection -> {
            List<Change> rows = new ArrayList<>();
            reader(connection, table).byKeys(keys, rows::add);
            return rows;
        });
    }

    private <T> T reading(Database.Work<T> work) {
        return primary.jdbc(connection -> {
            connection.setAutoCommit(false);
            connection.setReadOnly(true);
            return work.on(connection);
        });
    }

    private TableReader reader(Connection connection, TableName name) {
        SourceTable table = find(name);
        Layout layout = new Formats(primary, config, layouts).of(table);
        return new TableReader(connection, table, new RowFormat(layout, layouts.idOf(layout)));
    }

    private SourceTable find(TableName table) {
        return catalog()
                .find(table)
                .orElseThrow(() ->
                        Failure.needsPerson(primary + " no longer has the table " + table + ". Run relay setup."));
    }

    private Catalog catalog() {
        return new Catalog(primary, config.tables(), "");
    }
}
