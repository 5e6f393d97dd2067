package dev.relay.postgres;

import dev.relay.failure.Failure;
import java.sql.SQLException;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Decides, by SQLSTATE, what a PostgreSQL error means. */
public final class SqlFailures {
    /** Lost connections, deadlocks, exhausted resources, timeouts, shutdowns and I/O errors. */
    private static final Set<String> TRANSIENT_CLASSES = Set.of("08", "40", "53", "57", "58");

    /** A session that the server ended for a long transaction, and a standby not yet promoted. */
    private static final Set<String> TRANSIENT_STATES = Set.of("25P04", "25006");

    /** A lock not had in time, and a deadlock. */
    private static final Set<String> LOCK_STATES = Set.of("55P03", "40P01");

    /** Errors that a row's values cause, and whose text may quote them. */
    private static final Set<String> DATA_CLASSES = Set.of("21", "22", "23", "2F", "38", "39", "P0");

    /** Where the server reports a bad value, and quotes it, as if the statement had a syntax error. */
    private static final Set<String> VALUE_PARSERS = Set.of("tsquery.c", "tsvector_parser.c", "jsonpath_scan.l");

    private SqlFailures() {}

    public static boolean causedByData(SQLException error) {
        ServerErrorMessage server = serverError(error);
        return DATA_CLASSES.contains(stateClass(error))
                || (server != null && VALUE_PARSERS.contains(String.valueOf(server.getFile())));
    }

    /** For a catch block that deals only with errors in a row's values. */
    public static void rethrowUnlessData(SQLException error) throws SQLException {
        if (!causedByData(error)) {
            throw error;
        }
    }

    /** Also if the statement does not fit the schema. The same statement on the same rows will fail again. */
    public static boolean causedByStatementOrData(SQLException error) {
        return causedByData(error) || stateClass(error).equals("42");
    }

    /** The statement names a table, column, function, type or schema that does not exist. */
    public static boolean namesSomethingMissing(SQLException error) {
        return Set.of("42P01", "42703", "42883", "42704", "3F000").contains(String.valueOf(error.getSQLState()));
    }

    public static boolean timedOut(SQLException error) {
        return "57014".equals(error.getSQLState());
    }

    static boolean metLock(SQLException error) {
        return LOCK_STATES.contains(String.valueOf(error.getSQLState()));
    }

    /** The server's own words. They may quote a value: fit for a dead letter, not for a log. */
    public static String serverMessage(SQLException error) {
        ServerErrorMessage server = serverError(error);
        return String.valueOf(server == null ? error.getMessage() : server.getMessage());
    }

    private static @Nullable ServerErrorMessage serverError(SQLException error) {
        return error instanceof PSQLException driver ? driver.getServerErrorMessage() : null;
    }

    /** For an error from SQL that the configuration supplies, tried on no data. Rethrows any that is not its fault. */
    public static Failure mistakeIn(String setting, SQLException error, String fix) throws SQLException {
        // The server calls a $1 that nothing is bound to a protocol violation, as a pooler does its own outages.
        ServerErrorMessage server = serverError(error);
        if ("08P01".equals(error.getSQLState()) && server != null && "exec_bind_message".equals(server.getRoutine())) {
            return Failure.needsPerson(setting + " has a parameter. " + fix);
        }
        boolean writes = "25006".equals(error.getSQLState());
        if (!causedByData(error) && !writes && !Set.of("42", "0A", "3F").contains(stateClass(error))) {
            throw error;
        }
        String advice = "42501".equals(error.getSQLState()) ? "Grant it to the role in the server's address." : fix;
        if (serverMessage(error).contains("\u00A0")) {
            advice = "It has a no-break space, which SQL does not take for a space.";
        }
        return Failure.needsPerson(setting + " fails: " + serverMessage(error) + ". " + advice);
    }

    static Failure classify(String server, SQLException thrown) {
        // The error of a batch quotes its values, and has the server's own as its cause.
        SQLException error =
                !(thrown instanceof PSQLException) && thrown.getCause() instanceof SQLException cause ? cause : thrown;
        String state = error.getSQLState();
        if (state == null) {
            return Failure.unavailable(server + " gave an error with no SQLSTATE. Check that it is up.");
        }
        if (causedByData(error)) {
            return Failure.needsPerson(server + " refused a value (SQLSTATE " + state + "). Its log has the details.");
        }
        String said = serverMessage(error).replaceAll("\\s+", " ").replaceFirst("\\.? ?$", ".");
        // pgjdbc gives 08004 when it has no password to offer, or is refused the TLS that it must have.
        if (state.startsWith("28") || state.equals("08004")) {
            return ConnectionFailures.refusedLogin(server, said);
        }
        if (state.startsWith("08")) {
            return ConnectionFailures.classify(server, error, said);
        }
        if (metLock(error)) {
            return Failure.contention(server + " is busy: " + said
                    + " Another session, such as a schema change, holds a lock that Relay needs.");
        }
        // A login may have to write the catalog cache to disk. PostgreSQL 15 gives no SQLSTATE of its own when that
        // fails.
        if (state.equals("53100") || said.startsWith("could not write init file")) {
            return Failure.diskFull(
                    server + " has a full disk: " + said + " Free or add space there, and Relay goes on by itself.");
        }
        if (state.equals("25P03")) {
            return stalled(server);
        }
        if (TRANSIENT_CLASSES.contains(stateClass(error)) || TRANSIENT_STATES.contains(state)) {
            return Failure.unavailable(server + " is unavailable: " + said);
        }
        return Failure.needsPerson(server + ": " + said
                + switch (state) {
                    case "3D000" -> " Create the database, or correct the address.";
                    case "42501" -> " Grant the right to the role in its address; docs/privileges.md lists them all.";
                    default -> "";
                });
    }

    static Failure stalled(String server) {
        return Failure.contention(server + " ended a transaction that Relay had left waiting, to free its locks."
                + " If this repeats, check the network, and that Relay has enough CPU and memory.");
    }

    private static String stateClass(SQLException error) {
        String state = error.getSQLState();
        return state == null || state.length() < 2 ? "" : state.substring(0, 2);
    }
}
