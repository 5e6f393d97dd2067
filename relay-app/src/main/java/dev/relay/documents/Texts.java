package dev.relay.documents;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import org.bson.BsonValue;

/** Tests on text that decide which column can store it. */
final class Texts {
    private Texts() {}

    static String of(BsonValue stringOrSymbol) {
        return stringOrSymbol.isString()
                ? stringOrSymbol.asString().getValue()
                : stringOrSymbol.asSymbol().getSymbol();
    }

    /** SQL text has no room for NUL, and UTF-8 has none for half a surrogate pair. */
    static boolean isStorable(String text) {
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c == 0 || Character.isSurrogate(c)) {
                return text.codePoints().noneMatch(point -> point == 0 || (point >= 0xD800 && point <= 0xDFFF));
            }
        }
        return true;
    }

    static boolean isLongerThan(String text, int characters) {
        return text.length() > characters && text.codePointCount(0, text.length()) > characters;
    }

    /** Whether a character may stand in a lower-case name without quotes. */
    static boolean isPlain(int c) {
        return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_';
    }

    static String sha256(String text) {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every Java runtime has SHA-256", e);
        }
    }
}
