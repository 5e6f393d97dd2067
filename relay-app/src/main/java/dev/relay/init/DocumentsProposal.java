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
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A pipeline of documents, from the foreign keys. The root embeds the rows that it refers to and those that refer to it.
 * Below that, only references are followed, since arrays of arrays soon hold the whole database.
 */
public final class DocumentsProposal implements Proposal {
    private static final int MAX_DEPTH = 3;
    private static final int MAX_EMBEDS = 30;

    /** What the user has said. The address and the brokers may hold variables. */
    public record Options(
            String source,
            String brokers,
            TableName root,
            @Nullable String topic) {}

    private final Database primary;
    private final Options options;
    private final Map<TableName, List<ForeignKeyPath>> paths = new HashMap<>();
    private final Set<String> warnings = new LinkedHashSet<>();
    private final String tree;

    private int embeds;

    /** Reads the catalog, and no row of any table. */
    public DocumentsProposal(Database primary, Options options) {
        Server.usable(primary);
        this.primary = primary;
        this.options = options;
        TableName root = options.root();
        TableSurvey.Entry entry = survey(root).orElseThrow(this::noSuchTable);
        if (entry.unfit() != null || entry.key().isEmpty()) {
            throw Failure.needsPerson(root + " cannot be the root of documents: "
                    + (entry.unfit() == null ? "it has no key. Give it a primary key." : entry.unfit()));
        }
        this.tree = level(List.of(root), entry.key(), true);
    }

    private Failure noSuchTable() {
        List<String> names = new TableSurvey(primary, List.of())
                .allNames().stream().map(TableName::toString).toList();
        return Failure.needsPerson(primary + " has no table " + options.root() + ". "
                + Spelling.hint(options.root().toString(), names));
    }

    private Optional<TableSurvey.Entry> survey(TableName table) {
        return new TableSurvey(primary, List.of(NamePattern.parse(table.sql())))
                .matching().stream().findAny();
    }

    private List<ForeignKeyPath> paths(TableName table) {
        return paths.computeIfAbsent(table, first -> {
            long oid = primary.one("""
                    select c.oid::int8 from pg_class c join pg_namespace n on n.oid = relnamespace
                    where nspname = ? and relname = ?
                    """, long.class, table);
            return primary.query(handle -> ForeignKeyPath.allFrom(handle, oid));
        });
    }

    private List<String> columns(TableName table) {
        return primary.list("""
                select attname from pg_attribute join pg_class c on c.oid = attrelid join pg_namespace n on n.oid = relnamespace
                where nspname = ? and relname = ? and attnum > 0 and not attisdropped order by attnum
                """, String.class, table);
    }

    /** The keys of the last of the tables, which stands below the others. The {@code kept} columns cannot be left out. */
    private String level(List<TableName> branch, List<String> kept, boolean descends) {
        TableName table = branch.get(branch.size() - 1);
        List<String> columns = columns(table);
        // The user has asked for the root's rows, but not for the people in other tables.
        List<String> sensitive = columns.stream()
                .filter(column -> !kept.contains(column))
                .filter(column -> SensitiveColumns.looksSecret(column)
                        || (branch.size() > 1 && SensitiveColumns.looksPersonal(table.name(), column)))
                .toList();
        Set<String> taken = new HashSet<>(columns);
        StringBuilder members = new StringBuilder();
        for (ForeignKeyPath path : descends && branch.size() <= MAX_DEPTH ? paths(table) : List.<ForeignKeyPath>of()) {
            boolean wanted = path.many()
                    ? branch.size() == 1 && refersBack(path, table)
                    : branch.size() == 1 || !branch.contains(path.table());
            if (wanted && hasRoom() && isFit(path.table())) {
                members.append(embed(branch, path, taken).indent(2));
            }
        }
        return (sensitive.isEmpty()
                        ? ""
                        : "# These look secret or personal. To send one, remove it from this list.\nexclude_columns: "
                                + YamlText.words(sensitive) + "\n")
                + (members.isEmpty() ? "" : "embed:\n" + members);
    }

