package dev.relay.config;

import static dev.relay.postgres.UrlText.HOST;
import static dev.relay.postgres.UrlText.LOGIN;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.postgres.UrlText;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Base64;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * An http or https address. Its login, path and query may all be secrets, so {@link #toString} gives the server only.
 *
 * @param server the scheme, host and port
 * @param path escaped, and empty or starting with a slash
 * @param query escaped, and empty or starting with a question mark
 * @param authorization the header that stands for the address's login
 */
public record HttpUrl(
        String server, String path, String query, @Nullable String authorization) {
    private static final String SHAPE = "is not an HTTP address: write it as https://user:password@host:port/path";
    private static final Pattern URL =
            Pattern.compile("((?i:https?)://)" + LOGIN + "(" + HOST + ")(/[^?#\\r\\n]*)?(\\?[^#\\r\\n]*)?");

    /** What a browser would escape, such as a space, a brace, or a % that starts no escape. */
    private static final Pattern UNESCAPED = Pattern.compile("[^\\w.~!$&'()*+,;=:@/?%-]+|%(?!\\p{XDigit}{2})");

    /** Throws IllegalArgumentException, whose message never quotes the address. */
    public static HttpUrl parse(String text) {
        Matcher url = URL.matcher(text.strip());
        if (!url.matches()) {
            throw new IllegalArgumentException(SHAPE);
        }
        String server = (url.group(1) + url.group(4)).toLowerCase(Locale.ROOT);
        requireValid(server);
        String path = escaped(url.group(5));
        String query = escaped(url.group(6));
        if (url.group(2) == null) {
            return new HttpUrl(server, path, query, null);
        }
        if ((path + query).contains("@")) {
            throw new IllegalArgumentException(
                    "has several @, so it is not clear where the login ends. Write %40 for all but the one before the host");
        }
        String login =
                UrlText.password(url.group(2)) + ":" + UrlText.password(Objects.requireNonNullElse(url.group(3), ""));
        return new HttpUrl(server, path, query, "Basic " + Base64.getEncoder().encodeToString(login.getBytes(UTF_8)));
    }

    private static void requireValid(String server) {
        try {
            if (new URI(server).parseServerAuthority().getPort() > 65_535) {
                throw new IllegalArgumentException("has a port above 65535");
            }
        } catch (URISyntaxException invalid) {
            throw new IllegalArgumentException(
                    "has a host name that Java's HTTP client refuses. Use one of letters, digits, dots and hyphens, or an IP address");
        }
    }

    private static String escaped(@Nullable String typed) {
        return typed == null ? "" : UNESCAPED.matcher(typed).replaceAll(part -> UrlText.encode(part.group()));
    }

    /**
     * The address of something on this server, without the login.
     *
     * @param below empty for the address itself, or an escaped path below it, such as {@code /_bulk?refresh=true}
     */
    public URI resolve(String below) {
        if (below.isEmpty()) {
            return URI.create(server + path + query);
        }
        return URI.create(server
                + path.replaceFirst("/$", "")
                + below
                + (below.contains("?") ? query.replaceFirst("^\\?", "&") : query));
    }

    @Override
    public String toString() {
        return server;
    }
}
