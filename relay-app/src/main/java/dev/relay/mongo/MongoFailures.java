package dev.relay.mongo;

import com.mongodb.MongoBulkWriteException;
import com.mongodb.MongoCommandException;
import com.mongodb.MongoConfigurationException;
import com.mongodb.MongoConnectionPoolClearedException;
import com.mongodb.MongoException;
import com.mongodb.MongoIncompatibleDriverException;
import com.mongodb.MongoInterruptedException;
import com.mongodb.MongoSecurityException;
import com.mongodb.MongoServerException;
import com.mongodb.MongoServerUnavailableException;
import com.mongodb.MongoSocketException;
import com.mongodb.MongoTimeoutException;
import com.mongodb.MongoWriteConcernException;
import dev.relay.failure.Failure;
import java.util.Set;

/** Decides, by type and code, what a MongoDB error means. Its messages quote commands and values, so none is passed on. */
public final class MongoFailures {
    private static final int UNAUTHORIZED = 13;
    private static final int ATLAS_ERROR = 8000;

    /** Unreachable hosts, elections, shutdowns, timeouts, lost cursors, and operations that were killed or lost a race. */
    private static final Set<Integer> TRANSIENT = Set.of(
            6, 7, 24, 43, 46, 50, 63, 64, 89, 91, 112, 133, 134, 150, 175, 189, 202, 225, 234, 237, 246, 251, 262, 290,
            365, 9001, 10107, 11600, 11601, 11602, 13388, 13435, 13436);

    private MongoFailures() {}

    /** The server's code. A bulk write's is that of its first error. */
    public static int code(MongoException error) {
        return error instanceof MongoBulkWriteException bulk
                        && !bulk.getWriteErrors().isEmpty()
                ? bulk.getWriteErrors().get(0).getCode()
                : error.getCode();
    }

    /** Whether the error is transient, so that the same request may work later. */
    public static boolean passes(int code) {
        return TRANSIENT.contains(code);
    }

    public static boolean deniesAccess(MongoException error) {
        return code(error) == UNAUTHORIZED || code(error) == ATLAS_ERROR;
    }

    static Failure classify(String server, MongoException error) {
        if (error instanceof MongoSecurityException && !(error.getCause() instanceof MongoSocketException)) {
            return Failure.needsPerson(
                    server + " refused the login. Check the user, the password and authSource in its url.");
        }
        if (deniesAccess(error)) {
            return Failure.needsPerson(server + " refused access. Put a user in its url, with the role readWrite on a"
                    + " sink's database or read on a source's.");
        }
        if (error instanceof MongoIncompatibleDriverException) {
            return Failure.needsPerson(server + " is too old for Relay's driver. Upgrade it.");
        }
        if (error instanceof MongoTimeoutException
                && String.valueOf(error.getMessage()).matches("(?s).*(CertificateException|ValidatorException).*")) {
            return Failure.needsPerson(server + " cannot be reached securely: its certificate was not accepted. Check"
                    + " tlsCAFile in its url, and that the certificate names that host.");
        }
        if (isUnreachable(error)) {
            return Failure.unavailable(server + " is unreachable or has no primary" + hint(error)
                    + ". Check that it is up at that address.");
        }
        if (passes(code(error))
                || error instanceof MongoInterruptedException
                || error.hasErrorLabel(MongoException.TRANSIENT_TRANSACTION_ERROR_LABEL)
                || error.hasErrorLabel(MongoException.UNKNOWN_TRANSACTION_COMMIT_RESULT_LABEL)) {
            return Failure.unavailable(server + " is busy or restarting: " + named(error) + ".");
        }
        if (error instanceof MongoWriteConcernException
                || (error instanceof MongoBulkWriteException bulk && bulk.getWriteConcernError() != null)) {
            return Failure.unavailable(server + " could not bring a write to a majority. Check its secondaries.");
        }
        return Failure.needsPerson(server + " failed: " + named(error) + ". Its own log has the details.");
    }

    private static boolean isUnreachable(MongoException error) {
        return error instanceof MongoSocketException
                || error instanceof MongoSecurityException
                || error instanceof MongoTimeoutException
                || error instanceof MongoConnectionPoolClearedException
                || error instanceof MongoServerUnavailableException
                || error instanceof MongoConfigurationException;
    }

    /** When no server could be chosen, the driver's message lists what each attempt met. */
    private static String hint(MongoException error) {
        String attempts = error instanceof MongoTimeoutException ? String.valueOf(error.getMessage()) : "";
        if (attempts.contains("SSLHandshakeException")) {
            return ": the TLS handshake failed";
        }
        return attempts.contains("UnknownHostException")
                ? ": a host's name does not resolve. If a replica set's members go by names that are unknown here, add"
                        + " directConnection=true to the url"
                : "";
    }

    private static String named(MongoException error) {
        if (error instanceof MongoCommandException command) {
            return command.getErrorCodeName() + " (code " + command.getCode() + ")";
        }
        return error instanceof MongoServerException
                ? "code " + code(error)
                : error.getClass().getSimpleName();
    }
}
