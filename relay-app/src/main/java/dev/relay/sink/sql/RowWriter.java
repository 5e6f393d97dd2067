package dev.relay.sink.sql;

import static java.util.Objects.requireNonNull;

import dev.relay.documents.CollectionMapping;
import dev.relay.documents.Table;
import dev.relay.failure.Threads;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * Replaces documents' rows in one transaction, a group of documents at a time, on another thread. So the server works
 * on some rows while the next are being made. Nothing else may use the session until this is closed.
 */
final class RowWriter implements AutoCloseable {
    private static final int ROWS_AT_A_TIME = 3_000;
    /** One document can have a million rows. Past this many it is cut, to bound the memory. */
    private static final int MOST_ROWS = 30_000;

    private static final Executor THREADS = Executors.newCachedThreadPool(Threads.named("sql-writer"));

    private final SqlSession session;
    private final DocumentBatch.Search search;
    private final Set<Table> restless = new HashSet<>();
    private @Nullable RowGroup group;
    private CompletableFuture<Void> underWay = CompletableFuture.completedFuture(null);
    private volatile boolean foundRows;

    RowWriter(SqlSession session, DocumentBatch.Search search) {
        this.session = session;
        this.search = search;
    }

    /** The rows that are added next take the place of this document's. Another collection must wait for a flush. */
    void begin(CollectionMapping collection, String id) {
        if (group != null && group.size() >= ROWS_AT_A_TIME) {
            flush();
        }
        if (group == null) {
            group = new RowGroup(session, collection.tables());
        }
        group.begin(id);
    }

    void add(Table table, @Nullable BsonValue[] row) {
        if (requireNonNull(group).size() >= MOST_ROWS) {
            RowGroup rest = group.cut();
            flush();
            group = rest;
        }
        group.add(table, row);
    }

    void flush() {
        RowGroup full = requireNonNull(group);
        group = null;
        start(() -> {
            if (full.write(search, restless)) {
                foundRows = true;
            }
            return true;
        });
    }

    /** Once closed: whether a delete may have found a row. */
    boolean foundRows() {
        return foundRows;
    }

    private void start(SqlSession.Work<Boolean> work) {
        close();
        underWay = CompletableFuture.runAsync(
                () -> {
                    try {
                        work.run();
                    } catch (SQLException error) {
                        throw new SqlSession.UncheckedSql(error);
                    }
                },
                THREADS);
    }

    /** Waits for what is under way, and throws its error. Rows that were not flushed are dropped. */
    @Override
    public void close() {
        CompletableFuture<Void> last = underWay;
        underWay = CompletableFuture.completedFuture(null);
        Threads.join(last);
    }
}
