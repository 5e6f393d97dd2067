package dev.relay.init;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.relay.failure.Failure;
import dev.relay.postgres.PostgresUrl;
import java.net.URLEncoder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** How a connector reaches the primary and Kafka. Every secret becomes a variable. */
record ConnectorClients(ConnectorSettings settings, Map<String, String> worker) {
    private static final String OVERRIDE = "producer.override.";
    private static final List<String> URL_PARAMETERS =
            List.of("sslmode", "sslrootcert", "sslcert", "sslkey", "sslpassword");
    private static final List<String> URL_PARTS = Stream.concat(
                    Stream.of("hostname", "port", "dbname", "user", "password"), URL_PARAMETERS.stream())
            .toList();
    private static final Pattern SECRET = Pattern.compile("(?i).*(password|secret|jaas|token$|\\.key$|user\\.info).*");
    private static final Pattern RELAYS_OWN = Pattern.compile(
            "acks|enable\\.idempotence|retries|max\\.in\\.flight.*|transactional\\.id|partitioner\\.ignore\\.keys|.*\\.serializer");

    String url() {
        String host = required("hostname", "primary");
        String database = required("dbname", "database");
        String login = part("user", "user").orElse("")
                + part("password", "").map(":"::concat).orElse("");
        String query = URL_PARAMETERS.stream()
                .flatMap(name -> part(name, "require").map(value -> name + "=" + value).stream())
                .collect(joining("&"));
        String port = part("port", "5432").orElse("5432");
        if (!port.matches("[0-9]+|\\$\\{.*")) {
            throw Failure.usage("database.port must be a whole number, such as 5432. Correct it.");
        }
        String hosts = Stream.of(host.split(",", -1))
                .map(each -> each.matches(".*:\\d+") ? each : each + ":" + port)
                .collect(joining(","));
        return "postgresql://" + (login.isEmpty() ? "" : login + "@") + hosts + "/" + database
                + (query.isEmpty() ? "" : "?" + query);
    }

    /** The connector's own address and password, to connect with now. */
    static PostgresUrl login(Map<String, String> connector) {
        Map<String, String> parts = new HashMap<>();
        URL_PARTS.forEach(name -> parts.compute(name, (key, none) -> connector.get("database." + name)));
        if (parts.values().stream().anyMatch(ConnectorSettings::hasReference)) {
            throw Failure.usage("the connector's login comes from a config provider.");
        }
        String host = parts.remove("hostname") + ":" + requireNonNullElse(parts.remove("port"), "5432");
        return new PostgresUrl(host, String.valueOf(parts.remove("dbname")), parts);
    }

    private String required(String name, String sample) {
        return part(name, sample)
                .orElseThrow(() -> Failure.usage(
                        "the connector has no database." + name + ". Add it, or name the primary with --source URL."));
    }

    private Optional<String> part(String name, String sample) {
        return settings.take("database." + name).map(value -> {
            if (name.endsWith("password")) {
                return settings.secret(value, ConnectorSettings.variableFor("primary." + name));
            }
            if (ConnectorSettings.hasReference(value) || name.equals("hostname")) {
                return settings.template("database." + name, value, sample);
            }
            String encoded = URLEncoder.encode(value, UTF_8).replace("+", "%20");
            return name.startsWith("ssl") ? encoded.replace("%2F", "/") : encoded;
        });
    }

    /** For when the user has given another address. */
    void forgetUrl() {
        URL_PARTS.forEach(name -> settings.take("database." + name));
    }

    Optional<String> brokers() {
        return settings.take(OVERRIDE + "bootstrap.servers")
                .or(() -> Optional.ofNullable(worker.get("producer.bootstrap.servers")))
                .or(() -> Optional.ofNullable(worker.get("bootstrap.servers")))
                .map(brokers -> settings.template("kafka.brokers", brokers, "kafka:9092"));
    }

    /** The sink's {@code exactly_once} and {@code properties}. */
    String producer() {
        worker.forEach((name, value) -> {
            if (name.startsWith("producer.") && !name.equals("producer.bootstrap.servers")) {
                settings.offer(name.replaceFirst("producer\\.", OVERRIDE), value);
            }
        });
        StringBuilder properties = new StringBuilder();
        for (String setting : settings.names(OVERRIDE)) {
            String name = setting.substring(OVERRIDE.length());
            String value = settings.take(setting).orElseThrow();
            if (RELAYS_OWN.matcher(name).matches()) {
                settings.lose(setting, "Relay sets it, since its guarantees rest on it");
            } else {
                String text = SECRET.matcher(name).matches()
                        ? settings.secret(value, ConnectorSettings.variableFor("kafka." + name))
                        : settings.template("kafka." + name, value, "1");
                properties.append("  " + YamlText.key(name) + ": " + YamlText.template(text) + "\n");
            }
        }
        boolean once = settings.take("exactly.once.support")
                        .filter("required"::equalsIgnoreCase)
                        .isPresent()
                || "enabled".equalsIgnoreCase(worker.get("exactly.once.source.support"));
        return (once ? "exactly_once: true\n" : "")
                + (properties.isEmpty()
                        ? "# properties: TLS and SASL go here; see docs/security.md\n"
                        : "properties:\n" + properties);
    }
}
