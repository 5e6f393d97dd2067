package dev.relay.sink.file;

import dev.relay.documents.CatalogCodec;
import dev.relay.documents.CollectionMapping;
import dev.relay.documents.Ddl;
import dev.relay.documents.Dialect;
import dev.relay.documents.MappingCatalog;
import dev.relay.documents.Namespace;
import dev.relay.documents.RowId;
import dev.relay.documents.RowSql;
import dev.relay.documents.SqlRow;
import dev.relay.encoding.DocumentRows;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Documents;
import dev.relay.failure.Failure;
import dev.relay.sink.Rejections;
import dev.relay.staging.ScriptCheckpoint;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.bson.BsonString;
import org.bson.Document;
import org.jspecify.annotations.Nullable;

/**
 * {@code format: sql}: a batch's DDL, then its rows in one transaction. The mapping is the checkpoint's state, so it moves
 * on exactly when the script does. One thread.
 */
final class SqlScript implements ScriptFormat {
    private static final String END = ";\n";

    private final ScriptCheckpoint checkpoint;
    private final boolean mysql;
    private final Dialect dialect;
    private final RowSql sql;
    private MappingCatalog catalog;
    private long version;
    private @Nullable String newState;

    SqlScript(SqlFileSinkConfig config, ScriptCheckpoint checkpoint) {
        this.checkpoint = checkpoint;
        this.mysql = config.mysql();
        this.dialect = (config.mysql() ? Dialect.mysql() : Dialect.postgresql()).live();
        this.sql = new RowSql(dialect);
        this.catalog = new MappingCatalog(dialect);
    }

    @Override
    public String opening() {
        return Objects.requireNonNullElse(dialect.useUtf8(), "SET client_encoding = 'UTF8'") + END;
    }

    @Override
    public List<String> statements(List<ChangeEvent> events, Rejections rejections) {
        checkpoint.stateAfter(version).ifPresent(this::resume);
        List<String> script = new ArrayList<>();
        Ddl ddl = new Ddl(catalog, statement -> script.add(wholeOrNothing(statement)));
        List<String> rows = new ArrayList<>();
        Set<CollectionMapping> touched = new LinkedHashSet<>();
        for (ChangeEvent change : events) {
            Namespace namespace = DocumentRows.namespace(change.table());
            if (change.after() == null && catalog.find(namespace) == null) {
                continue;
            }
            CollectionMapping collection = catalog.mapping(namespace);
            touched.add(collection);
            switch (change.op()) {
                case INDEXES -> ddl.followIndexes(collection, Documents.indexes(change));
                case TRUNCATE -> collection.tables().forEach(table -> rows.add("DELETE FROM " + table.sql() + END));
                default -> rows.add(replace(collection, change));
            }
        }
        boolean changed = false;
        for (CollectionMapping collection : touched) {
            changed |= ddl.catchUp(collection);
        }
        newState = changed
                ? CatalogCodec.save(catalog).append("dialect", dialect.name()).toJson()
                : null;
        if (!rows.isEmpty()) {
            script.add("BEGIN" + END);
            script.addAll(rows);
            script.add("COMMIT" + END);
        }
        return script;
    }

    /** A client runs a last statement that lacks its semicolon, and the start of much DDL is other valid DDL. */
    private String wholeOrNothing(String ddl) {
        return mysql
                ? "PREPARE relay_ddl FROM " + dialect.literal(new BsonString(ddl)) + END + "EXECUTE relay_ddl" + END
                : "BEGIN" + END + ddl + END + "COMMIT" + END;
    }

    private void resume(ScriptCheckpoint.State state) {
        Document saved = Document.parse(state.text());
        if (!saved.getString("dialect").equals(dialect.name())) {
            throw Failure.needsPerson(checkpoint.path() + " was begun in another dialect. Give this sink a new path.");
        }
        catalog = CatalogCodec.restore(saved, dialect);
        version = state.version();
    }

    private String replace(CollectionMapping collection, ChangeEvent change) {
        StringBuilder text = new StringBuilder();
        SqlRow own = SqlRow.of(collection, new RowId(DocumentRows.rowId(collection, change.key()), false));
        collection.tables().forEach(table -> text.append(sql.delete(table, own)).append(END));
        DocumentRows.flatten(
                collection, change, row -> text.append(sql.insert(row)).append(END));
        return text.toString();
    }

    @Override
    public @Nullable String newState() {
        return newState;
    }
}
