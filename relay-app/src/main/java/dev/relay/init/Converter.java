package dev.relay.init;

import java.util.Map;
import java.util.Optional;

/** How Connect writes a connector's keys or values. The setting is {@code key.converter} or {@code value.converter}. */
record Converter(String setting, Kind kind, String registry) {
    enum Kind {
        RAW("json"),
        JSON("json"),
        CONNECT_JSON("connect-json"),
        AVRO("avro"),
        OTHER("json");

        /** The nearest of Relay's encodings. */
        final String encoding;

        Kind(String encoding) {
            this.encoding = encoding;
        }
    }

    /** A connector that names no converter gets the worker's, with the worker's settings for it. */
    static Converter take(String setting, ConnectorSettings settings, Map<String, String> worker) {
        if (!settings.names(setting).contains(setting)) {
            settings.names(setting + ".")
                    .forEach(name -> settings.lose(name, "Connect ignores it, since the connector has no " + setting));
            worker.forEach((name, value) -> {
                if (name.startsWith(setting)) {
                    settings.offer(name, value);
                }
            });
        }
        Optional<String> type = settings.take(setting);
        if (type.isEmpty()) {
            settings.note(setting + " is left to the worker, so the file assumes JsonConverter with schemas. If the"
                    + " worker has another, add --debezium-worker FILE.");
        }
        String name = type.orElse("JsonConverter");
        if (name.matches("(org\\.apache\\.kafka\\.connect\\.json\\.)?Json(Converter)?")) {
            boolean schemas = settings.takeFlag(setting + ".schemas.enable", true);
            return new Converter(setting, schemas ? Kind.CONNECT_JSON : Kind.JSON, "");
        }
        // Only JsonConverter reads this, but people set it for all.
        settings.take(setting + ".schemas.enable");
        if (name.endsWith("AvroConverter")) {
            return new Converter(setting, Kind.AVRO, registry(setting, name, settings));
        }
        boolean raw = name.matches("(.*\\.)?(String|ByteArray|BinaryData|ByteBuffer)(Converter)?");
        return new Converter(setting, raw ? Kind.RAW : Kind.OTHER, "");
    }

    private static String registry(String setting, String type, ConnectorSettings settings) {
        String own = setting + ".schema.registry.url";
        Optional<String> given = settings.take(own).map(list -> list.split(",", 2)[0].strip());
        if (given.isEmpty() || type.contains("apicurio")) {
            settings.lose(
                    setting,
                    "Relay writes Confluent's framing, and needs the address of a registry with"
                            + " Confluent's API in SCHEMA_REGISTRY_URL. Apicurio has that under /apis/ccompat");
            return settings.variable("SCHEMA_REGISTRY_URL", "https://registry");
        }
        settings.take(setting + ".basic.auth.credentials.source");
        String url = given.get().replaceFirst("://.*@", "://");
        Optional<String> login = settings.take(setting + ".basic.auth.user.info")
                .or(() -> settings.take(setting + ".schema.registry.basic.auth.user.info"))
                .or(() ->
                        given.filter(text -> !text.equals(url)).map(text -> text.replaceFirst(".*?://(.*)@.*", "$1")));
        if (login.isEmpty()) {
            return settings.template("schema.registry.url", url, "https://registry");
        }
        if (!login.get().matches("[\\w.-]+:.*") || ConnectorSettings.hasReference(url)) {
            settings.note("Put the registry's address in SCHEMA_REGISTRY_URL, as https://user:password@host.");
            return settings.variable("SCHEMA_REGISTRY_URL", "https://registry");
        }
        String[] parts = login.get().split(":", 2);
        return YamlText.literal(url)
                .replace("://", "://" + parts[0] + ":" + settings.secret(parts[1], "REGISTRY_PASSWORD") + "@");
    }

    /** The sink's {@code encoding} and {@code schema_registry}. */
    String yaml() {
        return "encoding: " + kind.encoding + "\n"
                + (kind == Kind.AVRO ? "schema_registry: " + YamlText.template(registry) + "\n" : "");
    }
}
