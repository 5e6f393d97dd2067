package dev.relay.config;

import static dev.relay.config.ConfigKey.Recorded.ALWAYS;
import static dev.relay.config.ConfigKey.Recorded.NEVER;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLGenerator;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.commons.io.function.Uncheck;
import org.jspecify.annotations.Nullable;

/**
 * What every process that works on a pipeline must agree on, as YAML. Setup stores it in staging. It holds no database
 * address and no producer property, since those carry passwords, and no default, so that new settings leave it as it is.
 */
public record Definition(String yaml) {
    private static final YAMLMapper YAML = YAMLMapper.builder()
            .disable(YAMLGenerator.Feature.WRITE_DOC_START_MARKER)
            .disable(YAMLGenerator.Feature.SPLIT_LINES)
            .build();

    /** A value that is recorded as something other than its {@code toString}. */
    public interface Part {
        Object definition();
    }

    public static Definition of(Pipeline pipeline) {
        return new Definition(Uncheck.get(() -> YAML.writeValueAsString(pipeline.definition())));
    }

    static Map<String, Object> keysOf(Section section) {
        Map<String, Object> keys = new LinkedHashMap<>();
        for (DeclaredKey key : DeclaredKey.of(section.getClass())) {
            Object value = key.spec().recorded() == NEVER ? null : recorded(key.valueIn(section));
            if (value != null
                    && (key.spec().recorded() == ALWAYS || !value.equals(recorded(SectionReader.defaultOf(key))))) {
                keys.put(key.name(), value);
            }
        }
        return keys;
    }

    /** Null for an empty list or map. A list of sections is recorded as a map, by their names. */
    private static @Nullable Object recorded(@Nullable Object value) {
        Map<Object, @Nullable Object> map = new LinkedHashMap<>();
        if (value instanceof Map<?, ?> entries) {
            entries.forEach((name, item) -> map.put(name, recorded(item)));
        } else if (value instanceof List<?> items) {
            if (!items.stream().allMatch(Section.Named.class::isInstance)) {
                return items.stream().map(Definition::recorded).toList();
            }
            items.forEach(item -> map.put(((Section.Named) item).name(), recorded(item)));
        } else if (value instanceof Part part) {
            return part.definition();
        } else if (value instanceof Enum<?> choice) {
            return choice.name().toLowerCase(Locale.ROOT);
        } else {
            return value == null || value instanceof Number || value instanceof Boolean ? value : value.toString();
        }
        return map.isEmpty() ? null : map;
    }

    /** A setting that differs between two definitions. Its values are JSON, or null where it is not set. */
    public record Change(
            String path, @Nullable String before, @Nullable String after) {
        @Override
        public String toString() {
            return path + ": " + Objects.toString(before, "not set") + " -> " + Objects.toString(after, "not set");
        }
    }

    /** How the file's pipeline differs from this. */
    public List<Change> changesTo(Pipeline pipeline) {
        return changesTo(of(pipeline));
    }

    public List<Change> changesTo(Definition other) {
        List<Change> changes = new ArrayList<>();
        if (!equals(other)) {
            compare("", tree(), other.tree(), changes);
        }
        return changes;
    }

    /** Whether a sink of this and one of another get the same events, in the same place. How they write them does not count. */
    public boolean sendsAlike(String sink, Definition other, String otherSink) {
        JsonNode ours = tree().path("sinks").path(sink);
        List<Change> changes = new ArrayList<>();
        compare("", ours, other.tree().path("sinks").path(otherSink), changes);
        if (ours.toString().contains("{cluster}")) {
            compare(
                    "cluster_name",
                    tree().at("/source/cluster_name"),
                    other.tree().at("/source/cluster_name"),
                    changes);
        }
        return changes.stream()
                .allMatch(change -> change.path().matches("(?s)transactions|fencing|brokers|headers(\\..*)?"));
    }

    public List<String> sinkNames() {
        return tree().path("sinks").propertyStream().map(Map.Entry::getKey).toList();
    }

    /** Whether a table that the source drops is emptied in the sinks. If not, its rows stay there. */
    public boolean mirrorsDrops() {
        return sourceType().equals("mongodb");
    }

    public String sourceType() {
        return tree().at("/source/type").asText();
    }

    /** The tables that a {@code tables} source takes. */
    public Selection tables() {
        return new Selection(patterns("/source/include"), patterns("/source/exclude"));
    }

    private List<NamePattern> patterns(String path) {
        return tree().at(path)
                .valueStream()
                .map(JsonNode::asText)
                .map(NamePattern::parse)
                .toList();
    }

    /** Of a log. */
    public Map<String, Mask> masks() {
        Map<String, Mask> masks = new LinkedHashMap<>();
        tree().at("/source/mask")
                .forEachEntry((column, mask) ->
                        masks.put(column, Mask.valueOf(mask.asText().toUpperCase(Locale.ROOT))));
        return masks;
    }

    public List<String> excludedColumns() {
        return tree().at("/source/exclude_columns")
                .valueStream()
                .map(JsonNode::asText)
                .toList();
    }

    private JsonNode tree() {
        return Uncheck.get(() -> YAML.readTree(yaml));
    }

    private static void compare(String path, JsonNode before, JsonNode after, List<Change> changes) {
        if (before.isObject() && after.isObject()) {
            Set<String> keys = new LinkedHashSet<>();
            before.fieldNames().forEachRemaining(keys::add);
            after.fieldNames().forEachRemaining(keys::add);
            keys.forEach(key ->
                    compare(path.isEmpty() ? key : path + "." + key, before.path(key), after.path(key), changes));
        } else if (!before.equals(after)) {
            changes.add(new Change(
                    path,
                    before.isMissingNode() ? null : before.toString(),
                    after.isMissingNode() ? null : after.toString()));
        }
    }
}
