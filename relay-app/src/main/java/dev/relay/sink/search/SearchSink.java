package dev.relay.sink.search;

import static java.util.Objects.requireNonNull;

import dev.relay.event.ChangeEvent;
import dev.relay.event.EnrichedField;
import dev.relay.event.TableSchema;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.failure.Threads;
import dev.relay.postgres.PgType;
import dev.relay.postgres.TableName;
import dev.relay.sink.Rejections;
import dev.relay.sink.WatchedSink;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/** Sorts a batch by index, makes each index ready, and writes each document's last version. */
final class SearchSink implements WatchedSink.Growing {
    private static final int SLICE_DOCUMENTS = 1_000;

    private final IndexKeeper keeper;
    private final WriteAliases aliases;
    private final SearchDocuments documents;
    private final BulkWriter writer;
    private final Map<Map.Entry<String, TableName>, OpenIndex> indexes = new HashMap<>();
    private boolean failed;

    /** A worker that reopens the sink during an outage has the same id as before, and so fences itself. */
    SearchSink(IndexKeeper keeper, SearchDocuments documents, long worker) {
        this.keeper = keeper;
        this.aliases = keeper.aliases(worker);
        this.documents = documents;
        this.writer = new BulkWriter(keeper.records());
        keeper.records().requireName();
        aliases.fence(worker);
    }

    @Override
    public Optional<String> write(List<ChangeEvent> events, Rejections rejections) {
        failed = true;
        Map<Map.Entry<String, TableName>, List<ChangeEvent>> byIndex = new LinkedHashMap<>();
        for (ChangeEvent event : events) {
            String index = documents.index(event);
            Optional<String> flaw = documents.flaw(event, index, documents.id(event));
            if (flaw.isEmpty() && !rejections.stops(event)) {
                byIndex.computeIfAbsent(Map.entry(index, event.table()), first -> new ArrayList<>())
                        .add(event);
            } else if (flaw.isPresent() && !SearchDocuments.deletes(event)) {
                // A delete of what cannot exist has nothing to do.
                rejections.add(event, flaw.get());
            }
        }
        writer.beginBatch();
        byIndex.forEach((place, own) -> {
            OpenIndex index = indexes.computeIfAbsent(
                    place,
                    first -> new OpenIndex(
                            keeper, aliases, place.getKey(), own.get(0).schema()));
            write(index, rejections.passing(own), rejections);
        });
        if (documents.keepsEvents()) {
            byIndex.forEach((place, own) -> withdraw(requireNonNull(indexes.get(place)), own, rejections));
        }
        failed = false;
        return Optional.empty();
    }

    private void write(OpenIndex index, List<ChangeEvent> events, Rejections rejections) {
        if (events.size() == 1 && events.get(0).op() == ChangeEvent.Op.TRUNCATE) {
            // One that only makes way for a copy is Relay's doing, and spares other people's documents.
            boolean all = events.get(0).commit().xid() != 0;
            index.reader()
                    .scan(IndexReader.ALL, page -> delete(index, page.stream().filter(each -> all || each.isRelays())));
            return;
        }
        fit(index, events);
        HeldDocuments held = new HeldDocuments(documents, index);
        Map<String, Deque<ChangeEvent>> byId = new LinkedHashMap<>();
        for (ChangeEvent event :
                documents.keepsEvents() ? afterErasures(index, held, events) : held.reconciled(events)) {
            byId.computeIfAbsent(documents.id(event), id -> new ArrayDeque<>(1)).add(event);
        }
        // Where a document's last version is refused, the one before it is tried.
        for (List<String> ids = List.copyOf(byId.keySet()); !ids.isEmpty(); ) {
            List<String> again = new ArrayList<>();
            Function<String, BulkItem> encode = id -> new BulkItem(
                    id, documents.source(requireNonNull(byId.get(id)).getLast()));
            encodeAndSend(index, ids, encode, (item, reason) -> {
                Deque<ChangeEvent> versions = requireNonNull(byId.get(item.id()));
                rejections.add(versions.removeLast(), reason);
                if (!versions.isEmpty()) {
                    again.add(item.id());
                }
            });
            ids = again;
        }
    }

