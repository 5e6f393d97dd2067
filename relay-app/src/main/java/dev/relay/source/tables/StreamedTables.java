package dev.relay.source.tables;

import static java.util.Objects.requireNonNull;

import dev.relay.event.ChangeEvent;
import dev.relay.event.TableSchema;
import dev.relay.source.slot.Message;
import dev.relay.staging.Mirrored;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The tables as one connection's stream describes them. DDL that is undone between two polls of the catalog shows only
 * here. So before a table's rows are staged, the table is recorded as it is now. If the rows do not fit that record, a
 * snapshot is asked for to follow them.
 */
final class StreamedTables {
    /** How a table's rows become changes. Those of one that is not {@code taken} are dropped. */
    record Table(
            RowFormat format,
            RowFormat.OldRow oldRow,
            @Nullable RuledTable rules,
            boolean taken) {}

    /** What the catalog said of a table, or empty if it had been dropped, once the WAL had reached an LSN. */
    private record Description(Optional<SourceTable> table, long lsn) {}

    private final TableWatch watch;
    private final TableRecords records;
    private final TableCatalog catalog;
    private final List<Message.Relation> arrived = new ArrayList<>();
    private final Map<Long, Message.Relation> relations = new HashMap<>();
    private final Map<Long, Table> tables = new HashMap<>();
    private final Map<Long, Description> descriptions = new HashMap<>();

    /** For each partitioned table, the partitions that send only the key of an old row. */
    private final Map<Long, Set<Long>> sendingKeys = new HashMap<>();

    private long generation;

    StreamedTables(TableWatch watch) {
        this.watch = watch;
        this.records = watch.records();
        this.catalog = watch.catalog();
    }

    void add(Message.Relation relation) {
        arrived.add(relation);
    }

    /** For a row. Before a partition's first row under its root, pgoutput describes the root and then the partition. */
    Table ofRow(long oid, ChangeEvent.Commit commit) {
        int count = arrived.size();
        if (count >= 2 && arrived.get(count - 2).oid() == oid) {
            Message.Relation partition = arrived.remove(count - 1);
            Set<Long> keyOnly = sendingKeys.computeIfAbsent(oid, root -> new HashSet<>());
            if (partition.fullIdentity()) {
                keyOnly.remove(partition.oid());
            } else {
                keyOnly.add(partition.oid());
            }
            recorded(oid, commit).ifPresent(table -> checkStorage(table, partition.oid(), commit));
        }
        return of(oid, commit);
    }

    Table of(long oid, ChangeEvent.Commit commit) {
        if (generation != watch.generation()) {
            generation = watch.generation();
            tables.clear();
            descriptions.clear();
        }
        if (!arrived.isEmpty()) {
            for (Message.Relation relation : arrived) {
                relations.put(relation.oid(), relation);
                tables.remove(relation.oid());
            }
            arrived.clear();
        }
        Table table = tables.get(oid);
        if (table == null) {
            table = derive(requireNonNull(relations.get(oid)), commit);
            tables.put(oid, table);
        }
        return table;
    }

    private Table derive(Message.Relation relation, ChangeEvent.Commit commit) {
        Optional<SourceTable> now = describe(relation.oid(), commit).or(() -> watch.lastSeen(relation.oid()));
        TableSchema schema = watch.formats().of(relation, now.orElse(null));
        recorded(relation.oid(), commit).ifPresent(table -> check(table, relation, schema, commit));

        Mirrored named = records.of(schema.table());
        // These rows go under a name that another table has now.
        TableRecords.state(named)
                .filter(other -> other.oid() != schema.oid())
                .ifPresent(other -> records.snapshotAgain(other, true));
        boolean hasRules = catalog.rulebook().covers(schema.oid(), schema.table());
        RuledTable rules = hasRules
                ? now.flatMap(table -> rulesFor(table, relation, schema, commit))
                        .orElse(null)
                : null;
        boolean unsafe = hasRules && rules == null;
        return new Table(
                unsafe
                        ? new RowFormat(schema, unstored -> 0)
                        : watch.formats().rows(rules == null ? schema : rules.schema()),
                !relation.fullIdentity()
                        ? RowFormat.OldRow.KEY
                        : sendingKeys.getOrDefault(relation.oid(), Set.of()).isEmpty()
                                ? RowFormat.OldRow.WHOLE
                                : RowFormat.OldRow.KEY_OR_WHOLE,
                rules,
                !unsafe
                        && named.state() != null
                        && catalog.selection().takes(schema.table())
                        && now.filter(SourceTable::narrowed).isEmpty());
    }

