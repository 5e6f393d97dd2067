package dev.relay.init;

import dev.relay.config.Spelling;
import dev.relay.event.Column;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.TableName;
import dev.relay.source.log.LogTable;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A pipeline for one log table. */
public final class LogProposal implements Proposal {
    /**
     * What the user has said. The address and the brokers may hold variables.
     *
     * @param key empty to have one proposed
     * @param id empty for the primary key
     */
    public record Options(
            String source,
            String brokers,
            TableName table,
            List<String> key,
            List<String> id,
            @Nullable String topic) {}

    /** A column that many of a log's entities share. */
    private static final String TENANT = "(?i)(tenant|org|organi[sz]ation|workspace)_?(id|uuid|key)?";

    private final Options options;
    private final LogTable table;
    private final List<String> replicated;
    private final List<ForeignKeyPath> links;
    private final Set<String> keywords;

    /** Reads the catalog, and no row of any table. */
    public LogProposal(Database primary, Options options) {
        Server.usable(primary);
        this.options = options;
        this.table = LogTable.find(primary, options.table());
        this.replicated = table.columns().stream()
                .filter(column -> !column.generated())
                .map(Column::name)
                .toList();
        this.links = primary.query(handle -> ForeignKeyPath.allFrom(handle, table.oid())).stream()
                .filter(link -> replicated.containsAll(link.from()))
                .toList();
        this.keywords =
                primary.query(handle -> handle.select("select word from pg_get_keywords() where catcode in ('R', 'T')")
                        .mapTo(String.class)
                        .set());
    }

    @Override
    public String name() {
        return YamlText.pipelineName(options.table().name(), "events");
    }

    @Override
    public String summary() {
        return "ordered by " + String.join(", ", key());
    }

    private List<String> key() {
        if (!options.key().isEmpty()) {
            return known("--key", options.key());
        }
        return column("aggregate_?id")
                .map(List::of)
                .or(() -> possibleKeys().findFirst())
                .orElseGet(this::id);
    }

    /**
     * The most selective first, since all events of one key go through one worker. Where statistics do not tell, as in
     * an empty database, a table is taken to have more rows than one that it refers to.
     */
    private Stream<List<String>> possibleKeys() {
        Stream<List<String>> declared = links.stream()
                .filter(link -> !link.many() && !link.table().equals(options.table()))
                .sorted(Comparator.comparing(ForeignKeyPath::required)
                        .thenComparingLong(ForeignKeyPath::rows)
                        .thenComparingLong(ForeignKeyPath::sharedParents)
                        .reversed())
                .map(ForeignKeyPath::from);
        Stream<List<String>> byName = replicated.stream()
                .filter(column -> column.endsWith("_id"))
                .map(List::of)
                .filter(columns -> !columns.equals(id()));
        return Stream.concat(declared, byName)
                .sorted(Comparator.comparing(columns -> columns.stream().allMatch(column -> column.matches(TENANT))));
    }

    private List<String> id() {
        if (!options.id().isEmpty()) {
            return known("--id", options.id());
        }
        if (!table.primaryKey().isEmpty() && replicated.containsAll(table.primaryKey())) {
            return table.partitionKey()
                    .id(table.primaryKey())
                    .orElseThrow(
                            () -> Failure.usage(
                                    table.partitionKey().cause(options.table())
                                            + " under another primary key. Name the columns that identify a row, and never change, with --id."));
        }
        return column("id")
                .map(List::of)
                .orElseThrow(
                        () -> Failure.usage(
                                options.table()
                                        + " has no primary key that replication sends. Name the columns that identify a row with --id."));
    }

    private List<String> known(String option, List<String> names) {
        for (String name : names) {
            if (!replicated.contains(name)) {
                throw Failure.usage(option + " names \"" + name + "\", which is not a column that " + options.table()
                        + " replicates. " + Spelling.hint(name, replicated));
            }
        }
        return names.stream().distinct().toList();
    }

    private Optional<String> column(String pattern) {
        return replicated.stream()
                .filter(name -> name.matches("(?i)" + pattern))
                .findFirst();
    }

    @Override
    public String settings() {
        return source() + (isOutbox() ? "" : enrichments()) + sink();
    }

    @Override
    public List<String> warnings() {
        return warning().stream().toList();
    }

    private Optional<String> warning() {
        return table.partitionKey().warning(options.table(), id());
    }

    private String source() {
        return """
                source:
                  # Each INSERT committed after `relay setup` is an event. `relay backfill` sends older rows.
                  type: log
                  url: %s
                  # subscription_url: the same primary, if staging's server reaches it by another address
                  table: %s
                  # Events with one key keep their commit order, and share a Kafka partition.
                  key: %s
                """.formatted(
                                YamlText.template(options.source()),
                                YamlText.value(options.table().toString()),
                                YamlText.words(key()))
                + warning().map(text -> "  " + YamlText.comment(text)).orElse("")
                + (id().equals(table.primaryKey()) && warning().isEmpty()
                        ? ""
                        : "  # What identifies a row. It needs an index.\n  id: " + YamlText.words(id()) + "\n");
    }

    private String enrichments() {
        return new Enrichments(table.columns().stream().map(Column::name).toList(), keywords).section(links);
    }

    private boolean isOutbox() {
        return List.of("aggregate_?id", "aggregate_?type", "payload").stream()
                .allMatch(pattern -> column(pattern).isPresent());
    }

    private String sink() {
        String topic = isOutbox() ? "outbox.event.{" + column("aggregate_?type").orElseThrow() + "}" : name();
        return """
                sinks:
                  - type: kafka
                    brokers: %s
                    topic: %s
                """.formatted(
                                YamlText.template(options.brokers()),
                                YamlText.value(options.topic() == null ? topic : options.topic()))
                + (isOutbox()
                        ? "    # As Debezium's outbox router sends it: see docs/from-debezium.md.\n    value: "
                                + column("payload").orElseThrow() + "\n"
                        : "")
                + "    # properties: TLS and SASL go here; see docs/security.md\n";
    }
}
