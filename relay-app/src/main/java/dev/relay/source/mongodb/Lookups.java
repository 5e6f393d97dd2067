package dev.relay.source.mongodb;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;

import dev.relay.postgres.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.bson.RawBsonDocument;

/** The documents that a batch's events came without, as they are now: a query for each collection, as far as memory allows. */
final class Lookups {
    private static final int MAX_BYTES = 8 << 20;

    private record Address(TableName collection, String key) {}

    private final DocumentReader reader;
    private final Map<Address, RawBsonDocument> fetched = new HashMap<>();
    private final Set<TableName> complete = new HashSet<>();
    private long bytes;

    Lookups(DocumentReader reader, Map<TableName, Set<String>> wanted) {
        this.reader = reader;
        wanted.forEach((collection, keys) -> {
            if (bytes < MAX_BYTES && reader.byKeys(collection, keys, found -> keep(collection, found))) {
                complete.add(collection);
            }
        });
    }

    private boolean keep(TableName collection, RawBsonDocument document) {
        fetched.put(new Address(collection, DocumentReader.key(document)), document);
        bytes += DocumentReader.size(document);
        return bytes < MAX_BYTES;
    }

    /** Empty if it has gone since, which a later event tells. */
    Optional<RawBsonDocument> document(StreamEvent event) {

        RawBsonDocument known = fetched.get(new Address(event.collection(), key(event)));
        if (known != null || complete.contains(event.collection())) {
            return Optional.ofNullable(known);
        }
        List<RawBsonDocument> found = new ArrayList<>();
        reader.byKeys(event.collection(), List.of(key(event)), found::add);
        return found.stream().findAny();
    }

    static Map<TableName, Set<String>> keys(Stream<StreamEvent> events) {
        return events.collect(groupingBy(StreamEvent::collection, mapping(Lookups::key, toSet())));
    }

    static String key(StreamEvent event) {
        return requireNonNull(event.key());
    }
}
