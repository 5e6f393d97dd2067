package dev.relay.sink.search;

import static dev.relay.sink.search.SearchClient.JSON;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.event.EventStream;
import dev.relay.postgres.PgType;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * What an index's mapping needs so as to hold fields of some types. Left to itself, the server would go by each field's
 * first value, and then cut 1.75 to 1 without a word. Each field that Relay maps carries a stamp. All others are the
 * user's, and are left alone.
 */
final class MappingChange {
    private static final String PROPERTIES = "properties";
    private static final String DYNAMIC = "dynamic";
    private static final String TYPE = "type";
    private static final String STAMP = "relay";
    private static final int LONG_DIGITS = 18;

    /** A longer keyword could pass the limit of 32,766 bytes for a term. */
    private static final int LONGEST_KEYWORD = 8191;

    private final long generation;
    private final long seq;
    private final boolean isLog;
    private final boolean hasTemplates;
    private final ObjectNode mappings;
    private final ObjectNode additions = JSON.createObjectNode();
    private boolean retypes;

    /** {@code seq} is the place in the queue of an event that has these types. An earlier event never undoes a later one's. */
    MappingChange(ObjectNode present, Map<String, PgType> types, EventStream stream, long seq) {
        this.generation = stream.origin().generation();
        this.seq = seq;
        this.isLog = !stream.isMirror();
        this.hasTemplates = !present.path("dynamic_templates").isEmpty();
        this.mappings = present.deepCopy();
        types.forEach((name, type) -> place(mappings, () -> additions, isOpen(mappings), name, type));
    }

    /** The fields that can be added to the index as it is. Empty if there are none. */
    ObjectNode additions() {
        return additions;
    }

    /** The whole mapping for a new index, if a field needs another type. The server cannot change one in place. */
    Optional<ObjectNode> rebuilt() {
        return retypes ? Optional.of(mappings) : Optional.empty();
    }

    private static boolean isOpen(JsonNode object) {
        return object.path(DYNAMIC).asBoolean(!object.has(DYNAMIC));
    }

    private void place(ObjectNode parent, Supplier<ObjectNode> added, boolean open, String path, PgType type) {
        String[] steps = path.split("\\.", 2);
        Supplier<ObjectNode> addition = () -> field(added.get(), steps[0]);
        JsonNode present = parent.path(PROPERTIES).path(steps[0]);
        if (present.isMissingNode() && (!open || isLeftToTemplates(type))) {
            return;
        }
        if (steps.length > 1) {
            if (present.isMissingNode() || kind(present).equals("object")) {
                place(field(parent, steps[0]), addition, open && !present.has(DYNAMIC), steps[1], type);
            }
            return;
        }
        ObjectNode wanted = definition(type);
        if (present.isMissingNode()) {
            addition.get().setAll(wanted);
            field(parent, path).setAll(wanted);
        } else if (kind(wanted).equals("object") && kind(present).matches("object|nested")) {
            boolean mayGrow = present.has(DYNAMIC) ? present.get(DYNAMIC).asBoolean() || isShaped(present) : open;
            // An addition that left these out would reset them.
            Supplier<ObjectNode> within = () ->
                    addition.get().setAll(((ObjectNode) present).deepCopy().retain(TYPE, DYNAMIC));
            members(type).forEach(member -> place((ObjectNode) present, within, mayGrow, member.name(), member.type()));
        } else if (!kind(wanted).equals(kind(present)) && isOutdated(present)) {
            retype(parent, path, present, wanted);
        }
    }

    /** A log's earlier documents are never sent again, so a field that would refuse them is only stored. */
    private void retype(ObjectNode parent, String name, JsonNode present, ObjectNode wanted) {
        boolean refuses = kind(present).matches("object|stored") || kind(wanted).matches("object|boolean");
        ObjectNode replacement = isLog && refuses ? stored() : wanted;
        if (!kind(replacement).equals(kind(present))) {
            parent.withObjectProperty(PROPERTIES).set(name, replacement);
            retypes = true;
        }
    }

    /** A user's dynamic templates decide, but for the numbers whose first value could mislead the server. */
    private boolean isLeftToTemplates(PgType type) {
        PgType.Kind kind = scalar(type).kind();
        return hasTemplates && type.shape() == null && kind != PgType.Kind.NUMERIC && kind != PgType.Kind.FLOAT;
    }

    private static ObjectNode field(ObjectNode object, String name) {
        return object.withObjectProperty(PROPERTIES).withObjectProperty(name);
    }

    private static String kind(JsonNode field) {
        return field.path("enabled").asBoolean(true) ? field.path(TYPE).asText("object") : "stored";
    }

    /** An object cannot carry a stamp, so those of Relay's have a member that does. */
    private static String stamp(JsonNode field) {
        return (field.has(PROPERTIES) ? field.path(PROPERTIES).path("_" + STAMP) : field)
                .path("meta")
                .path(STAMP)
                .asText();
    }

    private static boolean isShaped(JsonNode object) {
        return !stamp(object).isEmpty();
    }

    private boolean isOutdated(JsonNode field) {
        String[] stamp = stamp(field).split(" ", -1);
        return stamp.length == 2 && (Long.parseLong(stamp[0]) != generation || Long.parseLong(stamp[1]) <= seq);
    }

    private static PgType scalar(PgType type) {
        return type.element() == null ? type : scalar(type.element());
    }

    private static Stream<PgType.Field> members(PgType type) {
        return requireNonNull(type.shape()).fields().stream().filter(member -> FieldNames.isFit(member.name()));
    }

    private ObjectNode definition(PgType type) {
        if (type.shape() != null) {
            ObjectNode object = object();
            members(type).forEach(member -> place(object, JSON::createObjectNode, true, member.name(), member.type()));
            return object;
        }
        PgType scalar = scalar(type);
        return switch (scalar.kind()) {
            case INTEGER -> lenient("long");
            case NUMERIC -> lenient(isWhole(scalar) ? "long" : "double");
            case FLOAT -> lenient("double");
            case DATE, TIMESTAMP, TIMESTAMPTZ -> lenient("date");
            case BOOLEAN -> leaf("boolean");
            case JSON -> stored();
            default -> scalar.category() == 'S' ? text() : leaf("keyword").put("ignore_above", LONGEST_KEYWORD);
        };
    }

    private static boolean isWhole(PgType numeric) {
        return numeric.scale().orElse(1) == 0 && numeric.precision().orElse(0) <= LONG_DIGITS;
    }

    private ObjectNode leaf(String type) {
        ObjectNode field = JSON.createObjectNode().put(TYPE, type);
        field.putObject("meta").put(STAMP, generation + " " + seq);
        return field;
    }

    /** NaN, infinity and years before Christ are then kept in the document, and left out of the search. */
    private ObjectNode lenient(String type) {
        return leaf(type).put("ignore_malformed", true);
    }

    /** As the server would map it. */
    private ObjectNode text() {
        ObjectNode field = leaf("text");
        field.putObject("fields").putObject("keyword").put(TYPE, "keyword").put("ignore_above", 256);
        return field;
    }

    private ObjectNode object() {
        ObjectNode object = JSON.createObjectNode().put(DYNAMIC, "false");
        field(object, "_" + STAMP).setAll(leaf("boolean"));
        return object;
    }

    /** It takes any JSON. No mapping that is indexed does, since a member may be a number here and an object there. */
    private ObjectNode stored() {
        return object().put("enabled", false);
    }
}
