package dev.relay.sink.sql;

import dev.relay.postgres.PostgresUrl;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * A {@code mysql://} or {@code mariadb://} address. A database in it is not used, since each of MongoDB's becomes one.
 * {@link #toString} gives the host only.
 *
 * @param parameters by the names that MariaDB's driver has for them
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
    private static final List<String> SSL_MODES = List.of("disable", "trust", "verify-ca", "verify-full");

    /** Throws IllegalArgumentException, whose message never quotes the address. */
    static MySqlUrl parse(String text) {
        PostgresUrl parts;
        try {
            // After the scheme, both servers' addresses are written alike.
            parts = PostgresUrl.parse(SCHEME.matcher(text.strip()).replaceFirst("jdbc:postgresql://"));
        } catch (IllegalArgumentException malformed) {
            throw new IllegalArgumentException(SHAPE);
        }
        if (parts.hosts().contains(",")) {
            throw new IllegalArgumentException(SHAPE + ", with one host");
        }
        Map<String, String> parameters = new TreeMap<>();
        parts.parameters().forEach((name, value) -> parameters.put(known(name), value));
        if (!SSL_MODES.contains(parameters.getOrDefault("sslMode", "disable"))) {
            throw new IllegalArgumentException("has an sslMode that is not " + String.join(" or ", SSL_MODES));
        }
        return new MySqlUrl(parts.hosts(), parameters);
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
