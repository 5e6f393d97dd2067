package dev.relay.documents;

import dev.relay.failure.Failure;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.bson.BsonString;
import org.bson.BsonValue;

/**
 * A row's {@code _extra}: an Extended JSON object from dotted paths to the values that have no column. It is text with
 * one member to a line, and updates edit it by lines, because PostgreSQL's JSON functions fail on an escaped NUL.
 *
 * <p>Many values under one long path would make it a thousand times their size. A live mirror, which never edits it,
 * then nests them under their parents' names instead.
 */
public final class Extra {
    static final String COLUMN = "_extra";

    private static final String SEPARATOR = "\n,";

    /** Well within what both servers compile into one regular expression. */
    private static final int MAX_PATTERN = 8000;

    private static final Pattern PUNCTUATION = Pattern.compile("\\p{Punct}");

    /** In a live mirror, paths may add this many characters plus four times the members' length, up to the limit below. */
    private static final int FREE_PATHS = 4096;

    private static final int MOST_LIVE_PATHS = 1 << 20;
    private static final int MOST_PATHS = 64 << 20;

    private record ExtraField(Field field, String json) {}

    /** In the document's order. */
    private final List<ExtraField> members = new ArrayList<>(0);

    private long ownLength;

    void put(Field field, BsonValue value) {
        field.table.needExtra();
        String json = ExtendedJson.of(value);
        members.add(new ExtraField(field, json));
        ownLength += field.name().length() + json.length() + "\n,\"\": ".length();
    }

    public boolean isEmpty() {
        return members.isEmpty();
    }

    /** The column's value. There must be a member. */
    public BsonString value() {
        Optional<String> lines = members.get(0).field().table.collection.dialect.live
                ? lines(Math.min(MOST_LIVE_PATHS, FREE_PATHS + 4 * ownLength))
                : Optional.of(editableLines());
        return new BsonString(lines.map(text -> "{" + text.substring(SEPARATOR.length()) + "}")
                .orElseGet(this::nested));
    }

    /** Each member after a separator. Empty if the paths would add more than so many characters. */
    private Optional<String> lines(long allowance) {
        StringBuilder lines = new StringBuilder();
        for (ExtraField member : members) {
            lines.append(SEPARATOR).append(key(member.field())).append(": ").append(member.json());
            if (members.size() > 1 && lines.length() > ownLength + allowance) {
                return Optional.empty();
            }
        }
        return Optional.of(lines.toString());
    }

    private String editableLines() {
        return lines(MOST_PATHS)
                .orElseThrow(
                        () -> Failure.needsPerson(
                                "the document has so many fields under long paths that naming them in _extra would take over 64 MiB. Mirror its collection with an sql sink, which nests them"));
    }

    private String nested() {
        StringBuilder json = new StringBuilder("{");
        List<String> open = List.of();
        for (ExtraField member : members) {
            List<String> path = member.field().path();
            int shared = 0;
            while (shared < Math.min(open.size(), path.size() - 1)
                    && open.get(shared).equals(path.get(shared))) {
                shared++;
            }
            json.append("}".repeat(open.size() - shared)).append(json.length() > 1 ? ", " : "");
            for (int level = shared; level < path.size(); level++) {
                json.append(ExtendedJson.of(level == 0 ? escape(path.get(0)) : path.get(level)))
                        .append(": ")
                        .append(level < path.size() - 1 ? "{" : member.json());
            }
            open = path.subList(0, path.size() - 1);
        }
        return json.append("}".repeat(open.size() + 1)).toString();
    }

    /**
     * SQL expressions to assign to the column in turn. They remove what it holds at and under the given fields, of
     * which there must be one, and add this object's members.
     */
    public List<String> replacing(List<Field> fields, Dialect dialect) {
        List<String> steps = new ArrayList<>();
        List<String> paths = new ArrayList<>();
        int length = 0;
        for (Field field : fields) {
            String path = pattern(field);
            if (length + path.length() > MAX_PATTERN) {
                steps.add(step(paths, "", dialect));
                paths.clear();
                length = 0;
            }
            paths.add(path);
            length += path.length();
        }
        steps.add(step(paths, editableLines(), dialect));
        return steps;
    }

    private static String step(List<String> paths, String added, Dialect dialect) {
        String lines = "CONCAT(" + dialect.text(SEPARATOR) + ", SUBSTR(_extra, 2, CHAR_LENGTH(_extra) - 2))";
        String unwanted = SEPARATOR + "\"(?:" + String.join("|", paths) + ")[\".][^\n]*";
        String kept = "CASE WHEN _extra IS NULL THEN '' ELSE " + dialect.removeMatches(lines, unwanted) + " END";
        return "NULLIF(CONCAT('{', SUBSTR(CONCAT(" + kept + ", " + dialect.text(added) + "), 3), '}'), '{}')";
    }

    private static String pattern(Field field) {
        String key = key(field);
        String pattern = PUNCTUATION.matcher(key.substring(1, key.length() - 1)).replaceAll("\\\\$0");
        if (pattern.length() > MAX_PATTERN) {
            throw Failure.needsPerson("the update names a field whose path is too long to be found in _extra");
        }
        return pattern;
    }

    private static String key(Field field) {
        return ExtendedJson.of(
                field.isWholeRow()
                        ? field.label()
                        : field.path().stream().map(Extra::escape).collect(Collectors.joining(".")));
    }

    private static String escape(String name) {
        return name.replace("\\", "\\\\").replace(".", "\\.");
    }
}
