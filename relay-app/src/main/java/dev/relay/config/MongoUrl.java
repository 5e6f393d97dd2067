package dev.relay.config;

import static dev.relay.postgres.UrlText.HOST;
import static dev.relay.postgres.UrlText.LOGIN;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.mongodb.ConnectionString;
import dev.relay.postgres.UrlText;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A MongoDB connection string. {@link #toString} gives the hosts only.
 *
 * @param text as the driver takes it
 * @param caFile the option {@code tlsCAFile}, which the shell knows and the driver does not
 */
public record MongoUrl(String text, String hosts, @Nullable Path caFile) {
    private static final String SHAPE =
            "is not a MongoDB address: write it as mongodb://user:password@host:27017/?option=value";
    private static final Pattern URI = Pattern.compile(
            "(mongodb(?:\\+srv)?://)" + LOGIN + "(" + HOST + "(?:," + HOST + "){0,50})(/[^?@]*)?(?:\\?(\\w+=.*)?)?",
            Pattern.DOTALL);

    /** The driver ignores any other, so a slip in {@code tls} would send documents in the clear. */
    private static final List<String> OPTIONS = List.of("""
            appName authMechanism authMechanismProperties authSource compressors connectTimeoutMS directConnection
            heartbeatFrequencyMS journal loadBalanced localThresholdMS maxConnecting maxIdleTimeMS maxLifeTimeMS
            maxPoolSize maxStalenessSeconds minPoolSize proxyHost proxyPassword proxyPort proxyUsername
            readConcernLevel readPreference readPreferenceTags replicaSet retryReads retryWrites serverMonitoringMode
            serverSelectionTimeoutMS socketTimeoutMS srvMaxHosts srvServiceName ssl timeoutMS tls
            tlsAllowInvalidHostnames tlsCAFile uuidRepresentation w waitQueueTimeoutMS wTimeoutMS zlibCompressionLevel
            """.split("\\s+"));

    /** Throws IllegalArgumentException, whose message never quotes the address. */
    public static MongoUrl parse(String text) {
        Matcher uri = URI.matcher(text.strip());
        if (!uri.matches()) {
            throw new IllegalArgumentException(SHAPE);
        }
        List<String> options = new ArrayList<>();
        Path caFile = null;
        for (String option : uri.group(6) == null ? new String[0] : uri.group(6).split("&")) {
            String[] parts = option.split("=", 2);
            requireKnown(parts);
            if (parts[0].equalsIgnoreCase("tlsCAFile")) {
                caFile = Path.of(URLDecoder.decode(parts[1].replace("+", "%2B"), UTF_8));
            } else {
                options.add(option);
            }
        }
        String login = uri.group(2) == null
                ? ""
                : escaped(uri.group(2)) + (uri.group(3) == null ? "" : ":" + escaped(uri.group(3))) + "@";
        String address = uri.group(1)
                + login
                + uri.group(4)
                + Objects.requireNonNullElse(uri.group(5), "/")
                + (options.isEmpty() ? "" : "?" + String.join("&", options));
        if (!suitsTheDriver(address)) {
            throw new IllegalArgumentException(SHAPE);
        }
        return new MongoUrl(address, uri.group(4), caFile);
    }

    private static void requireKnown(String[] option) {
        if (option.length < 2 || OPTIONS.stream().noneMatch(option[0]::equalsIgnoreCase)) {
            throw new IllegalArgumentException(
                    "has an option that MongoDB's Java driver would ignore. " + Spelling.hint(option[0], OPTIONS));
        }
        if (option[0].matches("(?i)tls|ssl") && !option[1].matches("(?i)true|false")) {
            throw new IllegalArgumentException("needs true or false for tls");
        }
    }

    private static String escaped(String typed) {
        return UrlText.encode(UrlText.password(typed));
    }

    /** The driver asks DNS when it reads a {@code +srv} address, so that is checked as a plain one. */
    private static boolean suitsTheDriver(String text) {
        try {
            return !new ConnectionString(text.replaceFirst("^mongodb\\+srv(://[^?]*).*", "mongodb$1"))
                    .getHosts()
                    .isEmpty();
        } catch (IllegalArgumentException | UnsupportedOperationException mayQuoteTheAddress) {
            return false;
        }
    }

    @Override
    public String toString() {
        return hosts;
    }
}
