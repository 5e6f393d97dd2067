package dev.relay.init;

import static java.util.stream.Collectors.joining;

import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Writes the {@code enrich} section. Lookups of one row are enabled. Arrays have no size limit, so they are commented out. */
final class Enrichments {
    private static final int MAX_ARRAYS = 10;
    static final Predicate<String> LOOKS_SECRET = Pattern.compile(
                    "(?i)passw|passphrase|secret|token|credential|(api|private|access)_?key|card_?n|(^|_)(pwd?|pass|pin|otp|salt|hash|ssn|cvv|cvc|iban)($|_)")
            .asPredicate();

    private final Set<String> taken;
    private final Set<String> keywords;

    /** The keywords are those that this server's SQL takes as a name only in quotes. */
    Enrichments(List<String> columns, Set<String> keywords) {
        this.taken = new HashSet<>(columns);
        this.keywords = keywords;
    }

    String section(List<ForeignKeyPath> links) {
        StringBuilder on = new StringBuilder();
        StringBuilder offered = new StringBuilder();
        StringBuilder notes = new StringBuilder();
        int arrays = 0;
        for (ForeignKeyPath link : links) {
            if (!link.readable().containsAll(link.to())) {
                notes.append(
                        link.many()
                                ? ""
                                : YamlText.comment("This role may not read " + link.table() + ", so it is left out."));
            } else if (!link.many()) {
                on.append(entry(link).indent(2));
            } else if (arrays++ < MAX_ARRAYS) {
                offered.append(commentedOut(entry(link)).indent(2));
            }
        }
        if (on.isEmpty() && offered.isEmpty()) {
            return notes + "# To add rows of other tables to each event, see `enrich` in docs/configuration.md.\n";
        }
        return notes
                + "# Added to each event, from the primary as it is at delivery. Keep only the columns that consumers may see.\n"
                + (on.isEmpty() ? "# " : "") + "enrich:\n" + on + offered;
    }

    private String entry(ForeignKeyPath link) {
        List<String> withheld = link.readable().stream()
                .filter(LOOKS_SECRET.and(column -> !link.to().contains(column)))
                .toList();
        List<String> selected = new ArrayList<>(link.readable());
        selected.removeAll(withheld);
        String query =
                "select " + selected.stream().map(this::sql).collect(joining(", ")) + " from " + sql(link.table());

        StringBuilder body = new StringBuilder();
        if (!withheld.isEmpty()) {
            body.append(YamlText.comment("Left out, since they look secret: " + String.join(", ", withheld)));
        }
        body.append("query: ")
                .append(YamlText.value(query))
                .append("\nmatch: ")
                .append(link.match())
                .append('\n');
        if (link.many()) {
            List<String> order = link.primaryKey().stream()
                    .filter(column -> selected.contains(column) && !link.to().contains(column))
                    .toList();
            body.append("many: true\n").append(order.isEmpty() ? "" : "order_by: " + YamlText.words(order) + "\n");
        }
        return YamlText.key(unused(link.memberName(), taken)) + ":\n"
                + body.toString().indent(2);
    }

    /** Takes a name that no column or other member has, since it would hide that. */
    static String unused(String base, Set<String> taken) {
        String name = base;
        for (int suffix = 2; !taken.add(name); suffix++) {
            name = base + "_" + suffix;
        }
        return name;
    }

    private String sql(TableName table) {
        return sql(table.schema()) + "." + sql(table.name());
    }

    private String sql(String name) {
        return keywords.contains(name) || !name.matches("[a-z_][a-z0-9_]*") ? Sql.identifier(name) : name;
    }

    private static String commentedOut(String yaml) {
        return yaml.lines().map(line -> "# " + line + "\n").collect(joining());
    }
}
