package dev.relay.source.tables;

import dev.relay.config.TablesSource;
import dev.relay.event.ChangeEvent;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.postgres.TableName;
import dev.relay.source.mirror.SourceRows;
import dev.relay.staging.TableSchemas;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A primary's rows, for {@code verify} and {@code backfill}. A read that has given way to the application is repeated. */
record TableRows(Database primary, TableCatalog catalog, TablesSource config, TableSchemas schemas)
        implements SourceRows {
    @Override
    public long count(TableName name, @Nullable String condition, boolean exactly) {
        SourceTable table = find(name);
        String rows = " from " + table.fromItem() + " where " + table.condition() + " and "
                + (condition == null ? "true" : Sql.enclose(condition));
        if (condition != null) {
            reading(connection -> {
                try {
                    return Sql.rows(connection, "select" + rows + " and false");
                } catch (SQLException error) {
                    throw SqlFailures.mistakeIn(
                            "reading " + name,
                            error,
                            "Correct --where, or choose the tables that it fits with --table.");
                }
            });
        }
        return exactly
                ? Long.parseLong(reading(connection -> Sql.value(connection, "select count(*)" + rows)))
                : catalog().estimate(table.oid());
    }

    @Override
    public void scan(TableName name, Consumer<List<ChangeEvent>> rows) {
        SourceTable table = find(name);
        if (table.key().isEmpty()) {
            Formats formats = formats();
            KeylessScan scan = new KeylessScan(primary, table, formats.wholeRowsOf(table), formats.masksOf(table));
            primary.retryOnContention(() -> scan.run(rows));
        } else {
            walk(table, null, rows);
        }
    }

    @Override
    public void read(TableName name, Set<String> wanted, Consumer<List<ChangeEvent>> rows) {
        Consumer<List<ChangeEvent>> keep = chunk -> rows.accept(
                chunk.stream().filter(row -> wanted.contains(row.key())).toList());
        SourceTable table = find(name);
        if (table.key().isEmpty()) {
            scan(name, keep);
        } else {
            walk(table, wanted, keep);
        }
    }

    private void walk(SourceTable table, @Nullable Set<String> keys, Consumer<List<ChangeEvent>> rows) {
        Formats formats = formats();
        TableReader reader = new TableReader(
                table, formats.wholeRowsOf(table), formats.masksOf(table), formats.encoding(), ChangeEvent.Commit.NONE);
        TableReader.Transactions transactions = new TableReader.Transactions() {
            @Override
            public <T> T read(Database.Work<T> work) {
                return reading(connection -> {
                    try {
                        return work.on(connection);
                    } catch (SQLException error) {
                        if (error instanceof TableReader.TableChanged || SqlFailures.causedByStatementOrData(error)) {
                            throw Failure.needsPerson(
                                    "the schema of " + table.name() + " changed while it was being read (SQLSTATE "
                                            + error.getSQLState() + "). Run this command again.");
                        }
                        throw error;
                    }
                });
            }
        };
        Consumer<List<SourceChange>> chunks = chunk -> {
            if (!chunk.isEmpty()) {
                rows.accept(chunk.stream().map(SourceChange::change).toList());
            }
        };
        try {
            if (keys == null) {
                reader.readAll(transactions, chunks);
            } else {
                reader.readKeys(transactions, keys, chunks);
            }
        } catch (SQLException error) {
            throw primary.failure(error);
        }
    }

    private <T> T reading(Database.Work<T> work) {
        return primary.retryOnContention(() -> primary.read(work));
    }

    private Formats formats() {
        return new Formats(primary, config, schemas);
    }

    private SourceTable find(TableName name) {
        SourceTable table = catalog()
                .find(name)
                .orElseThrow(
                        () -> Failure.needsPerson(primary + " no longer has the table " + name + ". Run relay setup."));
        if (table.unfit() != null) {
            throw Failure.needsPerson(name + " is left out: " + table.unfit());
        }
        return table;
    }
}
