package dev.relay.enrich;

import dev.relay.config.Quantities;
import dev.relay.postgres.SqlFailures;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Runs a lookup's statement for some keys, and leaves in each {@link Match} its rows or its problem. It serves the keys
 * in order until their results fill the budget. The largest does not count, so one huge key does not crowd out the rest.
 */
record LookupRun(PrimaryReads reads, Connection connection, Statement statement) {
    /** The most that one key's result may hold. Kafka takes 1 MB by default, and MongoDB 16 MB. */
    static final long MAX_RESULT_BYTES = 32 << 20;

    /** The SQLSTATE of a value that has outgrown the server's own limit of 1 GB. */
    static final String TOO_LARGE = "54000";

    /**
     * A statement that returns a key's number and then a matching row's values, in the order of the keys. It may negate
     * the number to say that it holds the values back because of their size.
     *
     * @param tables a query with no parameters that reads the same tables
     * @param columns what that query must still return, if the results are typed by it
     */
    record Statement(
            String text,
            KeyList keys,
            String tables,
            @Nullable QueryColumns columns,
            int fetchRows) {}

    /** DDL has changed the query's columns since the statement was made. */
    static final class Outdated extends RuntimeException {
        private static final long serialVersionUID = 1;
    }

    /** The statement takes too long for these keys. It may not for fewer. */
    static final class TooSlow extends RuntimeException {
        private static final long serialVersionUID = 1;
    }

    static void serve(PrimaryReads reads, Statement statement, List<Match> matches, long budget) {
        if (!matches.isEmpty()) {
            reads.connected(handle -> new LookupRun(reads, handle.getConnection(), statement).find(matches, budget));
        }
    }

    /** Returns the bytes found. On an error it halves the keys until it has the ones whose values cause it. */
    private long find(List<Match> matches, long budget) throws SQLException {
        try {
            return reads.seeingAllRows(connection, statement.tables(), same -> {
                long bytes = select(matches, budget);
                // The locks of the select are still held, so these are the columns that it has read.
                QueryColumns expected = statement.columns();
                if (expected != null && !expected.equals(QueryColumns.of(same, statement.tables()))) {
                    throw new Outdated();
                }
                return bytes;
            });
        } catch (SQLException error) {
            if (SqlFailures.timedOut(error) && matches.size() > 1) {
                throw new TooSlow();
            }
            if (!TOO_LARGE.equals(error.getSQLState())) {
                SqlFailures.rethrowUnlessData(error);
            }
            matches.forEach(Match::forget);
            if (matches.size() > 1) {
                int half = matches.size() / 2;
                long first = find(matches.subList(0, half), budget);
                return first > budget || !matches.get(half - 1).served
                        ? first
                        : first + find(matches.subList(half, matches.size()), budget - first);
            }
            if (isOfType(matches.get(0).key)) {
                matches.get(0).problem = "fails for this event: " + SqlFailures.serverMessage(error);
                matches.get(0).sqlState = error.getSQLState();
            }
            matches.get(0).served = true;
            return 0;
        }
    }

    /** A key that is no value of the query's type matches no row, which is not an error. */
    private boolean isOfType(List<String> key) throws SQLException {
        try (PreparedStatement cast =
                connection.prepareStatement("select * from " + statement.keys().from())) {
            statement.keys().bind(cast, List.of(key));
            return cast.execute();
        } catch (SQLException error) {
            SqlFailures.rethrowUnlessData(error);
            return false;
        }
    }

    private long select(List<Match> matches, long budget) throws SQLException {
        for (Match match : matches) {
            match.forget();
            match.served = false;
        }
        try (PreparedStatement select = connection.prepareStatement(statement.text())) {
            select.setFetchSize(statement.fetchRows());
            statement
                    .keys()
                    .bind(select, matches.stream().map(match -> match.key).toList());
            ResultSet row = select.executeQuery();
            int columns = row.getMetaData().getColumnCount();
            int served = matches.size();
            long bytes = 0;
            long largest = 0;
            while (served == matches.size() && row.next()) {
                int number = row.getInt(1);
                int index = Math.abs(number) - 1;
                Match match = matches.get(index);
                for (int column = 2; column <= columns; column++) {
                    byte[] value = row.getBytes(column);
                    int size = value == null ? 0 : value.length;
                    match.values.add(value);
                    match.bytes += size;
                    bytes += size;
                }
                largest = Math.max(largest, match.bytes);
                if (match.bytes > MAX_RESULT_BYTES || (number < 0 && bytes == match.bytes)) {
                    match.problem = "is larger than the limit of " + Quantities.size(MAX_RESULT_BYTES)
                            + ". Select fewer rows or columns";
                    match.values.clear();
                    served = index + 1;
                    break;
                } else if (number < 0 || bytes - largest > budget) {
                    match.forget();
                    served = index;
                }
            }
            matches.subList(0, served).forEach(match -> match.served = true);
            return bytes;
        }
    }
}
