package dev.relay.sink.sql;

import dev.relay.documents.CollectionMapping;
import dev.relay.documents.Table;
import dev.relay.failure.Threads;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * Runs one transaction's deletes and loads, in order, on another thread. So the server works on some rows while the
 * next are being made. Nothing else may use the session until this is closed.
 */
final class RowWriter implements AutoCloseable {
    private static final int ROWS_AT_A_TIME = 3_000;
    private static final Executor THREADS = Executors.newCachedThreadPool(Threads.named("sql-writer"));

    private final Session session;
    private Map<Table, List<@Nullable BsonValue[]>> gathered = new LinkedHashMap<>();
    private int count;
    private CompletableFuture<Void> underWay = CompletableFuture.completedFuture(null);
    private volatile boolean foundRows;

    RowWriter(Session session) {
        this.session = session;
    }

    /** Deletes documents' rows. Unless {@code thorough}, child tables are passed over if none has a row of its own. */
    void delete(CollectionMapping collection, List<String> ids, boolean thorough) {
        List<Table> tables = List.copyOf(collection.tables());
        start(() -> {
            boolean found = session.server().delete(session.handle(), tables.get(0), ids);
            if (found) {
                foundRows = true;
            }
            for (Table child : found || thorough ? tables.subList(1, tables.size()) : List.<Table>of()) {
                session.server().delete(session.handle(), child, ids);
            }
            return true;
        });
    }

    void add(Table table, @Nullable BsonValue[] row) {
        gathered.computeIfAbsent(table, first -> new ArrayList<>()).add(row);
        if (++count == ROWS_AT_A_TIME) {
            flush();
        }
    }

    /** The tables must not have changed since their rows were added. */
    void flush() {
        Map<Load, List<@Nullable BsonValue[]>> loads = new LinkedHashMap<>();
        gathered.forEach((table, rows) -> loads.put(session.server().load(session.handle(), table), rows));
        gathered = new LinkedHashMap<>();
        count = 0;
        start(() -> {
            for (Map.Entry<Load, List<@Nullable BsonValue[]>> load : loads.entrySet()) {
                load.getKey().write(load.getValue());
            }
            return true;
        });
    }

    /** Once closed: whether a delete may have found a row. */
    boolean foundRows() {
        return foundRows;
    }

    private void start(Session.Work<Boolean> work) {
        close();
        underWay = CompletableFuture.runAsync(
                () -> {
                    try {
                        work.run();
                    } catch (SQLException error) {
                        throw new Session.UncheckedSql(error);
                    }
                },
                THREADS);
    }

    /** Waits for what is under way, and throws its error. Rows that were not flushed are dropped. */
    @Override
    public void close() {
        CompletableFuture<Void> last = underWay;
        underWay = CompletableFuture.completedFuture(null);
        try {
            last.join();
        } catch (CompletionException failed) {
            throw failed.getCause() instanceof RuntimeException cause ? cause : failed;
        }
    }
}