    /** False for a table that only refers to the same rows as this one does. */
    private boolean refersBack(ForeignKeyPath path, TableName table) {
        return paths(path.table()).stream()
                .anyMatch(back -> !back.many()
                        && back.table().equals(table)
                        && back.from().equals(path.to()));
    }

    private boolean hasRoom() {
        if (embeds == MAX_EMBEDS) {
            warnings.add("the foreign keys lead further, but the file has only the first " + MAX_EMBEDS + " embeds.");
        }
        return embeds < MAX_EMBEDS;
    }

    private boolean isFit(TableName table) {
        Optional<String> unfit = survey(table)
                .map(entry -> Optional.ofNullable(entry.unfit()))
                .orElse(Optional.of("it is a partition, which is captured only with its parent."));
        unfit.ifPresent(reason -> warnings.add(table + " is left out: " + reason));
        return unfit.isEmpty();
    }

    private String embed(List<TableName> branch, ForeignKeyPath path, Set<String> taken) {
        embeds++;
        ForeignKeyPath far = path.many() ? farSide(path).orElse(null) : null;
        TableName table = far == null ? path.table() : far.table();
        boolean isOneToOne = !path.primaryKey().isEmpty() && path.to().containsAll(path.primaryKey());
        String keys = "table: " + YamlText.value(table.toString()) + "\n"
                + (far == null
                        ? ""
                        : "through: {table: " + YamlText.word(path.table().toString()) + ", match: " + path.match()
                                + "}\n")
                + "match: " + (far == null ? path : far).match() + "\n"
                + (path.many() && !isOneToOne ? "many: true\n" : "");
        List<TableName> below = Stream.concat(branch.stream(), Stream.of(table)).toList();
        String name = Enrichments.unused(far == null ? path.memberName() : table.name(), taken);
        return YamlText.key(name) + ":\n" + (keys + level(below, List.of(), !branch.contains(table))).indent(2);
    }

    /** The other reference of a link table: one that has two, and beside them only its own key and timestamps. */
    private Optional<ForeignKeyPath> farSide(ForeignKeyPath link) {
        List<ForeignKeyPath> others = paths(link.table()).stream()
                .filter(path -> !path.many() && !path.from().equals(link.to()))
                .toList();
        if (others.size() != 1) {
            return Optional.empty();
        }
        List<String> own = new ArrayList<>(columns(link.table()));
        own.removeAll(link.to());
        own.removeAll(others.get(0).from());
        boolean isEntity = paths(link.table()).stream().anyMatch(path -> path.many() && refersBack(path, link.table()));
        own.removeIf(column -> link.primaryKey().equals(List.of(column))
                || column.matches("(?i)(created|updated|inserted|modified)(_?at|_?on)?|last_?(update|modified)d?"));
        return own.isEmpty() && !isEntity
                ? Optional.of(others.get(0)).filter(far -> isFit(far.table()))
                : Optional.empty();
    }

    @Override
    public String name() {
        return YamlText.pipelineName(options.root().name(), "documents");
    }

    @Override
    public String summary() {
        return "of documents with " + Quantities.counted(embeds, "embed");
    }

    @Override
    public List<String> warnings() {
        return List.copyOf(warnings);
    }

    @Override
    public String settings() {
        return """
                source:
                  # A document for each row, sent again when any row in it changes. See docs/documents.md.
                  # Remove the embeds that consumers do not need, and keep columns back with `columns` or `exclude_columns`.
                  type: documents
                  url: %s
                  table: %s
                %s
                sinks:
                  - type: kafka
                    brokers: %s
                    topic: %s
                    # properties: TLS and SASL go here; see docs/security.md
                """.formatted(
                        YamlText.template(options.source()),
                        YamlText.value(options.root().toString()),
                        (warnings.stream().map(YamlText::comment).collect(joining()) + tree)
                                .indent(2)
                                .stripTrailing(),
                        YamlText.template(options.brokers()),
                        YamlText.value(options.topic() == null ? name() : options.topic()));
    }
}
