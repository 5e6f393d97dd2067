package dev.relay.postgres;

import dev.relay.failure.Causes;
import dev.relay.failure.Failure;
import java.io.FileNotFoundException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.nio.file.FileSystemException;
import java.security.GeneralSecurityException;
import java.sql.SQLException;

/** SQLSTATE class 08 covers outages, which pass, and mistakes in an address, which need a person. This tells them apart. */
final class ConnectionFailures {
    private static final String TLS_FIX =
            " Check sslrootcert, sslcert and sslkey in its address, and that the server's certificate names that host.";

    private ConnectionFailures() {}

    static Failure classify(String server, SQLException error, String said) {
        if (ConnectionFactory.SHARED_SESSION.equals(error.getSQLState())) {
            return Failure.needsPerson(server + " is a pooler that shares its sessions, as PgBouncer does in"
                    + " transaction mode, and Relay keeps locks and settings in its own. Give the address of the server"
                    + " itself, or of a pool in session mode.");
        }
        if (said.contains("could not be verified by hostnameverifier")) {
            return Failure.needsPerson(server + " has a certificate for another host. Use a name that it lists.");
        }
        // PgBouncer has one code for all that it refuses.
        if (said.contains("unsupported startup parameter")) {
            return Failure.needsPerson(
                    server + " is a pooler, which says: " + said + " Give the server's own address.");
        }
        if (said.contains("authentication failed")) {
            return refusedLogin(server, said);
        }
        for (Throwable link : Causes.of(error)) {
            if (link instanceof GeneralSecurityException
                    || link instanceof FileNotFoundException
                    || link instanceof FileSystemException) {
                return Failure.needsPerson(server + " cannot be reached securely: " + said + TLS_FIX);
            } else if (link instanceof UnknownHostException) {
                return unreachable(server, "its name does not resolve.");
            } else if (link instanceof SocketTimeoutException) {
                return unreachable(server, "it does not answer.");
            }
        }
        return unreachable(server, said);
    }

    static Failure refusedLogin(String server, String said) {
        return Failure.needsPerson(server + " refused the login: " + said
                + " Check the user, password and sslmode in its address, and the server's pg_hba.conf."
                + (said.contains("authentication failed") ? " In a password, write % as %25." : ""));
    }

    private static Failure unreachable(String server, String why) {
        return Failure.unavailable(server + " is unreachable: " + why + " Check that it is up at that address.");
    }
}
