package dev.relay.init;

import static java.util.stream.Collectors.joining;

import dev.relay.config.NamePattern;
import dev.relay.config.Quantities;
import dev.relay.config.Spelling;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.TableName;
import dev.relay.source.tables.TableSurvey;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A pipeline that mirrors the tables that some patterns match. */
public final class TablesProposal implements Proposal {
    /** The file lists so many tables at most, which keeps it readable and under its limit of size. */
    private static final int MOST_LISTED = 50;

    private static final Pattern FIT_FOR_A_TOPIC = Pattern.compile("[\\w.-]+");

    /** What the user has said. The address and the brokers may hold variables. {@code kafka} is false if other sinks take its place. */
    public record Options(
            String source,
            String brokers,
            List<NamePattern> patterns,
            @Nullable String topic,
            boolean kafka) {}

    private final Options options;
    private final String name;
    private final List<TableSurvey.Entry> tables;

    /** Reads the catalog, and no row of any table. */
    public TablesProposal(Database primary, Options options) {
        Server.usable(primary);
        this.options = options;
        this.name = YamlText.pipelineName(primary.one("select current_database()", String.class), "tables");
        TableSurvey survey = new TableSurvey(primary, options.patterns());
        List<TableName> all = survey.allNames();
        for (NamePattern pattern : options.patterns()) {
            if (all.stream().noneMatch(pattern::matches)) {
                throw Failure.needsPerson("--tables has " + pattern + ", which matches no table of " + primary + ". "
                        + Spelling.hint(
                                pattern.text().contains(".") ? pattern.text() : "public." + pattern.text(),
                                all.stream().map(TableName::toString).toList()));
            }
        }
        this.tables = survey.matching();
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public String summary() {
        return "for " + Quantities.counted(mirrored().size(), "table");
    }

    private List<TableSurvey.Entry> mirrored() {
        return tables.stream().filter(table -> table.unfit() == null).toList();
    }

    @Override
    public List<String> warnings() {
        return tables.stream()
                .flatMap(table -> Stream.ofNullable(warning(table)))
                .toList();
    }

    private @Nullable String warning(TableSurvey.Entry table) {
        TableName named = table.name();
        if (table.unfit() != null) {
            return named + " is left out: " + table.unfit();
        }
        return options.kafka()
                        && options.topic() == null
                        && !FIT_FOR_A_TOPIC
                                .matcher(named.schema() + named.name())
                                .matches()
                ? named + " has a name that cannot be part of a topic's, so its rows would be dead letters."
                        + " Exclude it, or send it to a fixed topic."
                : null;
    }

    @Override
    public String settings() {
        return """
                source:
                  # `relay setup` copies each table, and every later change follows. See docs/tables.md.
                  type: tables
                  url: %s
                  # A table that comes to match later is mirrored too.
                  include: %s
                  # exclude: patterns like those, for tables to leave out
                  #
                %s
                sinks:
                  - type: kafka
                    brokers: %s
                    topic: %s
                    # properties: TLS and SASL go here; see docs/security.md
                """.formatted(
                YamlText.template(options.source()),
                YamlText.words(
                        options.patterns().stream().map(NamePattern::text).toList()),
                (listing(mirrored().stream().map(TablesProposal::describe).toList()) + listing(warnings()))
                        .indent(2)
                        .stripTrailing(),
                YamlText.template(options.brokers()),
                YamlText.value(options.topic() == null ? name + ".{schema}.{table}" : options.topic()));
    }

    private static String describe(TableSurvey.Entry table) {
        return table.name() + (table.key().isEmpty() ? ", with no key" : ", by " + String.join(", ", table.key()));
    }

    private static String listing(List<String> lines) {
        return lines.stream().limit(MOST_LISTED).map(YamlText::comment).collect(joining())
                + (lines.size() > MOST_LISTED ? YamlText.comment("and " + (lines.size() - MOST_LISTED) + " more") : "");
    }
}
