package dev.relay.init;

import static java.util.stream.Collectors.joining;

import java.text.Normalizer;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Writes names and SQL into YAML so that Relay, and any editor, reads back the same text. */
final class YamlText {
    private static final String NOT_A_KEYWORD = "(?!(?i:null|true|false|yes|no|on|off|y|n)$)";
    private static final Pattern WORD = Pattern.compile(NOT_A_KEYWORD + "[A-Za-z_][\\w.-]*");
    private static final Pattern PHRASE = Pattern.compile(NOT_A_KEYWORD + "(?!.*(?:: | #|[: ]$))[A-Za-z_$][ -~]*");
    private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Zl}\\p{Zp}\\u00A0\\uFEFF\\uFFFE\\uFFFF]");

    private YamlText() {}

    /** The nearest text that is fit to name a pipeline, and a topic too. */
    static String pipelineName(String text, String otherwise) {
        String name = Normalizer.normalize(text, Normalizer.Form.NFD)
                .replaceAll("\\p{M}", "")
                .replaceAll("[^A-Za-z0-9]+", "-")
                .replaceAll("^-|-$", "");
        return name.isEmpty() ? otherwise : name;
    }

    /** For a key, or an item inside brackets or braces. */
    static String word(String text) {
        return WORD.matcher(text).matches() ? text : quoted(literal(text));
    }

    static String words(List<String> texts) {
        return texts.stream().map(YamlText::word).collect(joining(", ", "[", "]"));
    }

    /** One line, or none if there are no entries. Their values are YAML already. */
    static String mapping(String name, Map<String, String> entries) {
        return entries.isEmpty()
                ? ""
                : entries.entrySet().stream()
                        .map(entry -> key(entry.getKey()) + ": " + entry.getValue())
                        .collect(joining(", ", name + ": {", "}\n"));
    }

    /** Relay looks for variables in values only. */
    static String key(String text) {
        return WORD.matcher(text).matches() ? text : quoted(text);
    }

    /** For a value that ends its line. */
    static String value(String text) {
        return template(literal(text));
    }

    /** Like {@link #value}, but its variables read the environment. */
    static String template(String text) {
        return PHRASE.matcher(text).matches() ? text : quoted(text);
    }

    /** One comment line. A line break in the text would end it, and other invisible characters could mislead. */
    static String comment(String text) {
        return "# " + text.replaceAll("[\\p{C}\\p{Zl}\\p{Zp}\\u00A0]", "?") + "\n";
    }

    static String literal(String text) {
        return text.replace("${", "$${");
    }

    private static String quoted(String text) {
        if (!UNPRINTABLE.matcher(text).find()) {
            return "'" + text.replace("'", "''") + "'";
        }
        String escaped = text.replace("\\", "\\\\").replace("\"", "\\\"");
        return '"'
                + UNPRINTABLE
                        .matcher(escaped)
                        .replaceAll(
                                odd -> "\\\\u%04X".formatted((int) odd.group().charAt(0)))
                + '"';
    }
}
