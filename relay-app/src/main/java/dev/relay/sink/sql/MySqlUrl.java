package dev.relay.sink.sql;

import static java.util.Objects.requireNonNullElse;

import dev.relay.postgres.PostgresUrl;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A {@code mysql://} or {@code mariadb://} address. A database in it is not used, since each of the source's schemas or databases becomes one.
 * {@link #toString} gives the host only.
 *
 * @param parameters by the names that MariaDB's driver has for them. Without {@code sslMode}, TLS is used if the server offers it.
 */
public record MySqlUrl(String host, Map<String, String> parameters) {
    static final Pattern SCHEME = Pattern.compile("^(jdbc:)?(mysql|mariadb)://");

    private static final String SHAPE = "is not a MySQL address: write it as mysql://user:password@host:3306";
    private static final List<String> PARAMETERS = List.of(
            "user",
            "password",
            "sslMode",
            "serverSslCert",
            "keyStore",
            "keyStorePassword",
            "serverRsaPublicKeyFile",
            "allowPublicKeyRetrieval");
    private static final String SSL_MODES =
            "needs one of these for sslmode: disable, prefer, require, verify-ca, verify-full";

    /** Throws IllegalArgumentException, whose message never quotes the address. */
    static MySqlUrl parse(String text) {
        PostgresUrl parts;
        try {
            // After the scheme, both servers' addresses are written alike.
            parts = PostgresUrl.parse(SCHEME.matcher(text.strip()).replaceFirst("jdbc:postgresql://"));
        } catch (IllegalArgumentException malformed) {
            throw new IllegalArgumentException(
                    String.valueOf(malformed.getMessage()).contains("sslmode") ? SSL_MODES : SHAPE);
        }
        if (parts.hosts().contains(",")) {
            throw new IllegalArgumentException(SHAPE + ", with one host");
        }
        Map<String, String> parameters = new TreeMap<>();
        // Sorted, so that a typed sslMode comes before the sslmode that an sslrootcert implies.
        new TreeMap<>(parts.parameters())
                .forEach((name, value) ->
                        parameters.putIfAbsent(known(name.equals("sslrootcert") ? "serverSslCert" : name), value));
        parameters.compute("sslMode", (name, typed) -> sslMode(typed, parameters.get("serverSslCert")));
        parameters.remove("serverSslCert", "system");
        return new MySqlUrl(parts.hosts(), parameters);
    }

    /** As for PostgreSQL, naming an issuer has the server checked against it. */
    private static @Nullable String sslMode(@Nullable String typed, @Nullable String issuer) {
        String mode =
                requireNonNullElse(typed, issuer == null ? "prefer" : "require").toLowerCase(Locale.ROOT);
        return switch (mode) {
            case "prefer" -> null;
            case "require", "trust" -> issuer == null ? "trust" : issuer.equals("system") ? "verify-full" : "verify-ca";
            case "disable", "verify-ca", "verify-full" -> mode;
            default -> throw new IllegalArgumentException(SSL_MODES);
        };
    }

    private static String known(String name) {
        return PARAMETERS.stream()
                .filter(name::equalsIgnoreCase)
                .findAny()
                .orElseThrow(() -> new IllegalArgumentException(
                        "has a parameter that Relay does not know. It takes " + String.join(", ", PARAMETERS)));
    }

    @Override
    public String toString() {
        return host;
    }
}
