package dev.relay.oplog;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.documents.Dialect;
import java.io.BufferedOutputStream;
import java.io.OutputStream;
import org.apache.commons.io.function.Uncheck;
import org.jspecify.annotations.Nullable;

/** Writes statements in UTF-8, each ending a line. */
final class SqlOutput {
    private static final byte[] END = {';', '\n'};

    private final OutputStream out;
    private final Dialect dialect;
    private final Warnings warnings;

    /** Written before the first statement that is not ASCII, so that most scripts hold only the oplog's statements. */
    private @Nullable String useUtf8;

    SqlOutput(OutputStream out, Dialect dialect, Warnings warnings) {
        this.out = new BufferedOutputStream(out, 1 << 16);
        this.dialect = dialect;
        this.warnings = warnings;
        this.useUtf8 = dialect.useUtf8();
    }

    void write(byte[] statement) {
        if (useUtf8 != null && !isAscii(statement)) {
            byte[] setting = useUtf8.getBytes(UTF_8);
            useUtf8 = null;
            write(setting);
        }
        if (statement.length > dialect.maxStatementBytes()) {
            warnings.once("a statement is over " + (dialect.maxStatementBytes() >> 20)
                    + " MiB: raise max_allowed_packet, in both the server and the client, before running the script");
        }
        Uncheck.accept(out::write, statement);
        Uncheck.accept(out::write, END);
    }

    void flush() {
        Uncheck.run(out::flush);
    }

    private static boolean isAscii(byte[] text) {
        int bits = 0;
        for (byte b : text) {
            bits |= b;
        }
        return bits >= 0;
    }
}
