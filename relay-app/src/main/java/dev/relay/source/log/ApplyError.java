package dev.relay.source.log;

import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.source.slot.Message;
import dev.relay.source.slot.PgOutput;
import dev.relay.source.slot.Tuple;
import dev.relay.staging.Registration;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jdbi.v3.core.Handle;

/**
 * Finds the error that a subscription keeps failing with. PostgreSQL writes it only to its log, so this does what the
 * apply worker does: it reads the slot's next rows, without consuming them, and inserts them, without committing.
 * Thread-safe.
 */
final class ApplyError {
    private static final Set<String> ENCODING_ERRORS = Set.of("22021", "22P05");
    private static final String ROW_TOO_BIG = "54000";

    private static final String NEXT_CHANGES = """
            select data from (
                select data, sum(length(data)) over (rows between unbounded preceding and 1 preceding) as before
                from pg_logical_slot_peek_binary_changes(?::name, null, 10000, 'proto_version', '1', 'publication_names', ?)) change
            where coalesce(before, 0) < 8000000
            """;

    private final Database primary;
    private final Database staging;
    private List<Long> foundAt = List.of();
    private Optional<String> found = Optional.empty();

    ApplyError(Database primary, Database staging) {
        this.primary = primary;
        this.staging = staging;
    }

    /** The cause with its remedy, and no value of any row. It is looked for once for each of the apply worker's errors. */
    synchronized Optional<String> find(Registration registration, long applyErrors) {
        List<Long> now = List.of(registration.revision(), applyErrors);
        if (applyErrors > 0 && !now.equals(foundAt)) {
            // The slot may be in use, and Relay's role may lack a right. The last answer then stands.
            new Findings().check(() -> {
                List<byte[]> changes = new ArrayList<>();
                found = primary.query(handle -> tryToRead(handle, registration, changes))
                        .or(() -> staging.jdbc(connection -> tryToStage(connection, registration, changes)));
                foundAt = now;
            });
        }
        return applyErrors > 0 ? found : Optional.empty();
    }

    private static Optional<String> tryToRead(Handle primary, Registration registration, List<byte[]> changes)
            throws SQLException {
        try {
            primary.useTransaction(unused -> {
                primary.execute("set local statement_timeout = '5s'");
                try (PreparedStatement select = primary.getConnection().prepareStatement(NEXT_CHANGES)) {
                    select.setString(1, registration.capture());
                    select.setString(2, registration.capture());
                    for (ResultSet row = select.executeQuery(); row.next(); ) {
                        changes.add(row.getBytes(1));
                    }
                }
            });
            return Optional.empty();
        } catch (SQLException error) {
            return Optional.of(cannotSend(primary.getConnection(), registration, error));
        }
    }

    private static String cannotSend(Connection connection, Registration registration, SQLException error)
            throws SQLException {
        String row = "a row of " + registration.queue().table();
        if (ENCODING_ERRORS.contains(String.valueOf(error.getSQLState()))) {
            return row + " has an invalid byte sequence for UTF8 in the primary's encoding, "
                    + Sql.value(connection, "show server_encoding")
                    + ", so the primary cannot send it. Correct that row"
                    + skipping(registration);
        }
        if (SqlFailures.causedByData(error)) {
            return "the source's where fails on " + row + " (SQLSTATE " + error.getSQLState() + "). Correct the where"
                    + skipping(registration);
        }
        throw error;
    }

    /** The WAL keeps the row as it was written, so no change to the table or the publication lets it through. */
    private static String skipping(Registration registration) {
        return ", then run: relay recover " + registration.name() + " --force";
    }

    private static Optional<String> tryToStage(Connection connection, Registration registration, List<byte[]> changes)
            throws SQLException {
        connection.setAutoCommit(false);
        try {
            Sql.execute(connection, "set local relay.backfill = on; set local lock_timeout = '1s'");
            insert(connection, registration, changes);
            return Optional.empty();
        } catch (SQLException error) {
            return Optional.of(cannotStage(registration, error));
        } finally {
            connection.rollback();
            connection.setAutoCommit(true);
        }
    }

    private static void insert(Connection connection, Registration registration, List<byte[]> changes)
            throws SQLException {
        // Negative numbers leave the queue's sequence alone.
        long seq = ThreadLocalRandom.current().nextLong(Long.MIN_VALUE / 2, Long.MIN_VALUE / 4);
        List<String> names = List.of();
        for (byte[] change : changes) {
            Message message = PgOutput.decode(ByteBuffer.wrap(change));
            if (message instanceof Message.Relation relation
                    && relation.oid() == registration.landmarks().sourceOid()) {
                names = relation.attributes().stream()
                        .map(Message.Attribute::name)
                        .toList();
            } else if (message instanceof Message.Row row && row.after() != null && !names.isEmpty()) {
                insert(connection, registration, names, row.after(), seq++);
            }
        }
    }

    private static void insert(
            Connection connection, Registration registration, List<String> names, Tuple row, long seq)
            throws SQLException {
        try (PreparedStatement insert = connection.prepareStatement("insert into %s (%s, relay_seq) values (%s?)"
                .formatted(registration.queue().table().sql(), Sql.identifiers(names), "?, ".repeat(names.size())))) {
            for (int column = 0; column < names.size(); column++) {
                insert.setObject(column + 1, row.text(column), Types.OTHER);
            }
            insert.setLong(names.size() + 1, seq);
            insert.executeUpdate();
        }
    }

    private static String cannotStage(Registration registration, SQLException error) throws SQLException {
        String state = String.valueOf(error.getSQLState());
        String refused = "staging refuses a row of " + registration.queue().table();
        if (state.equals(ROW_TOO_BIG)) {
            return refused + ": " + SqlFailures.serverMessage(error) + ". " + RowWidth.REMEDY + skipping(registration);
        }
        // The message of a broken constraint names the constraint. Only its detail has the values.
        if (state.startsWith("23")) {
            return refused + ": " + SqlFailures.serverMessage(error) + ". Remove that constraint from the queue.";
        }
        if (SqlFailures.causedByData(error) || state.equals("42703")) {
            return refused + " (SQLSTATE " + state + "). Start relay run, which fits the queue to the row's columns,"
                    + " and undo any change that was made to the queue by hand.";
        }
        throw error;
    }
}
