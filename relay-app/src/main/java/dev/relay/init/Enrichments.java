package dev.relay.init;

import static java.util.stream.Collectors.joining;

import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** Writes the {@code enrich} section. Lookups of one row are enabled. Arrays have no size limit, so they are commented out. */
final class Enrichments {
    private static final int MAX_ARRAYS = 10;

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
        List<String> selected = new ArrayList<>(link.readable());
        StringBuilder body = new StringBuilder();
        body.append(withhold(link, selected, SensitiveColumns::looksSecret, "Left out, since they look secret: "));
        body.append(withhold(
                link,
                selected,
                column -> SensitiveColumns.looksPersonal(link.table().name(), column),
                "These look personal. Add those that consumers may see: "));
        String query =
                "select " + selected.stream().map(this::sql).collect(joining(", ")) + " from " + sql(link.table());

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

    /** Takes the sensitive columns out of the selected ones, unless the match needs them. Returns a comment that names them. */
    private static String withhold(
            ForeignKeyPath link, List<String> selected, Predicate<String> sensitive, String reason) {
        List<String> withheld = selected.stream()
                .filter(sensitive.and(column -> !link.to().contains(column)))
                .toList();
        selected.removeAll(withheld);
        return withheld.isEmpty() ? "" : YamlText.comment(reason + String.join(", ", withheld));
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