    /** Another thread encodes each slice of the documents while the server indexes the slice before it. */
    private void encodeAndSend(
            OpenIndex index,
            List<String> ids,
            Function<String, BulkItem> encode,
            BiConsumer<BulkItem, String> refused) {
        IntFunction<List<BulkItem>> slice = from ->
                ids.stream().skip(from).limit(SLICE_DOCUMENTS).map(encode).toList();
        List<BulkItem> items = slice.apply(0);
        for (int from = SLICE_DOCUMENTS; from < ids.size(); from += SLICE_DOCUMENTS) {
            int start = from;
            CompletableFuture<List<BulkItem>> next = Threads.supply("encode", () -> slice.apply(start));
            writer.send(index.alias(), items, refused);
            items = Threads.join(next);
        }
        writer.send(index.alias(), items, refused);
    }

    /** The newest schema comes first, so that the index is never rebuilt for one that has passed. */
    private void fit(OpenIndex index, List<ChangeEvent> events) {
        Map<TableSchema, Long> schemas = new LinkedHashMap<>();
        Map<String, EnrichedField.Slot> slots = new HashMap<>();
        for (int at = events.size() - 1; at >= 0; at--) {
            ChangeEvent event = events.get(at);
            if (!SearchDocuments.deletes(event)) {
                schemas.putIfAbsent(event.schema(), event.seq());
                event.fields().forEach(field -> slots.putIfAbsent(field.slot().name(), field.slot()));
            }
        }
        Set<String> seen = new HashSet<>();
        schemas.forEach((schema, seq) -> {
            Map<String, PgType> types = documents.types(schema, slots.values());
            types.keySet().removeIf(field -> !seen.add(field));
            index.fit(types, seq);
        });
    }

    /** Deletes all documents of each key that has a tombstone, and returns the events that no tombstone follows. */
    private List<ChangeEvent> afterErasures(OpenIndex index, HeldDocuments held, List<ChangeEvent> events) {
        Map<String, ChangeEvent> tombstones = new HashMap<>();
        events.stream().filter(ChangeEvent::tombstone).forEach(event -> tombstones.put(event.key(), event));
        if (tombstones.isEmpty()) {
            return events;
        }
        held.ofKeys(List.copyOf(tombstones.values()), found -> delete(index, found.stream()));
        return events.stream()
                .filter(event -> !tombstones.containsKey(event.key())
                        || event.seq() > tombstones.get(event.key()).seq())
                .toList();
    }

    /**
     * A bulk request goes on past an item that it refuses, and the later events of that key must wait with it. A replay's
     * document may have been there before, so it stays.
     */
    private void withdraw(OpenIndex index, List<ChangeEvent> events, Rejections rejections) {
        delete(
                index,
                events.stream()
                        .filter(event -> rejections.stops(event) && !event.replay() && !event.tombstone())
                        .map(documents::id)
                        .distinct()
                        .map(id -> new BulkItem(id, null)));
    }

    private void delete(OpenIndex index, Stream<BulkItem> found) {
        writer.send(index.alias(), found.map(BulkItem::deletion).toList(), (item, reason) -> {
            throw Failure.needsPerson(
                    keeper.records().client() + " refuses a delete (" + reason.split(":", 2)[0] + ").");
        });
    }

    @Override
    public int growth() {
        return indexes.size();
    }

    @Override
    public void fence(List<Long> workers) {
        workers.forEach(aliases::fence);
    }

    /** After a failure the server may be down, and whoever takes over removes the aliases. */
    @Override
    public void close() {
        if (!failed && !indexes.isEmpty()) {
            BestEffort.run(() -> aliases.fence(aliases.worker()));
        }
    }
}