    /** Empty if the rules cannot be applied to the rows with certainty. They are then dropped, and the table is read anew. */
    private Optional<RuledTable> rulesFor(
            SourceTable table, Message.Relation relation, TableSchema schema, ChangeEvent.Commit commit) {
        Optional<RuledTable> rules = catalog.rulebook()
                .ofStream(
                        relation,
                        table,
                        describe(relation.oid(), commit).isPresent(),
                        schema.keyless() ? List.of() : schema.key())
                .flatMap(found -> RuledTable.of(
                        catalog.primary(),
                        relation,
                        schema,
                        found,
                        watch.formats().maskKey()));
        if (rules.isEmpty()) {
            recorded(relation.oid(), commit).ifPresent(known -> {
                records.snapshotAgain(known, false);
                records.sweep(known);
            });
        }
        return rules;
    }

    /** The table whose rows the stream sends under an OID. One description serves all transactions that came before it. */
    private Optional<SourceTable> describe(long oid, ChangeEvent.Commit commit) {
        Description known = descriptions.get(oid);
        if (known != null && commit.lsn() < known.lsn()) {
            return known.table();
        }
        long before = catalog.lsn();
        Optional<SourceTable> table = catalog.holding(
                oid, watch.lastSeen(oid).filter(root -> root.oid() != oid).isPresent());
        table.filter(found -> found.isReady() && catalog.selection().takes(found.name()))
                .ifPresent(found -> {
                    watch.remember(found);
                    records.record(found, catalog.lsn(), null);
                });
        descriptions.put(oid, new Description(table, before));
        return table;
    }

    /** Empty unless the table still exists, and is mirrored. */
    private Optional<SourceTable> recorded(long oid, ChangeEvent.Commit commit) {
        return describe(oid, commit)
                .flatMap(now -> TableRecords.state(records.of(now.name())).filter(known -> known.oid() == now.oid()));
    }

    private void check(SourceTable table, Message.Relation relation, TableSchema schema, ChangeEvent.Commit commit) {
        // Sinks have nothing yet of a table that is new under its name, so its first snapshot is enough.
        boolean wentAstray = !table.name().equals(schema.table()) && !records.isBeforeRecord(table.oid(), commit);
        if (wentAstray || !table.key().equals(schema.keyless() ? List.of() : schema.key())) {
            records.snapshotAgain(table, true);
        } else if (!table.hasColumns(relation.attributes())) {
            records.snapshotAgain(table, table.key().isEmpty());
        }
        checkStorage(table, relation.oid(), commit);
    }

    /** Asks for a sweep if the rows may since have left the table. The records cannot show that for rows that are older than they are. */
    private void checkStorage(SourceTable table, long oid, ChangeEvent.Commit commit) {
        if ((oid != table.oid() && !table.partitions().containsKey(oid))
                || (records.isBeforeRecord(oid, commit) && catalog.mayHaveLostRows(oid, commit.xid()))) {
            records.sweep(table);
        }
    }

    /** Sinks can only empty a whole table, so one that has lost only some partitions' rows gets a new snapshot. */
    void truncated(long oid, List<Long> together, ChangeEvent.Commit commit) {
        describe(oid, commit)
                .or(() -> watch.lastSeen(oid))
                .filter(table -> table.oid() != oid)
                .flatMap(table -> TableRecords.state(records.of(table.name())))
                .filter(table -> !together.containsAll(table.partitions().keySet()))
                .ifPresent(table -> records.snapshotAgain(table, false));
    }
}
