package dev.relay.init;

import dev.relay.failure.Failure;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns Debezium's regular expressions for schemas, tables and columns into names in which {@code *} stands for any
 * text. A name is the list of its parts, such as {@code [public, order*]}.
 */
final class RegexNames {
    static final String ANY = "*";

    private static final int MOST_ALTERNATIVES = 1000;
    private static final int LONGEST_REGEX = 20_000;
    private static final Pattern GROUP = Pattern.compile("(?<!\\\\)\\((?:\\?:)?([^()]*)\\)(?![*+?{])");
    private static final Pattern TOKEN = Pattern.compile(
            "(?<any>(?:\\.|\\[\\^\\\\?\\.])[*+])|(?<dot>\\\\?\\.|\\[\\.])|\\\\([$ -])|([\\p{L}\\p{M}\\p{N}_ -])|[\"^$]");

    private final ConnectorCatalog catalog;
    private final boolean checksAll;
    private @Nullable List<ConnectorCatalog.Column> columns;

    /** Unless it {@code checksAll}, it connects only for an expression that such names cannot stand for. */
    RegexNames(ConnectorCatalog catalog, boolean checksAll) {
        this.catalog = catalog;
        this.checksAll = checksAll;
    }

    /** Names that mean the same as the expression or, failing that, those that it matches on the primary. */
    List<List<String>> names(String setting, String regex, int parts) {
        Pattern pattern = compile(setting, regex);
        Optional<List<List<String>>> general = translate(regex, parts);
        if (general.isPresent() && !checksAll) {
            return general.get();
        }
        List<ConnectorCatalog.Column> known = columns(setting, regex);
        List<List<String>> matched = namesOf(
                known,
                parts,
                column -> pattern.matcher(String.join(".", column.inDebezium().subList(0, parts)))
                        .matches());
        // Debezium ignores case and sees partitions, so the two may disagree even on a plain name.
        return general.filter(names -> matched.equals(namesOf(
                        known, parts, column -> names.stream().anyMatch(each -> covers(each, column.inRelay())))))
                .orElse(matched);
    }

    /** Whether any of these names stands for something on the primary. */
    boolean matchAny(String setting, String regex, List<List<String>> names) {
        return columns(setting, regex).stream()
                .anyMatch(column -> names.stream().anyMatch(each -> covers(each, column.inRelay())));
    }

    /** The columns that these names stand for on the primary. */
    List<List<String>> columnsToday(String setting, List<List<String>> names) {
        return namesOf(
                columns(setting, "a wildcard beside other names"),
                3,
                column -> names.stream().anyMatch(each -> covers(each, column.inRelay())));
    }

    /** The columns that these names stand for on the primary, and that are not text. */
    List<List<String>> columnsOtherThanText(String setting, List<List<String>> names) {
        return namesOf(
                columns(setting, "a column's name"),
                3,
                column -> !column.isText() && names.stream().anyMatch(each -> covers(each, column.inRelay())));
    }

    private static List<List<String>> namesOf(
            List<ConnectorCatalog.Column> columns, int parts, Predicate<ConnectorCatalog.Column> chosen) {
        return columns.stream()
                .filter(chosen)
                .map(column -> column.inRelay().subList(0, parts))
                .distinct()
                .toList();
    }

    private List<ConnectorCatalog.Column> columns(String setting, String regex) {
        try {
            if (columns == null) {
                columns = catalog.columns();
            }
            return columns;
        } catch (Failure unreachable) {
            // To go on without the list could publish what the connector hides.
            throw Failure.needsPerson(setting + " has " + regex + ", and init must ask the primary what that matches: "
                    + unreachable.text() + " Name the primary with --source URL.");
        }
    }

    static Pattern compile(String setting, String regex) {
        try {
            return Pattern.compile(regex, Pattern.CASE_INSENSITIVE);
        } catch (PatternSyntaxException invalid) {
            throw Failure.usage(setting + " has " + regex + ", which is not a regular expression. Correct it.");
        }
    }

    /** Whether the first name stands for all that the second does. It may have fewer parts. */
    static boolean covers(List<String> general, List<String> name) {
        return IntStream.range(0, general.size())
                .allMatch(part ->
                        name.get(part).matches(Pattern.quote(general.get(part)).replace(ANY, "\\E.*\\Q")));
    }

    static boolean isPlain(List<String> name) {
        return name.stream().noneMatch(part -> part.contains(ANY));
    }

    private static Optional<List<List<String>>> translate(String regex, int parts) {
        List<List<String>> names = new ArrayList<>();
        for (String alternative : alternatives(regex)) {
            List<String> name = name(alternative, parts);
            // Relay's wildcard is for names in lower case, and for no part of a column's.
            if (name == null
                    || name.stream().anyMatch(part -> part.contains(ANY) && !part.matches("[a-z0-9_$*]+"))
                    || (parts == 3 && name.get(2).contains(ANY) && !name.get(2).equals(ANY))) {
                return Optional.empty();
            }
            names.add(name);
        }
        return Optional.of(names.stream().distinct().toList()).filter(found -> !found.isEmpty());
    }

    /** Multiplies out groups such as {@code (a|b)}. None if there are too many. */
    private static List<String> alternatives(String regex) {
        List<String> done = new ArrayList<>();
        List<String> open = new ArrayList<>(List.of(regex));
        while (!open.isEmpty()) {
            if (done.size() + open.size() > MOST_ALTERNATIVES || regex.length() > LONGEST_REGEX) {
                return List.of();
            }
            String next = open.remove(0);
            Matcher group = GROUP.matcher(next);
            if (group.find()) {
                open.addAll(
                        0,
                        Stream.of(group.group(1).split("\\|", -1))
                                .map(choice -> next.substring(0, group.start()) + choice + next.substring(group.end()))
                                .toList());
            } else {
                done.addAll(List.of(next.split("\\|", -1)));
            }
        }
        return done;
    }

    /** People seldom escape a dot, so each counts as one. */
    private static @Nullable List<String> name(String regex, int parts) {
        StringBuilder text = new StringBuilder();
        Matcher token = TOKEN.matcher(regex);
        for (int at = 0; at < regex.length(); at = token.end()) {
            if (!token.region(at, regex.length()).lookingAt()) {
                return null;
            }
            text.append(token.group("any") != null ? ANY : token.group("dot") != null ? "." : "");
            Stream.of(token.group(3), token.group(4))
                    .filter(part -> part != null)
                    .forEach(text::append);
        }
        List<String> name = new ArrayList<>(List.of(text.toString().split("\\.", -1)));
        // With too few dots, a wildcard spans parts, as in public.* or .*\.ssn.
        List<String> missing = Collections.nCopies(Math.max(0, parts - name.size()), ANY);
        if (name.get(0).startsWith(ANY)) {
            name.addAll(0, missing);
        }
        for (int part = 0; part < name.size() && name.size() < parts; part++) {
            if (name.get(part).endsWith(ANY)) {
                name.set(part, name.get(part).substring(0, name.get(part).length() - 1));
                name.addAll(part + 1, missing);
            }
        }
        return name.size() == parts && !name.contains("") ? name : null;
    }
}
