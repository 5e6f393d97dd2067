package dev.relay.config;

import dev.relay.failure.Failure;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.yaml.snakeyaml.DumperOptions.ScalarStyle;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;

/** A place in the configuration file. Its errors give line and path, but never a value, which may be a password. */
public record Setting(String file, Map<String, String> environment, String path, String key, int line, Node node) {
    private static final Pattern VARIABLE = Pattern.compile("\\$\\$\\{|\\$\\{(?:([A-Za-z_]\\w*)(?::-([^}]*))?})?");

    /** A value that the code supplies, such as a default. */
    static Setting of(String text) {
        return new Setting("", Map.of(), "", "", 1, new ScalarNode(Tag.STR, text, null, null, ScalarStyle.PLAIN));
    }

    public Failure error(String problem) {
        return Failure.usage(file + ", line " + line + ": " + (path.isEmpty() ? "the file" : path) + " " + problem
                + (problem.endsWith("?") ? "" : "."));
    }

    /** The keys of a mapping, in the file's order, then those that {@code <<} merges in. */
    public Map<String, Setting> entries() {
        return entries(new HashSet<>());
    }

    private Map<String, Setting> entries(Set<Node> merged) {
        if (!(node instanceof MappingNode mapping)) {
            throw error("must be a mapping of key: value, with a space after each colon");
        }
        Map<String, Setting> entries = new LinkedHashMap<>();
        if (!merged.add(node)) {
            return entries;
        }
        for (NodeTuple tuple : mapping.getValue()) {
            if (!(tuple.getKeyNode() instanceof ScalarNode key)) {
                throw error("has a key that is not plain text");
            }
            Setting value = at((path.isEmpty() ? "" : path + ".") + shown(key.getValue()), key, tuple.getValueNode());
            if (entries.put(key.getValue(), value) != null) {
                throw value.error("is given twice. Remove one");
            }
        }
        Setting merge = entries.remove("<<");
        if (merge != null) {
            merge.items()
                    .forEach(base ->
                            at(path, base.node, base.node).entries(merged).forEach(entries::putIfAbsent));
        }
        return entries;
    }

    /** The items of a list. A lone value counts as a list of one. */
    public List<Setting> items() {
        if (!(node instanceof SequenceNode sequence)) {
            return List.of(this);
        }
        List<Node> items = sequence.getValue();
        return IntStream.range(0, items.size())
                .mapToObj(index -> at(path + "[" + index + "]", items.get(index), items.get(index)))
                .toList();
    }

    private Setting at(String place, Node start, Node value) {
        String name = start instanceof ScalarNode scalar ? scalar.getValue() : "";
        Setting setting =
                new Setting(file, environment, place, name, start.getStartMark().getLine() + 1, value);
        // SnakeYAML marks a node in this way if it contains itself.
        if (value.isTwoStepsConstruction()) {
            throw setting.error("contains an alias of its own anchor, so it would never end. Remove that alias");
        }
        return setting;
    }

    public void allow(List<String> known) {
        entries().forEach((key, value) -> {
            // Keys that start with x- hold YAML anchors, as in Compose files.
            if (!known.contains(key) && !(path.isEmpty() && key.startsWith("x-"))) {
                throw unknown(key, value, known);
            }
        });
    }

    /** An error of this mapping, at the line of one of its entries. */
    Failure errorAt(Setting entry, String problem) {
        return new Setting(file, environment, path, entry.key, entry.line, node).error(problem);
    }

    private Failure unknown(String key, Setting value, List<String> known) {
        String shown = shown(key);
        return errorAt(
                value,
                "has the unknown key \"" + shown + "\". "
                        + (shown.equals(key) ? "" : "A key ends with a colon and a space. ")
                        + Spelling.hint(shown, known));
    }

    /** Cuts a key for messages. In {@code url:postgresql://me:secret@host}, typed without a space, the key holds a password. */
    private static String shown(String key) {
        return key.replaceFirst("(?s)[:=].*", "");
    }

    /** A key such as {@code type}, which decides what other keys there may be, and so is read before they are checked. */
    Setting tag(String name) {
        entries().forEach((key, value) -> {
            if (!key.equals(name) && Spelling.isSlipFor(shown(key), name)) {
                throw unknown(key, value, List.of(name));
            }
        });
        return required(name);
    }

    public Optional<Setting> optional(String key) {
        return Optional.ofNullable(entries().get(key))
                .filter(value -> !value.node.getTag().equals(Tag.NULL));
    }

    public Setting required(String key) {
        return optional(key).orElseThrow(() -> error("needs \"" + key + "\""));
    }

    public String text() {
        String text = textOrEmpty();
        if (text.isBlank()) {
            throw error("is empty. Give it a value");
        }
        return text;
    }

    public boolean isMapping() {
        return node instanceof MappingNode;
    }

    public Template template() {
        try {
            return Template.parse(written(), this::withVariables);
        } catch (IllegalArgumentException invalid) {
            throw error(String.valueOf(invalid.getMessage()));
        }
    }

    String textOrEmpty() {
        return withVariables(written());
    }

    private String written() {
        if (!(node instanceof ScalarNode scalar)) {
            throw error("must be a single value. If it starts with { or [, put quotes round it");
        }
        // YAML takes the first word for a tag or an anchor, and would leave a password or a condition without it.
        if (scalar.getTag().getValue().startsWith("!")
                || (scalar.getAnchor() != null && scalar.getValue().isEmpty())) {
            throw error("starts with ! or &, which YAML does not read as text. Put quotes round it");
        }
        return scalar.getValue();
    }

    private String withVariables(String written) {
        return VARIABLE.matcher(written).replaceAll(variable -> {
            if (variable.group().startsWith("$$")) {
                return "\\${";
            }
            if (variable.group(1) == null) {
                throw error("has a ${ that is neither ${NAME} nor ${NAME:-default}. Write $${ for the characters");
            }
            String value = environment.get(variable.group(1));
            if (variable.group(2) != null && (value == null || value.isEmpty())) {
                value = variable.group(2);
            }
            if (value == null) {
                throw error("reads the environment variable " + variable.group(1) + ", which is not set. Set it");
            }
            return Matcher.quoteReplacement(value);
        });
    }

    /** The text through a parser, whose IllegalArgumentException completes the sentence "this setting …". */
    public <T> T as(Function<String, T> parser) {
        try {
            return parser.apply(text());
        } catch (IllegalArgumentException invalid) {
            throw error(String.valueOf(invalid.getMessage()));
        }
    }

    String oneOf(Collection<String> choices) {
        String choice = text().strip().toLowerCase(Locale.ROOT);
        if (!choices.contains(choice)) {
            throw error("must be " + String.join(" or ", choices));
        }
        return choice;
    }

    boolean bool() {
        return switch (text().strip().toLowerCase(Locale.ROOT)) {
            case "true", "yes", "on" -> true;
            case "false", "no", "off" -> false;
            default -> throw error("must be true or false");
        };
    }

    public List<String> names(boolean notEmpty) {
        if (notEmpty && items().isEmpty()) {
            throw error("is empty. List at least one");
        }
        List<String> names = items().stream().map(Setting::text).toList();
        if (Set.copyOf(names).size() < names.size()) {
            throw error("lists a name twice. Remove one");
        }
        return names;
    }
}
