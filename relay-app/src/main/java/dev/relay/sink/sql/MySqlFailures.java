package dev.relay.sink.sql;

import dev.relay.failure.Causes;
import dev.relay.failure.Failure;
import java.security.GeneralSecurityException;
import java.sql.SQLException;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** Decides what a MySQL or MariaDB error means. Most share one SQLSTATE, so it goes by their numbers. */
final class MySqlFailures {
    static final Set<Integer> DENIED = Set.of(1044, 1142, 1143, 1227);
    static final Set<Integer> MISSING = Set.of(1049, 1051, 1146);

    /** A duplicate entry, and a foreign key from either side. */
    static final Set<Integer> CONFLICTS = Set.of(1062, 1451, 1452);

    private static final int LOCK_TIMEOUT = 1205;
    private static final int PACKET_TOO_LARGE = 1153;

    /** The driver gives these the SQLSTATE of an outage, and no number. */
    private static final Pattern INSECURE =
            Pattern.compile("ssl not enabled|hostname verification|Self signed|keyStore|Received fatal alert");

    private static final Set<Integer> LOGIN_REFUSED = Set.of(1045, 1129, 1130, 1698, 1820, 1862, 3118, 3159, 4151);

    /** Out of disk, memory, connections or prepared statements; shutting down, killed or read-only; a deadlock or a timeout. */
    private static final Set<Integer> PASSING = Set.of(
            1021, 1037, 1040, 1041, 1047, 1053, 1114, 1203, 1213, 1226, 1290, 1317, 1461, 1792, 1836, 1927, 4031);

    /** A trigger's SIGNAL, a CHECK, a value that its column will not take, and a row that no page holds. */
    private static final Set<Integer> REFUSED = Set.of(1118, 1265, 1366, 1644, 3819);

    /** Their text is about tables and settings. That of other errors can quote a statement, and so a document. */
    private static final Set<Integer> QUOTABLE = Set.of(1005, 1049, 1050, 1054, 1069, 1071, 1118, 1146, 1364, 1665);

    private MySqlFailures() {}

    static Failure classify(SqlServer server, SQLException error) {
        int code = error.getErrorCode();
        if (LOGIN_REFUSED.contains(code) || state(error).startsWith("28")) {
            return Failure.needsPerson(server + " refused the login: " + said(error)
                    + " Check the user, password and sslmode in its address.");
        }
        if (state(error).equals("S1009") && said(error).contains("RSA public key")) {
            return Failure.needsPerson(
                    server
                            + " takes a password only if it is encrypted. Use TLS, or name its public key in the address, as serverRsaPublicKeyFile.");
        }
        if (code <= 0 && isAboutTls(error)) {
            return Failure.needsPerson(
                    server + " cannot be reached securely: "
                            + said(error).replaceFirst(" This verification can be disabled.*", ".")
                            + " Check sslmode, sslrootcert and keyStore in its address, and that the server's certificate names that host.");
        }
        if (code == PACKET_TOO_LARGE) {
            return Failure.needsPerson(server + ": " + said(error) + " Raise it there, and restart relay run.");
        }
        if (code == LOCK_TIMEOUT) {
            return SqlSession.locked(server);
        }
        if (PASSING.contains(code)) {
            return Failure.unavailable(server + " is unavailable: " + said(error));
        }
        if (state(error).startsWith("08")) {
            return Failure.unavailable(
                    server + " is unreachable: " + said(error) + " Check that it is up at that address.");
        }
        if (DENIED.contains(code)) {
            return Failure.needsPerson(server + ": " + said(error) + " Grant " + MySqlServer.PRIVILEGES
                    + " on that database to the user in its address.");
        }
        return Failure.needsPerson(
                QUOTABLE.contains(code)
                        ? server + ": " + said(error)
                        : server + " gave error " + code + " (SQLSTATE " + state(error) + "). Look it up with perror.");
    }

    private static boolean isAboutTls(SQLException error) {
        return Causes.find(error, GeneralSecurityException.class).isPresent()
                || INSECURE.matcher(said(error)).find();
    }

    static Optional<String> refusal(SQLException error) {

        return state(error).matches("2[123].*") || REFUSED.contains(error.getErrorCode())
                ? Optional.of(said(error))
                : Optional.empty();
    }

    private static String state(SQLException error) {
        return String.valueOf(error.getSQLState());
    }

    /** Without the connection's number, so that one outage is one line in the log. */
    private static String said(SQLException error) {
        return String.valueOf(error.getMessage())
                .replaceFirst("^\\(conn=\\d+\\) ", "")
                .replaceAll("\\s+", " ")
                .replaceFirst("\\.? ?$", ".");
    }
}
