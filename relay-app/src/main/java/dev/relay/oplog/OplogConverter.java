package dev.relay.oplog;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.documents.Dialect;
import dev.relay.failure.Failure;
import dev.relay.failure.FileFailures;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Converts a MongoDB oplog to a SQL script, with no server and in memory that does not grow with the oplog.
 *
 * <pre>{@code
 * List<String> warnings = new OplogConverter(Dialect.postgresql()).convert(in, "oplog.bson", out);
 * }</pre>
 *
 * <p>The input may be BSON, Extended JSON or shell output, with or without gzip. The script is UTF-8. Bad input and I/O
 * errors throw a {@link Failure}, whose message gives the place and the cause.
 *
 * <p>A converter is immutable and can be shared between threads. Each conversion starts afresh, unless there is a state
 * file, which only one conversion may use at a time. Streams are never closed.
 */
public final class OplogConverter {
    private final Dialect dialect;
    private final boolean withDdl;
    private final @Nullable Path stateFile;

    public OplogConverter(Dialect dialect) {
        this(dialect, true, null);
    }

    private OplogConverter(Dialect dialect, boolean withDdl, @Nullable Path stateFile) {
        this.dialect = dialect;
        this.withDdl = withDdl;
        this.stateFile = stateFile;
    }

    /** A converter for tables that exist already: it writes no CREATE, ALTER or DROP. */
    public OplogConverter withoutDdl() {
        return new OplogConverter(dialect, false, stateFile);
    }

    /** A converter that continues from the state in a file, if that exists, and replaces it after each success. */
    public OplogConverter withState(Path file) {
        return new OplogConverter(dialect, withDdl, file);
    }

    /**
     * Writes the script to a stream. After a failure the stream has whole statements for some of the earlier entries.
     *
     * @param name what messages call the input
     * @return warnings, such as a transaction that the oplog leaves unfinished
     */
    public List<String> convert(InputStream oplog, String name, OutputStream sql) {
        return convert(oplog, name, sql, "the SQL", () -> {});
    }

    /** The same to a file, which is created or replaced only if the whole conversion succeeds. */
    public List<String> convert(InputStream oplog, String name, Path sql) {
        try (PendingFile file = new PendingFile(sql)) {
            return convert(oplog, name, file.stream(), sql.toString(), file::complete);
        }
    }

    private List<String> convert(InputStream oplog, String name, OutputStream sql, String sqlName, Runnable complete) {
        try (Conversion conversion = new Conversion(dialect, withDdl);
                PendingFile nextState = stateFile == null ? null : new PendingFile(stateFile)) {
            if (stateFile != null) {
                conversion.restoreState(stateFile);
            }
            List<String> warnings = run(conversion, oplog, name, sql);
            if (nextState != null) {
                nextState.write(conversion.saveState().getBytes(UTF_8));
            }
            // The script first: a state that is ahead of it would skip these entries on the next try.
            complete.run();
            if (nextState != null) {
                nextState.complete();
            }
            return warnings;
        } catch (UncheckedIOException e) {
            throw FileFailures.of("cannot write " + sqlName, Objects.requireNonNull(e.getCause()));
        }
    }

    private static List<String> run(Conversion conversion, InputStream oplog, String name, OutputStream sql) {
        try {
            return conversion.run(oplog, sql).stream()
                    .map(warning -> name + ": " + warning)
                    .toList();
        } catch (IOException e) {
            throw FileFailures.of("cannot read " + name, e);
        } catch (Failure failure) {
            throw failure.about(name);
        }
    }
}
