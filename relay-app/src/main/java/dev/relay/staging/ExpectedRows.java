package dev.relay.staging;

import dev.relay.config.SinkConfig;
import dev.relay.event.ChangeEvent;
import dev.relay.event.ChangeEvent.Op;
import dev.relay.event.TableSchema;
import dev.relay.postgres.Database;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Which of a table's rows a sink should hold, going by its {@code where}.
 *
 * @param required chooses, from some of the source's rows, those that the sink must hold
 * @param exact whether it must lack the others. If not, it must only lack the keys that the source lacks.
 */
public record ExpectedRows(UnaryOperator<List<ChangeEvent>> required, boolean exact) {
    public static final ExpectedRows ALL = new ExpectedRows(rows -> rows, true);

    /** No row need be there, but none may be that the source lacks. */
    public static final ExpectedRows ANY = new ExpectedRows(rows -> List.of(), false);

    /** Empty if the sink is no mirror of the table: its condition leaves out the table, or one kind of change. */
    public static Optional<ExpectedRows> of(
            Database staging, Registration pipeline, SinkConfig sink, TableSchema table) {
        String where = sink.where();
        if (where == null) {
            return Optional.of(ALL);
        }
        if (!takes(staging, where, table, Op.READ, Op.CREATE, Op.UPDATE, Op.DELETE)) {
            return Optional.empty();
        }
        // Such a condition may have let a row's change through, though the row as it stands does not meet it.
        boolean testsChanges = Stream.of("before", "op", "xid", "lsn", "committed_ms")
                .anyMatch(column -> FilterSql.mentions(where, column));
        return Optional.of(new ExpectedRows(new ChangeFilter(staging, pipeline, sink)::matching, !testsChanges));
    }

    /** False if the sink's condition lets no copied row of the table through. */
    public static boolean takesCopies(Database staging, SinkConfig sink, TableSchema table) {
        String where = sink.where();
        return where == null || takes(staging, where, table, Op.READ);
    }

    private static boolean takes(Database staging, String where, TableSchema table, Op... kinds) {
        FilterScope scopes = new FilterScope(staging, where);
        ChangeEvent like = ChangeEvent.removal(table, "", ChangeEvent.Commit.NONE);
        return Stream.of(kinds).allMatch(op -> scopes.of(like, op).isOpen());
    }
}
