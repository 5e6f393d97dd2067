package dev.relay.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import org.bson.RawBsonDocument;

/** BSON that MongoDB stores and no library writes. */
public final class OddBson {
    private OddBson() {}

    /** A document with some of its bytes changed, each given as a character. */
    public static RawBsonDocument patched(String json, String from, String to) {
        String bytes = ISO_8859_1
                .decode(RawBsonDocument.parse(json).getByteBuffer().asNIO())
                .toString();
        return new RawBsonDocument(bytes.replace(from, to).getBytes(ISO_8859_1));
    }
}
