package dev.relay.sink.sql;

import static java.util.stream.Collectors.joining;

import dev.relay.documents.CollectionMapping;
import dev.relay.documents.Namespace;
import dev.relay.documents.RowId;
import dev.relay.documents.SqlColumn;
import dev.relay.documents.Table;
import dev.relay.encoding.DocumentRows;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Documents;
import dev.relay.event.Origin;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import dev.relay.sink.Replica;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** Reads documents' rows back from all of a collection's tables. It changes nothing, not even the mapping. */
final class SqlReplica implements Replica {
    private static final int PAGE = 5000;

    /** A mapping, and the tables and columns that the server had when it was read. */
    private record View(CollectionMapping collection, Map<Table, List<SqlColumn>> tables) {}

    private final SqlSession session;
    private final Connection connection;
    private final Mappings mappings;

    SqlReplica(SqlSession session, Origin origin) {
        this.session = session;
        this.connection = session.handle().getConnection();
        this.mappings = new Mappings(session, origin);
    }

    /** Read afresh each time, since workers may be adding to it. */
    private View view(TableName collection) {
        Namespace namespace = DocumentRows.namespace(collection);
        CollectionMapping mapping =
                mappings.load(namespace, new Records(session).exist()).mapping().collection();
        Map<Table, List<SqlColumn>> tables = new HashMap<>();
        for (Table table : mapping.tables()) {
            if (table.isDeclared()) {
                tables.put(
                        table,
                        table.allColumns().stream()
                                .filter(SqlColumn::isDeclared)
                                .toList());
            }
        }
        return new View(mapping, tables);
    }

    @Override
    public Set<String> differing(List<ChangeEvent> rows) {
        return rows.isEmpty()
                ? Set.of()
                : session.call(() -> differing(view(rows.get(0).table()), rows));
    }

    private Set<String> differing(View view, List<ChangeEvent> changes) throws SQLException {
        Map<String, Fingerprint> held = fingerprints(
                view,
                changes.stream()
                        .map(change -> DocumentRows.rowId(view.collection(), change.key()))
                        .toList());
        Set<String> differing = new HashSet<>();
        for (ChangeEvent change : changes) {
            Fingerprint expected = new Fingerprint();
            DocumentRows.flatten(view.collection(), change, expected::add);
            Fingerprint found = held.get(DocumentRows.rowId(view.collection(), change.key()));
            if (found == null || !found.matches(expected)) {
                differing.add(change.key());
            }
        }
        return differing;
    }

    @Override
    public Set<String> held(TableName table, Collection<String> keys) {
        return session.call(() -> {
            View view = view(table);
            Map<String, String> byRowId = new HashMap<>();
            keys.forEach(key -> byRowId.put(DocumentRows.rowId(view.collection(), key), key));
            byRowId.keySet()
                    .retainAll(fingerprints(view, List.copyOf(byRowId.keySet())).keySet());
            return Set.copyOf(byRowId.values());
        });
    }

    private Map<String, Fingerprint> fingerprints(View view, List<String> ids) throws SQLException {
        Map<String, Fingerprint> found = new HashMap<>();
        for (String list : IdLists.of(session.server().dialect(), ids)) {
            for (Map.Entry<Table, List<SqlColumn>> table : view.tables().entrySet()) {
                String columns = table.getValue().stream().map(SqlColumn::sql).collect(joining(", "));
                // pgjdbc streams a result only within a transaction.
                session.transaction(() -> {
                    try (Statement select = connection.createStatement()) {
                        select.setEscapeProcessing(false);
                        select.setFetchSize(PAGE);
                        ResultSet row = select.executeQuery(
                                "SELECT " + columns + " FROM " + table.getKey().sql() + " WHERE _id IN " + list);
                        while (row.next()) {
                            found.computeIfAbsent(row.getString(1), id -> new Fingerprint())
                                    .add(table.getKey(), table.getValue(), row);
                        }
                    }
                    return true;
                });
            }
        }
        return found;
    }

    /** Child tables count too, since their rows may have lost the document's own. */
    @Override
    public void keys(TableName collection, Consumer<List<String>> keys) {
        session.call(() -> {
            View view = view(collection);
            List<String> ids = idsAfter(view, null);
            for (; !ids.isEmpty(); ids = idsAfter(view, ids.get(ids.size() - 1))) {
                List<String> page = new ArrayList<>();
                for (String id : ids) {
                    Optional<BsonValue> parsed = RowId.isDigest(id)
                            ? undigested(view.collection(), id)
                            : view.collection().parseId(id);
                    page.add(parsed.filter(found -> !found.isArray())
                            .map(Documents::key)
                            .orElseGet(() -> DocumentRows.strangerKey(id)));
                }
                keys.accept(page);
            }
            return true;
        });
    }

    private List<String> idsAfter(View view, @Nullable String last) throws SQLException {
        String page = (last == null ? "" : " WHERE _id > " + literal(last)) + " ORDER BY _id LIMIT " + PAGE;
        String union = view.tables().keySet().stream()
                .map(table -> "(SELECT DISTINCT _id FROM " + table.sql() + page + ")")
                .collect(joining(" UNION "));
        return union.isEmpty() ? List.of() : column("SELECT _id FROM (" + union + ") ids" + page);
    }

    /** An id that is too long for a key is in the row's {@code _extra}. */
    private Optional<BsonValue> undigested(CollectionMapping collection, String digest) throws SQLException {
        SqlColumn extra = collection.table().extra();
        if (extra == null || !extra.isDeclared() || !collection.isDeclared()) {
            return Optional.empty();
        }
        List<String> found = column("SELECT _extra FROM " + collection.table().sql()
                + " WHERE _extra IS NOT NULL AND _id = " + literal(digest));
        try {
            return found.stream()
                    .findAny()
                    .map(json -> BsonDocument.parse(json).get("_id"))
                    .filter(id -> collection.id(id).text().equals(digest));
        } catch (RuntimeException damaged) {
            return Optional.empty();
        }
    }

    private String literal(String text) {
        return session.server().dialect().literal(new BsonString(text));
    }

    private List<String> column(String select) throws SQLException {
        return Sql.rows(connection, select).stream()
                .map(row -> String.valueOf(row.get(0)))
                .toList();
    }

    @Override
    public void close() {
        session.close();
    }
}
