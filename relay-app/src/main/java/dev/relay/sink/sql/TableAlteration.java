package dev.relay.sink.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.relay.postgres.TableName;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * Brings a table from its former layout to its recorded one. MySQL's DDL has no transactions, so each step can be
 * repeated after a crash. It runs under the schema lock.
 */
final class TableAlteration {
    private final SqlSession session;
    private final SqlServer server;
    private final TableDdl ddl;
    private final TableDesigner designer;
    private final TableName name;
    private final TargetTable former;
    private final boolean isNew;
    private final Runnable repair;
    private TargetTable layout;

    /** {@code repair} has a mirror compared with its source. It runs before rows or values are lost. */
    TableAlteration(SqlSession session, TableDesigner designer, OwnedTables.Owned table, Runnable repair) {
        this.session = session;
        this.server = session.server();
        this.ddl = server.tableDdl(session.handle());
        this.designer = designer;
        this.name = table.name();
        this.layout = table.layout();
        this.former = requireNonNullElse(table.former(), layout);
        this.isNew = former.columns().isEmpty();
        this.repair = repair;
    }

    /** Returns the layout that the table has now. A log's column is wider than planned if its old values need that. */
    TargetTable run(Optional<TableDdl.Found> found) throws SQLException {
        if (found.isPresent()) {
            alter(found.get());
        } else {
            if (!isNew) {
                repair.run();
            }
            List<String> parts = Stream.concat(
                            layout.columns().stream().map(this::definition), ddl.key(layout).stream())
                    .toList();
            for (String statement : ddl.create(name, parts)) {
                session.executeLong(statement);
            }
        }
        if (!layout.index().isEmpty() && !find().indexes().contains(indexName())) {
            session.executeLong(ddl.createIndex(indexName(), name, layout.named(layout.index())));
        }
        return layout;
    }

    private void alter(TableDdl.Found found) throws SQLException {
        if (isNew || (former.equals(layout) && layout.lacking(found.columns()).isEmpty())) {
            return;
        }
        boolean losesKeys = designer.stream().isMirror() && !layout.keepsKeysOf(former);
        if (losesKeys) {
            empty();
        }
        // MySQL's hashed key is computed from columns, and so would stand in the way of their changes.
        if (losesKeys || !ddl.key(layout).equals(ddl.key(former))) {
            alter(found.keyDrops());
        }
        rename(found);
        addAndDrop(find());
        for (TargetColumn column : layout.columns()) {
            Optional<TargetColumn> old = former.column(column.id());
            if (old.isPresent() && needsRetyping(old.get(), column)) {
                retype(old.get(), column);
            }
        }
        if (find().keyDrops().isEmpty()) {
            alter(ddl.key(layout).stream().map(part -> "ADD " + part).toList());
        }
    }

    private void rename(TableDdl.Found found) throws SQLException {
        for (TargetColumn column : layout.columns()) {
            TargetColumn old = former.column(column.id()).orElse(column);
            if (found.columns().contains(old.sqlName()) && !found.columns().contains(column.sqlName())) {
                alter(List.of("RENAME COLUMN " + server.sql(old) + " TO " + server.sql(column)));
            }
        }
    }

    /** One statement, since MySQL lets no table be without columns, nor have two that differ only in case. */
    private void addAndDrop(TableDdl.Found found) throws SQLException {
        List<String> clauses = new ArrayList<>();
        for (TargetColumn old : former.columns()) {
            if (found.columns().contains(old.sqlName())
                    && layout.columns().stream()
                            .noneMatch(column -> column.sqlName().equals(old.sqlName()))) {
                clauses.add("DROP COLUMN " + server.sql(old));
            }
        }
        for (TargetColumn column : layout.columns()) {
            if (!found.columns().contains(column.sqlName())) {
                clauses.add("ADD COLUMN " + definition(column));
                // Someone has dropped it here.
                if (former.column(column.id()).isPresent()) {
                    if (layout.key().contains(column.name())
                            && designer.stream().isMirror()) {
                        empty();
                    }
                    repair.run();
                }
            }
        }
        alter(clauses);
    }

    private boolean needsRetyping(TargetColumn old, TargetColumn column) {
        return !old.storage().declaration().equals(column.storage().declaration())
                || (former.key().contains(old.name()) && !layout.key().contains(column.name()));
    }

    /** A mirror's source copies a table again once its values have changed, so those that cannot be converted can go. */
    private void retype(TargetColumn old, TargetColumn column) throws SQLException {
        boolean inKey = layout.key().contains(column.name());
        try {
            alter(List.of(ddl.retype(old, column, inKey)));
        } catch (SQLException error) {
            if (server.refusal(error).isEmpty()) {
                throw error;
            }
            if (!designer.stream().isMirror()) {
                layout = designer.widened(layout, column);
                TargetColumn wider = layout.column(column.id()).orElseThrow();
                if (wider.equals(column)) {
                    throw error;
                }
                retype(old, wider);
                return;
            }
            if (inKey) {
                empty();
            } else {
                repair.run();
                session.executeLong("UPDATE " + server.sql(name) + " SET " + server.sql(column) + " = NULL");
            }
            alter(List.of(ddl.retype(old, column, inKey)));
        }
    }

    private void empty() throws SQLException {
        if (session.hasRows(name)) {
            repair.run();
            session.executeLong("DELETE FROM " + server.sql(name));
        }
    }

    private void alter(List<String> clauses) throws SQLException {
        if (!clauses.isEmpty()) {
            session.executeLong("ALTER TABLE " + server.sql(name) + " " + String.join(", ", clauses));
        }
    }

    private TableDdl.Found find() {
        return ddl.find(name).orElseThrow();
    }

    private String definition(TargetColumn column) {
        return server.sql(column) + " " + column.storage().declaration();
    }

    /** On PostgreSQL it must differ from every other name in the schema, also from those of a table that was renamed. */
    private String indexName() {
        String columns = layout.named(layout.index()).stream()
                .map(column -> String.valueOf(column.id()))
                .collect(joining(","));
        String identity = server.identities(session.handle(), name.schema()).getOrDefault(name.name(), "");
        return "relay_key_"
                + UUID.nameUUIDFromBytes((identity + " " + columns).getBytes(UTF_8))
                        .toString()
                        .substring(0, 8);
    }
}
