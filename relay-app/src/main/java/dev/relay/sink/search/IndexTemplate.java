package dev.relay.sink.search;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.config.Definition;
import dev.relay.config.Template;
import dev.relay.encoding.Encoders;
import dev.relay.event.TableSchema;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/** An index's name, with {@code {part}} in it wherever the event supplies one. */
public record IndexTemplate(Template template) implements Definition.Part {
    /** The server allows 255. The rest is for the ends of aliases and of rebuilt indexes. */
    private static final int MAX_BYTES = 220;

    private static final Pattern LEGAL = Pattern.compile("(?![-_+.])[^\\\\/*?\"<>| ,#:\\p{Cntrl}]+");

    static IndexTemplate parse(String text) {
        Template template = Template.parse(text, variable -> variable);
        flaw(lowerCase(requireNonNull(template.fill(part -> "x")))).ifPresent(flaw -> {
            throw new IllegalArgumentException("is no index's name: " + flaw);
        });
        return new IndexTemplate(template);
    }

    /** Why no index can have this name. */
    static Optional<String> flaw(String name) {
        if (!LEGAL.matcher(name).matches()) {
            return Optional.of("one begins with none of - _ + . and has no space or any of \\ / * ? \" < > | , # :");
        }
        if (name.equals(SearchRecords.INDEX)) {
            return Optional.of("Relay keeps its own records in " + name);
        }
        return name.getBytes(UTF_8).length > MAX_BYTES
                ? Optional.of("one has at most " + MAX_BYTES + " bytes")
                : Optional.empty();
    }

    static String lowerCase(String name) {
        return name.toLowerCase(Locale.ROOT);
    }

    /** A mirrored table's index. */
    String fill(TableSchema table) {
        return lowerCase(Encoders.name(template, table));
    }

    /** Matches all of its indexes, and whatever Relay names after them. */
    String wildcard() {
        return (lowerCase(requireNonNull(template.fill(part -> "*"))) + "*").replaceAll("\\*+", "*");
    }

    /** Whether this is a mirrored table's index, for some cluster and database. */
    boolean mayGive(String index, TableName table) {
        String name = fill(new TableSchema("\0", "\0", table, 0, List.of(), List.of()));
        return index.matches(Pattern.quote(name).replace("\0", "\\E.*\\Q"));
    }

    @Override
    public Object definition() {
        return template.text();
    }
}
