package dev.relay.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.regex.Pattern;

/** What the addresses of all servers have in common, as people type them. */
public final class UrlText {
    /** A pattern for one host, with its port. */
    public static final String HOST = "(?:\\[[0-9A-Fa-f:.]+]|[\\w.-]+)(?::\\d{1,5})?";

    /**
     * A pattern with a group for the user and one for the password. It ends at the first @ that a whole address follows,
     * so a password may hold {@code @ : / #} unescaped.
     */
    public static final String LOGIN = "(?:([^:/?]*?)(?::(.*?))?@)??";

    private static final Pattern STRAY_PERCENT = Pattern.compile("%(?![0-9A-Fa-f]{2})");

    private UrlText() {}

    /** A password as it stands in an address. One with a bare @ or / cannot have been escaped, so its % is a %. */
    public static String password(String text) {
        return text.contains("@") || text.contains("/") ? text : decode(text);
    }

    /** Text with a % that starts no escape of UTF-8 cannot have been escaped, and stands as typed. */
    static String decode(String text) {
        String decoded = STRAY_PERCENT.matcher(text).find() ? text : URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
        return decoded.contains("\uFFFD") ? text : decoded;
    }

    public static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }
}
