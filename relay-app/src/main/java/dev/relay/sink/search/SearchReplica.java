package dev.relay.sink.search;

import static java.util.Objects.requireNonNull;

import dev.relay.encoding.RowDigest;
import dev.relay.event.ChangeEvent;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.postgres.TableName;
import dev.relay.sink.Replica;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Reads a mirror's indexes back. */
record SearchReplica(IndexKeeper keeper, SearchDocuments documents, Map<TableName, TableSchema> tables)
        implements Replica {
    @Override
    public Set<String> differing(List<ChangeEvent> rows) {
        Map<String, ChangeEvent> differing = new HashMap<>();
        rows.forEach(row -> differing.put(row.key(), row));
        if (!rows.isEmpty()) {
            TableSchema table = rows.get(0).schema();
            FieldNames fields = documents.fields(table);
            RowDigest digest = new RowDigest(
                    table,
                    keeper.stream().enrichments().stream().map(fields::of).toList());
            find(table, List.copyOf(differing.keySet()), true, (key, document) -> {
                byte[] wanted = requireNonNull(documents.source(requireNonNull(differing.get(key))));
                byte[] held = requireNonNull(document.source());
                if (Arrays.equals(wanted, held) || digest.of(wanted) == digest.of(held)) {
                    differing.remove(key);
                }
            });
        }
        return differing.keySet();
    }

    @Override
    public void keys(TableName table, Consumer<List<String>> keys) {
        keys(table(table), document -> true, keys);
    }

    @Override
    public void ownKeys(TableName table, Consumer<List<String>> keys) {
        keys(table(table), BulkItem::isRelays, keys);
    }

    private void keys(TableSchema table, Predicate<BulkItem> chosen, Consumer<List<String>> keys) {
        String index = keeper.config().index().fill(table);
        // A table that has moved to another schema may have the index that it had under its former name.
        tables.forEach((other, sharing) -> {
            if (!other.equals(table.table())
                    && keeper.config().index().fill(sharing).equals(index)) {
                throw Failure.needsPerson(IndexClaim.shared(index, other, table.table()));
            }
        });
        DocumentIds ids = documents.ids(table);
        reader(table)
                .ifPresent(reader -> reader.scan(
                        IndexReader.ALL,
                        page -> keys.accept(page.stream()
                                .filter(chosen)
                                .map(BulkItem::id)
                                .map(ids::key)
                                .toList())));
    }

    @Override
    public Set<String> held(TableName table, Collection<String> keys) {
        Set<String> held = new HashSet<>();
        find(table(table), keys, false, (key, document) -> held.add(key));
        return held;
    }

    private void find(
            TableSchema table, Collection<String> keys, boolean withSources, BiConsumer<String, BulkItem> found) {
        Map<String, String> byId = new HashMap<>();
        keys.forEach(key -> byId.put(documents.ids(table).id(key), key));
        byId.keySet().removeIf(id -> DocumentIds.flaw(id).isPresent());
        reader(table)
                .ifPresent(reader -> reader.get(
                        byId.keySet(),
                        withSources,
                        page -> page.forEach(
                                document -> found.accept(requireNonNull(byId.get(document.id())), document))));
    }

    /** Empty if no index can have the table's name. */
    private Optional<IndexReader> reader(TableSchema table) {
        return Optional.of(keeper.config().index().fill(table))
                .filter(index -> IndexTemplate.flaw(index).isEmpty())
                .map(index -> new IndexReader(keeper.records().client(), index));
    }

    private TableSchema table(TableName name) {
        TableSchema table = tables.get(name);
        if (table == null) {
            throw Failure.needsPerson(name + " can no longer be mirrored. See why with relay status.");
        }
        return table;
    }

    @Override
    public void close() {}
}
