package dev.relay.oplog;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.failure.Failure;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PushbackInputStream;
import java.io.Reader;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.zip.GZIPInputStream;
import org.apache.commons.io.input.ReaderInputStream;
import org.jspecify.annotations.Nullable;

/** The entries of an oplog in one of its saved forms. */
interface EntryReader {
    /** Returns null at the end. A failure says where in the input it is. */
    @Nullable
    Entry next() throws IOException;

    /** Tells the form from the first bytes, since a pipe has no name to go by. */
    static EntryReader open(InputStream input) throws IOException {
        PushbackInputStream in = new PushbackInputStream(input, 16);
        byte[] head = in.readNBytes(16);
        in.unread(head);
        String hex = HexFormat.of().formatHex(head);
        if (hex.startsWith("1f8b08")) {
            return open(new GZIPInputStream(new NeverExhausted(in), 1 << 16));
        }
        if (hex.startsWith("6de29981")) {
            throw Failure.needsPerson(
                    "this is a mongodump archive. Dump to a directory, without --archive, and convert its oplog.bson");
        }
        // A BSON length can look like these marks, but then the sixth byte is a field's name and never zero.
        if (hex.matches("fffe..00..00.*|feff00..00.*|fffe|feff")) {
            // Windows PowerShell's > writes UTF-16.
            Reader text = new InputStreamReader(in, UTF_16.newDecoder());
            return new JsonEntries(ReaderInputStream.builder()
                    .setReader(text)
                    .setCharset(UTF_8)
                    .get());
        }
        boolean binary = new String(head, StandardCharsets.ISO_8859_1).indexOf(0) >= 0;
        return binary ? new BsonEntries(in) : new JsonEntries(in);
    }

    /** GZIPInputStream looks for a further member only if bytes are available, which on a pipe is a matter of luck. */
    final class NeverExhausted extends PushbackInputStream {
        NeverExhausted(InputStream in) {
            super(in);
        }

        @Override
        public int available() {
            return 1;
        }
    }
}
