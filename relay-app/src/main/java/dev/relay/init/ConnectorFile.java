package dev.relay.init;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.relay.config.YamlFile;
import dev.relay.failure.Failure;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Reads the settings of a Kafka Connect connector or worker, from JSON or properties. No message quotes a value. */
public final class ConnectorFile {
    static final String CLASS = "connector.class";

    /** Examples in manuals have comments, and lists that were cut short have a comma left over. */
    private static final JsonMapper JSON = JsonMapper.builder()
            .enable(JsonReadFeature.ALLOW_JAVA_COMMENTS, JsonReadFeature.ALLOW_YAML_COMMENTS)
            .enable(JsonReadFeature.ALLOW_TRAILING_COMMA)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build();

    private static final Pattern JSON_START = Pattern.compile("(?:\\s++|(?:#|//).*+|/\\*(?s:.*?)\\*/)*+[{\\[]");

    private ConnectorFile() {}

    /** A setting that is null or empty counts as not set. */
    public static Map<String, String> read(Path file) {
        if (!Files.exists(file)) {
            throw Failure.usage(
                    file + " does not exist. Name a file of Kafka Connect's settings, as JSON or properties.");
        }
        // A copy from a wiki may still have the fence of its code block.
        String text = YamlFile.text(file).replaceAll("(?m)^```.*", "");
        Map<String, String> found = JSON_START.matcher(text).lookingAt() ? json(file, text) : properties(file, text);
        Map<String, String> settings = new TreeMap<>();
        found.forEach((name, value) -> {
            if (!strip(value).isEmpty()) {
                settings.put(strip(name), strip(value));
            }
        });
        if (settings.isEmpty()) {
            throw Failure.usage(file + " holds no settings. Save them again.");
        }
        return settings;
    }

    /** Text that was copied from a web page may have no-break spaces around it. */
    private static String strip(String text) {
        return text.replace('\u00A0', ' ').strip();
    }

    /** Connect's API takes the settings alone or under {@code config}, and its answers nest them deeper. */
    private static Map<String, String> json(Path file, String text) {
        JsonNode root;
        try {
            root = JSON.readTree(text);
        } catch (JsonProcessingException invalid) {
            String line = invalid.getLocation() == null
                    ? ""
                    : ", line " + invalid.getLocation().getLineNr();
            throw Failure.usage(file + line + ": not valid JSON. Check its quotes, commas and brackets, and that a"
                    + " backslash is written as two." + YamlFile.invisibleSpace(text));
        }
        List<JsonNode> connectors = root.findParents(CLASS);
        if (connectors.size() > 1) {
            throw Failure.usage(file + " holds " + connectors.size() + " connectors. Save each in a file of its own.");
        }
        Map<String, String> settings = new TreeMap<>();
        if (root.path("name").isTextual()) {
            settings.put("name", root.path("name").asText());
        }
        (connectors.isEmpty() ? root : connectors.get(0))
                .forEachEntry((name, value) -> settings.put(name, text(value)));
        return settings;
    }

    private static String text(JsonNode value) {
        if (value.isArray()) {
            return value.valueStream().map(ConnectorFile::text).collect(joining(","));
        }
        return value.isObject() ? value.toString() : value.asText("");
    }

    private static Map<String, String> properties(Path file, String text) {
        Properties properties = new Properties();
        try {
            properties.load(new StringReader(text));
        } catch (IOException | IllegalArgumentException invalid) {
            throw Failure.usage(file + " has \\u without four hex digits after it. Write a backslash as two.");
        }
        Map<String, String> settings = new TreeMap<>();
        properties.forEach((name, value) ->
                settings.put(name.toString(), value.toString().replaceFirst("^\"([^\"]*)\"\\s*$", "$1")));
        return settings;
    }
}
