package dev.relay.source.tables;

import static java.util.stream.Collectors.joining;

import dev.relay.config.Mask;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Column;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.LockGuard;
import dev.relay.postgres.Sql;
import dev.relay.source.slot.Tuple;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Reads all of a keyless table with its equal rows numbered, as capture numbers them, for {@code verify}. */
record KeylessScan(Database primary, SourceTable table, RowFormat format, UnaryOperator<Tuple> masks) {
    private static final int FETCH_ROWS = 200;
    private static final int CHUNK_ROWS = 10_000;
    private static final int CHUNK_BYTES = 4 << 20;

    /** The receiver may read the primary too, so this stays out of the few pooled connections. */
    boolean run(Consumer<List<ChangeEvent>> receiver) {
        try (Connection source = primary.replication(Duration.ZERO);
                LockGuard.Watch watch = primary.watch(source)) {
            try {
                read(source, receiver);
                return true;
            } catch (SQLException error) {
                throw watch.gaveWay()
                        ? Failure.contention("reading " + table.name() + " gave way to a statement of the application.")
                        : primary.failure(error);
            }
        } catch (SQLException error) {
            throw primary.failure(error);
        }
    }

    /**
     * The sort makes equal rows neighbours. The server keeps a held cursor's rows apart from the table, so the receiver
     * may take its time: no lock outlasts the first statement.
     */
    private void read(Connection source, Consumer<List<ChangeEvent>> receiver) throws SQLException {
        Sql.execute(source, "set lock_timeout = 250; set row_security = off");
        List<String> columns = format.sent().stream().map(Column::name).toList();
        String compared = format.sent().stream()
                .map(column -> (column.mask() == Mask.REDACT ? "num_nulls(%s)" : "%s")
                        .formatted(Sql.identifier(column.name())))
                .collect(joining(", "));
        Sql.execute(source, """
                declare relay_rows cursor with hold for
                select %s from %s where %s order by row(%s)::text collate "C"
                """.formatted(Sql.identifiers(columns), table.fromItem(), table.condition(), compared));
        List<ChangeEvent> chunk = new ArrayList<>();
        long bytes = 0;
        String lastHash = "";
        long equal = 0;
        List<List<@Nullable String>> rows;
        do {
            rows = Sql.rows(source, "fetch " + FETCH_ROWS + " from relay_rows");
            for (List<@Nullable String> values : rows) {
                Tuple row = masks.apply(Tuple.of(values));
                ChangeEvent change = format.whole(ChangeEvent.Op.READ, row, ChangeEvent.Commit.NONE);
                equal = change.key().equals(lastHash) ? equal + 1 : 1;
                lastHash = change.key();
                chunk.add(change.withKey(EqualRows.key(lastHash, equal)));
                bytes += row.size();
            }
            if (!chunk.isEmpty() && (rows.isEmpty() || chunk.size() >= CHUNK_ROWS || bytes > CHUNK_BYTES)) {
                receiver.accept(chunk);
                chunk = new ArrayList<>();
                bytes = 0;
            }
        } while (!rows.isEmpty());
    }
}
