package dev.relay.postgres;

import static dev.relay.postgres.UrlText.HOST;
import static dev.relay.postgres.UrlText.LOGIN;
import static dev.relay.postgres.UrlText.decode;
import static dev.relay.postgres.UrlText.encode;
import static dev.relay.postgres.UrlText.password;
import static java.util.stream.Collectors.joining;

import java.net.URI;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.ssl.DefaultJavaSSLFactory;

/** A libpq URI or a {@code jdbc:postgresql:} address. {@link #toString} gives host and database only. */
public record PostgresUrl(String hosts, String database, Map<String, String> parameters) {
    public static final List<String> SECRETS = List.of("password", "sslpassword");

    private static final String SHAPE = "write it as postgresql://user:password@host:5432/database";
    private static final Pattern URI = Pattern.compile(
            "(jdbc:)?postgres(?:ql)?://" + LOGIN + "(" + HOST + "(?:," + HOST
                    + "){0,15})(?:/([^?@]*))?(?:\\?(\\w+=.*))?",
            Pattern.DOTALL);
    private static final Pattern PORT = Pattern.compile(":(\\d+)(?:,|$)");

    private static final Map<String, String> JDBC_NAMES = Map.of(
            "connect_timeout", "connectTimeout",
            "application_name", "ApplicationName",
            "channel_binding", "channelBinding",
            "gssencmode", "gssEncMode",
            "sslnegotiation", "sslNegotiation");
    private static final Set<String> COMMON_NAMES =
            Set.of("user", "password", "options", "sslmode", "sslrootcert", "sslcert", "sslkey", "sslpassword");
    private static final Set<String> LIBPQ_ONLY_NAMES = Set.of("passfile", "target_session_attrs", "tcp_user_timeout");

    /** With several hosts, how long one that does not answer may keep a client from the next. */
    private static final int SILENT_HOST_SECONDS = 3;

    private static final Map<String, List<String>> CHOICES = Map.of(
            "sslmode", List.of("disable", "allow", "prefer", "require", "verify-ca", "verify-full"),
            "channel_binding", List.of("disable", "prefer", "require"),
            "gssencmode", List.of("disable", "allow", "prefer", "require"),
            "sslnegotiation", List.of("postgres", "direct"));

    /** Throws IllegalArgumentException, whose message never quotes the address. */
    public static PostgresUrl parse(String text) {
        Matcher uri = URI.matcher(text.strip());
        if (!uri.matches()) {
            throw new IllegalArgumentException("is not a PostgreSQL address: " + SHAPE);
        }
        if (PORT.matcher(uri.group(4))
                .results()
                .map(port -> Integer.parseInt(port.group(1)))
                .anyMatch(port -> port < 1 || port > 65_535)) {
            throw new IllegalArgumentException("has a port that is not from 1 to 65535: " + SHAPE);
        }
        Map<String, String> parameters = new TreeMap<>();
        if (uri.group(2) != null && !uri.group(2).isEmpty()) {
            parameters.put("user", decode(uri.group(2)));
        }
        if (uri.group(3) != null) {
            parameters.put("password", password(uri.group(3)));
        }
        if (uri.group(6) != null) {
            readQuery(uri.group(6), uri.group(1) != null, parameters);
        }
        String database = uri.group(5) == null ? "" : decode(uri.group(5));
        if (database.isEmpty()) {
            database = parameters.getOrDefault("user", "");
        }
        if (database.isEmpty()) {
            throw new IllegalArgumentException("names no database: " + SHAPE);
        }
        return new PostgresUrl(uri.group(4), database, parameters);
    }

    private static void readQuery(String query, boolean jdbc, Map<String, String> parameters) {
        for (String pair : query.split("&", -1)) {
            String[] parts = pair.split("=", 2);
            String name = libpqName(parts[0]);
            if (parts.length < 2 || !(jdbc || knownToLibpq(name))) {
                throw new IllegalArgumentException("has a parameter that Relay does not know. It takes "
                        + Stream.of(COMMON_NAMES, JDBC_NAMES.keySet(), LIBPQ_ONLY_NAMES)
                                .flatMap(Set::stream)
                                .sorted()
                                .collect(joining(", "))
                        + ", each as name=value; write & in a value as %26");
            }
            parameters.put(name, decode(jdbc ? parts[1].replace('+', ' ') : parts[1]));
        }
        // To pgjdbc, ssl=true alone means full verification; libpq must be told so.
        if (Boolean.parseBoolean(parameters.get("ssl"))) {
            parameters.putIfAbsent("sslmode", "verify-full");
        }
        checkValues(parameters);
        // Given a root certificate, libpq checks the server against it. pgjdbc would ignore it unless told to verify.
        String root = parameters.get("sslrootcert");
        if (root != null && parameters.getOrDefault("sslmode", "require").equals("require")) {
            parameters.put("sslmode", root.equals("system") ? "verify-full" : "verify-ca");
        }
    }

