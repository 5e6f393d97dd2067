package dev.relay.encoding.bson;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.config.SinkConfig;
import dev.relay.config.SourceConfig;
import dev.relay.postgres.TableName;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The name of a table's collection in a MongoDB database. */
public record CollectionTemplate(String database, String text) {
    /** The collection in which Relay keeps its own records. */
    public static final String BOOKKEEPING = "_relay";

    private static final int MAX_NAMESPACE_BYTES = 255;
    private static final Pattern PART = Pattern.compile("\\{(cluster|db|schema|table)}");
    private static final Pattern DATABASE =
            Pattern.compile("(?!(?i:admin|local|config)$)[^/\\\\. \"$*<>:|?\\p{Cntrl}]+");

    static String database(String name) {
        if (!DATABASE.matcher(name).matches() || name.getBytes(UTF_8).length > 63) {
            throw new IllegalArgumentException(
                    "must be at most 63 bytes, with no space and none of / \\ . \" $ * < > : | ?,"
                            + " and not admin, local or config");
        }
        return name;
    }

    static CollectionTemplate parse(String database, String text) {
        CollectionTemplate template = new CollectionTemplate(database, text);
        String sample = PART.matcher(text).replaceAll("x");
        if (sample.contains("{") || sample.contains("}")) {
            throw new IllegalArgumentException("has a part that is none of {cluster}, {db}, {schema} and {table}");
        }
        template.flaw(sample).ifPresent(flaw -> {
            throw new IllegalArgumentException("is no collection's name: " + flaw);
        });
        return template;
    }

    /** Without {@code {schema}}, {@code {table}} is {@code schema.table} outside public, so that no two tables meet. */
    public String fill(String cluster, String db, TableName table) {
        boolean bare = table.schema().equals("public") || text.contains("{schema}");
        return PART.matcher(text)
                .replaceAll(part -> Matcher.quoteReplacement(
                        switch (part.group(1)) {
                            case "cluster" -> cluster;
                            case "db" -> db;
                            case "schema" -> table.schema();
                            default -> bare ? table.name() : table.schema() + "." + table.name();
                        }));
    }

    /** Whether this is the table's collection, for some cluster and database. */
    public boolean mayGive(String collection, TableName table) {
        return collection.matches(
                "(?s)" + Pattern.quote(fill("\0", "\0", table)).replace("\0", "\\E.*\\Q"));
    }

    /** Why no collection can have this name. */
    public Optional<String> flaw(String name) {
        if (name.contains("$") || name.contains("\0") || name.startsWith(".") || name.endsWith(".")) {
            return Optional.of("MongoDB allows no $ in one, and no dot at either end");
        }
        if (name.startsWith("system.") || name.equals(BOOKKEEPING)) {
            return Optional.of("system.* and " + BOOKKEEPING + " are taken");
        }
        return (database + "." + name).getBytes(UTF_8).length > MAX_NAMESPACE_BYTES
                ? Optional.of("MongoDB allows " + MAX_NAMESPACE_BYTES + " bytes, with the database's name")
                : Optional.empty();
    }

    /** As {@link SinkConfig#validationError}. */
    public Optional<String> validationError(SourceConfig source) {
        return !source.isMirror() && (text.contains("{cluster}") || text.contains("{db}"))
                ? Optional.of(
                        "has a collection with {cluster} or {db}, which are for a tables source. Write the name out")
                : Optional.empty();
    }
}
