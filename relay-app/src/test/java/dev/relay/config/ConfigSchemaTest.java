package dev.relay.config;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.util.DefaultPrettyPrinter;
import com.fasterxml.jackson.core.util.Separators;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.cli.Sinks;
import java.io.IOException;
import java.lang.invoke.MethodType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Generates schema/config.schema.json from the {@link ConfigKey}s, with the descriptions in docs/configuration.md.
 * schema-rules.json is merged into it, and has what they do not say: the form of each type of value, by its class's name,
 * and the rules that {@link Section#check} enforces.
 */
class ConfigSchemaTest {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Pattern ROW = Pattern.compile("(?m)^\\| `([^|]+)` \\|[^|]+\\| (.*) \\|$");

    private final JsonNode rules =
            JSON.readTree(getClass().getResource("schema-rules.json").openStream());
    private final String manual = Files.readString(Path.of("..", "docs", "configuration.md"));
    private final ObjectNode sections = JSON.createObjectNode();

    ConfigSchemaTest() throws IOException {}

    @Test
    void theCheckedInSchemaIsTheGeneratedOne() throws IOException {
        ObjectNode schema = ((ObjectNode) rules).deepCopy().retain("$schema", "title", "description");
        schema.setAll(section(Config.class));
        schema.set("$defs", sections);
        merge(rules, schema);
        DefaultPrettyPrinter printer = new DefaultPrettyPrinter(
                Separators.createDefaultInstance().withObjectFieldValueSpacing(Separators.Spacing.AFTER));
        String generated = JSON.writer(printer).writeValueAsString(schema) + "\n";
        Files.writeString(Path.of("target", "config.schema.json"), generated);

        assertThat(Files.readString(Path.of("..", "schema", "config.schema.json")))
                .withFailMessage("The schema is out of date. Run: cp relay-app/target/config.schema.json schema/")
                .isEqualTo(generated);
    }

    private ObjectNode section(Class<?> record) {
        ObjectNode section = JSON.createObjectNode().put("type", "object").put("additionalProperties", false);
        Map<String, String> meanings = meanings(DeclaredKey.of(record));
        for (DeclaredKey key : DeclaredKey.of(record)) {
            ConfigKey spec = key.spec();
            if (!key.isNullable()
                    && !spec.optional()
                    && spec.orElse().isEmpty()
                    && spec.orElseKey().isEmpty()) {
                section.withArrayProperty("required").add(key.name());
            }
            ObjectNode value = value(key);
            if (spec.notEmpty()) {
                value.put("minItems", 1);
            }
            if (!spec.orElse().isEmpty()) {
                value.putPOJO(
                        "default",
                        key.is(boolean.class) || key.is(int.class) ? SectionReader.defaultOf(key) : spec.orElse());
            }
            value.put("description", meanings.get(key.name()));
            section.withObjectProperty("properties").set(key.name(), value);
        }
        return section;
    }

    /** From the manual's smallest table that has all of these keys, and the right {@code type} if they have one. */
    private Map<String, String> meanings(List<DeclaredKey> keys) {
        List<String> names = keys.stream().map(DeclaredKey::name).toList();
        return Stream.of(manual.split("\n## ", -1))
                .map(ConfigSchemaTest::meaningsIn)
                .filter(meanings -> meanings.keySet().containsAll(names))
                .filter(meanings -> !names.contains("type")
                        || meanings.get("type").contains(keys.get(0).choices().get(0)))
                .min(Comparator.comparingInt(Map::size))
                .orElseThrow(() -> new AssertionError("docs/configuration.md needs a table with all of " + names));
    }

    private static Map<String, String> meaningsIn(String chapter) {
        Map<String, String> meanings = new HashMap<>();
        ROW.matcher(chapter).results().forEach(row -> {
            String withoutLinks = row.group(2).replaceAll("\\[([^]]*)]\\([^)]*\\)", "$1");
            Stream.of(row.group(1).split("`, `", -1)).forEach(name -> meanings.put(name, withoutLinks));
        });
        return meanings;
    }

    private ObjectNode value(DeclaredKey key) {
        ObjectNode value = JSON.createObjectNode();
        if (key.is(Map.class)) {
            return value.put("type", "object").set("additionalProperties", item(key));
        }
        if (!key.is(List.class)) {
            return item(key);
        }
        if (DeclaredKey.isNamed(key.itemType())) {
            return value.putPOJO("type", List.of("object", "null")).set("additionalProperties", item(key));
        }
        return Section.class.isAssignableFrom(key.itemType())
                ? value.put("type", "array").set("items", item(key))
                : reference("names");
    }

    private ObjectNode item(DeclaredKey key) {
        Class<?> type = key.itemType();
        ObjectNode item = JSON.createObjectNode();
        if (key.name().equals("type")) {
            return key.choices().size() == 1
                    ? item.put("const", key.choices().get(0))
                    : item.putPOJO("enum", key.choices());
        }
        if (!key.choices().isEmpty()) {
            return item.putPOJO("anyOf", List.of(Map.of("enum", key.choices()), reference("variable")));
        }
        if (!Section.class.isAssignableFrom(type)) {
            String name = MethodType.methodType(type).wrap().returnType().getSimpleName();
            return reference(rules.path("$defs").has(name) ? name : "String");
        }
        return type.isRecord()
                ? define(type)
                : item.putPOJO(
                        "oneOf",
                        Sinks.configFile().reader.variants().stream()
                                .filter(type::isAssignableFrom)
                                .map(this::define)
                                .toList());
    }

    private ObjectNode define(Class<?> record) {
        // The entry is made first, so that a section may contain itself.
        if (!sections.has(record.getSimpleName())) {
            sections.putObject(record.getSimpleName()).setAll(section(record));
        }
        return reference(record.getSimpleName());
    }

    private static ObjectNode reference(String name) {
        return JSON.createObjectNode().put("$ref", "#/$defs/" + name);
    }

    private static void merge(JsonNode from, ObjectNode into) {
        from.forEachEntry((name, value) -> {
            if (into.get(name) instanceof ObjectNode existing) {
                merge(value, existing);
            } else {
                into.set(name, value);
            }
        });
    }
}