    /** The drivers would report these mistakes as an outage. */
    private static void checkValues(Map<String, String> parameters) {
        CHOICES.forEach((name, choices) -> {
            String value = parameters.computeIfPresent(name, (unused, typed) -> typed.toLowerCase(Locale.ROOT));
            if (value != null && !choices.contains(value)) {
                throw new IllegalArgumentException(
                        "needs one of these for " + name + ": " + String.join(", ", choices));
            }
        });
        if (!parameters.getOrDefault("connect_timeout", "0").matches("\\d{1,5}")) {
            throw new IllegalArgumentException("needs a whole number of seconds for connect_timeout");
        }
    }

    private static String libpqName(String name) {
        return JDBC_NAMES.entrySet().stream()
                .filter(entry -> entry.getValue().equals(name))
                .map(Map.Entry::getKey)
                .findAny()
                .orElse(name);
    }

    private static boolean knownToLibpq(String name) {
        return COMMON_NAMES.contains(name) || JDBC_NAMES.containsKey(name) || LIBPQ_ONLY_NAMES.contains(name);
    }

    /** Equal for addresses that name the same hosts and ports, whatever their databases and roles. */
    public String server() {
        return Stream.of(hosts.toLowerCase(Locale.ROOT).split(",", -1))
                .map(host -> PORT.matcher(host).find() ? host : host + ":5432")
                .map(host -> host.replaceFirst("^(localhost|\\[::1]):", "127.0.0.1:"))
                .sorted()
                .collect(joining(","));
    }

    String jdbcUrl() {
        return "jdbc:postgresql://" + hosts + "/" + encode(database);
    }

    Properties jdbcProperties() {
        Properties properties = new Properties();
        parameters.forEach((name, value) -> properties.put(JDBC_NAMES.getOrDefault(name, name), value));
        if (hosts.contains(",")) {
            properties.putIfAbsent("targetServerType", "primary");
            properties.putIfAbsent("connectTimeout", String.valueOf(SILENT_HOST_SECONDS));
        }
        if (properties.remove("sslrootcert", "system")) {
            properties.putIfAbsent("sslfactory", DefaultJavaSSLFactory.class.getName());
        }
        return properties;
    }

    /** The address for libpq, password included. */
    public String conninfo() {
        Map<String, String> all = new TreeMap<>(parameters);
        // libpq would settle for the first host that answers, even a former primary that is now a standby.
        all.putIfAbsent("target_session_attrs", "primary");
        if (hosts.contains(",")) {
            // A subscription connects asynchronously, which makes libpq ignore connect_timeout.
            all.putIfAbsent("tcp_user_timeout", String.valueOf(1000 * SILENT_HOST_SECONDS));
        }
        return "postgresql://" + hosts + "/" + encode(database)
                + all.entrySet().stream()
                        .filter(parameter -> knownToLibpq(parameter.getKey()))
                        .map(parameter -> parameter.getKey() + "=" + encode(parameter.getValue()))
                        .collect(joining("&", "?", ""));
    }

    /** The address as a configuration file has it, with a {@link #variable} in place of each secret. */
    public String template(String prefix) {
        Map<String, String> shown = new TreeMap<>();
        parameters.forEach((name, value) -> shown.put(
                name,
                SECRETS.contains(name)
                        ? "${" + variable(prefix, name) + "}"
                        : encode(value).replace("%2F", "/")));
        String user = shown.containsKey("user") ? shown.remove("user").replace("/", "%2F") : "";
        String login = user + (shown.containsKey("password") ? ":" + shown.remove("password") : "");
        String query = shown.entrySet().stream()
                .map(parameter -> parameter.getKey() + "=" + parameter.getValue())
                .collect(joining("&"));
        return (shown.keySet().stream().allMatch(PostgresUrl::knownToLibpq) ? "" : "jdbc:") + "postgresql://"
                + (login.isEmpty() ? "" : login + "@") + hosts + "/" + encode(database)
                + (query.isEmpty() ? "" : "?" + query);
    }

    public static String variable(String prefix, String secret) {
        return prefix + secret.toUpperCase(Locale.ROOT);
    }

    /** The same address with a parameter set, or removed if the value is null. */
    public PostgresUrl with(String name, @Nullable String value) {
        Map<String, String> changed = new TreeMap<>(parameters);
        changed.compute(name, (unused, old) -> value);
        return new PostgresUrl(hosts, database, changed);
    }

    @Override
    public String toString() {
        return hosts + "/" + database;
    }
}
