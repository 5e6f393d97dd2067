package dev.relay.source.tables;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.config.MaskKey;
import dev.relay.config.NamePattern;
import dev.relay.config.TableRules;
import dev.relay.config.TablesSource;
import dev.relay.postgres.Database;
import dev.relay.postgres.Queries;
import dev.relay.postgres.Server;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.Message;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.io.function.Uncheck;
import org.jspecify.annotations.Nullable;

/** Finds the file's rules for each table, whatever it and its columns have been renamed to. One thread. */
final class Rulebook {
    private static final ObjectMapper JSON = new ObjectMapper();

    private final List<TableRules> rules;
    private final List<NamePattern> patterns;
    private final @Nullable MaskKey maskKey;
    private final String server;
    private final List<NameHistory> histories;
    private final Set<Long> unsaved = new HashSet<>();

    /** The rules for the rows of a stream, and the positions of its columns. */
    record Streamed(Rules rules, Map<String, Integer> schema) {}

    private Rulebook(List<TableRules> rules, @Nullable MaskKey maskKey, String server, List<NameHistory> histories) {
        this.rules = rules;
        this.patterns = rules.stream().map(TableRules::pattern).toList();
        this.maskKey = maskKey;
        this.server = server;
        this.histories = new ArrayList<>(histories);
    }

    static Rulebook none() {
        return new Rulebook(List.of(), null, "", List.of());
    }

    static Rulebook of(TablesSource config, Database primary, Database staging, String pipeline) {
        if (config.rules().isEmpty()) {
            return none();
        }
        // Setup checks the rules before it migrates staging.
        List<NameHistory> stored = staging.one("select to_regclass('relay.name_histories') is null", boolean.class)
                ? List.of()
                : staging
                        .list("select history from relay.name_histories where pipeline = ?", String.class, pipeline)
                        .stream()
                        .map(json -> Uncheck.get(() -> JSON.readValue(json, NameHistory.class)))
                        .toList();
        return new Rulebook(config.rules(), config.maskKey(), Server.of(primary).identity(), stored);
    }

    /** Stores what has been learnt since the last call. */
    void save(Queries staging, String pipeline) {
        unsaved.forEach(oid -> staging.update(
                """
                insert into relay.name_histories values (?, ?, ?, ?)
                on conflict (pipeline, server, relation) do update set history = excluded.history
                """, pipeline, server, oid, JSON.valueToTree(historyOf(oid)).toString()));
        unsaved.clear();
    }

    private NameHistory historyOf(long oid) {
        return histories.stream()
                .filter(known -> known.oid() == oid && known.server().equals(server))
                .findAny()
                .orElseGet(() -> NameHistory.empty(server, oid));
    }

    private void keep(NameHistory history) {
        NameHistory old = historyOf(history.oid());
        if (!old.equals(history)) {
            histories.remove(old);
            histories.add(history);
            unsaved.add(history.oid());
        }
    }

    /** The histories of all tables that have had one of these names. */
    private List<NameHistory> lineage(List<TableName> names) {
        return histories.stream()
                .filter(known -> !Collections.disjoint(known.names(), names))
                .toList();
    }

    /** For a table that has none yet, that of the table which it was a partition of, or whose name it has taken. */
    private NameHistory historyOf(SourceTable table) {
        NameHistory own = historyOf(table.oid());
        Stream<NameHistory> parents = histories.stream()
                .filter(known -> known.server().equals(server)
                        && (known.partitions().contains(table.oid())
                                || !Collections.disjoint(
                                        known.partitions(), table.partitions().keySet())));
        return !own.names().isEmpty()
                ? own
                : Stream.concat(histories.stream().filter(known -> known.names().contains(table.name())), parents)
                        .reduce((earlier, later) -> later)
                        .map(known -> known.continuedBy(server, table))
                        .orElse(own);
    }

    /** The given one is last. */
    private List<TableName> namesOf(long oid, TableName name) {
        return NameHistory.withLast(historyOf(oid).names(), name);
    }

    private List<TableRules> matching(List<TableName> names) {
        return IntStream.range(0, rules.size())
                .filter(index -> names.stream().anyMatch(patterns.get(index)::matches))
                .mapToObj(rules::get)
                .toList();
    }

    List<TableRules> rules() {
        return rules;
    }

    /** Whether any table has ever come under a rule. */
    boolean hasMatched(TableRules rule) {
        return histories.stream().anyMatch(known -> matching(known.names()).contains(rule));
    }

    /** For a table that has been through {@link #apply}. */
    RuleReader readerOf(SourceTable table) {
        return reader(table.oid(), table.name(), table.schema());
    }

    private RuleReader reader(long oid, TableName name, Map<String, Integer> schema) {
        List<TableName> names = namesOf(oid, name);
        return new RuleReader(matching(names), historyOf(oid), lineage(names), schema);
    }

    /** The table with its rules, if it has any. Rules that do not fit it make it unfit, so nothing of it is sent. */
    SourceTable apply(SourceTable table, Database primary) {
        NameHistory history = historyOf(table);
        List<TableName> names = NameHistory.withLast(history.names(), table.name());
        List<TableRules> own = matching(names);
        if (own.isEmpty()) {
            return table;
        }
        keep(history.seeing(table, names, own.toString()));
        Rules found = readerOf(table).read(table.key(), maskKey);
        return table.with(RowEvaluator.mistakeInCondition(primary, table, found)
                .map(found::withMistake)
                .orElse(found));
    }

    /** Whether rows that the stream sends under this name, of the table that has the OID, come under any rule. */
    boolean covers(long oid, TableName name) {
        return !matching(namesOf(oid, name)).isEmpty();
    }

    /**
     * Empty if it cannot be known which columns the stream's are, since they were renamed and some were dropped while
     * capture was not looking.
     *
     * @param table as it was last seen
     * @param exists it is as the catalog had it after these rows were written
     */
    Optional<Streamed> ofStream(Message.Relation relation, SourceTable table, boolean exists, List<String> key) {
        List<String> names =
                relation.attributes().stream().map(Message.Attribute::name).toList();
        NameHistory history = historyOf(table.oid());
        if (history.names().isEmpty()) {
            return Optional.empty();
        }
        Optional<Map<String, Integer>> positions = history.positionsOf(names, !table.piecewise());
        List<SourceTable.Attribute> sent =
                table.attributes().stream().filter(own -> !own.computed()).toList();
        if (positions.isEmpty()
                && exists
                && !table.piecewise()
                && table.positions() == table.attributes().size()
                && names.size() <= sent.size()) {
            Map<String, Integer> counted = new LinkedHashMap<>();
            names.forEach(name -> counted.put(name, sent.get(counted.size()).position()));
            keep(history.withPast(counted));
            positions = Optional.of(counted);
        }
        return positions.map(schema -> {
            table.attributes().stream()
                    .filter(SourceTable.Attribute::computed)
                    .forEach(computed -> schema.putIfAbsent(computed.name(), computed.position()));
            return new Streamed(reader(table.oid(), table.name(), schema).read(key, maskKey), schema);
        });
    }
}
