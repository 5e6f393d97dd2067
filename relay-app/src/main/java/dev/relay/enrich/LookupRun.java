package dev.relay.enrich;

import static java.util.stream.Collectors.joining;

import dev.relay.config.Quantities;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.List;

/** Runs a lookup's statement for some keys, and leaves in each {@link Match} its rows or its problem. */
record LookupRun(Connection connection, LookupSql statement) {
    /** The most that one key's result may hold. Kafka takes 1 MB by default, and MongoDB 16 MB. */
    private static final long MAX_RESULT_BYTES = 32 << 20;

    private static final int FETCH_ROWS = 1_000;
    /** The results of a batch take too much memory or time. A smaller batch may not. */
    static final class TooMuch extends RuntimeException {
        private static final long serialVersionUID = 1;
    }

    /** Returns the bytes found. On an error it halves the keys until it has the ones whose values cause it. */
    long find(List<Match> matches, long budget) throws SQLException {
        try {
            return select(matches, budget);
        } catch (SQLException error) {
            if (SqlFailures.timedOut(error) && matches.size() > 1) {
                throw new TooMuch();
            }
            if (!SqlFailures.causedByData(error)) {
                throw error;
            }
            matches.forEach(match -> match.rows.clear());
            if (matches.size() > 1) {
                int half = matches.size() / 2;
                long first = find(matches.subList(0, half), budget);
                return first + find(matches.subList(half, matches.size()), budget - first);
            }
            if (isOfType(matches.get(0).key)) {
                matches.get(0).problem = "fails for this event: " + SqlFailures.serverMessage(error);
            }
            return 0;
        }
    }

    /** A key that is no value of the query's type matches no row, which is not an error. */
    private boolean isOfType(List<String> key) throws SQLException {
        try (PreparedStatement cast = connection.prepareStatement(
                statement.keyTypes().stream().map(type -> "?::" + type.name()).collect(joining(", ", "select ", "")))) {
            for (int index = 0; index < key.size(); index++) {
                cast.setObject(index + 1, key.get(index), Types.OTHER);
            }
            return cast.execute();
        } catch (SQLException error) {
            if (SqlFailures.causedByData(error)) {
                return false;
            }
            throw error;
        }
    }

    private long select(List<Match> matches, long budget) throws SQLException {
        // The driver reads rows a piece at a time only inside a transaction.
        connection.setAutoCommit(false);
        try (PreparedStatement select = connection.prepareStatement(statement.text())) {
            select.setFetchSize(FETCH_ROWS);
            for (int index = 0; index < statement.keyTypes().size(); index++) {
                int part = index;
                select.setObject(part + 1, Sql.array(matches.stream().map(match -> match.key.get(part))), Types.OTHER);
            }
            ResultSet row = select.executeQuery();
            long bytes = 0;
            while (row.next()) {
                Match match = matches.get(row.getInt(1) - 1);
                byte[] json = row.getBytes(2);
                match.rows.add(json);
                bytes += json.length;
                if (bytes > budget && matches.size() > 1) {
                    throw new TooMuch();
                }
                if (bytes > MAX_RESULT_BYTES) {
                    match.problem = "is larger than the limit of " + Quantities.size(MAX_RESULT_BYTES)
                            + ". Select fewer rows or columns";
                    return 0;
                }
            }
            return bytes;
        } finally {
            if (!connection.isClosed()) {
                connection.setAutoCommit(true);
            }
        }
    }
}
