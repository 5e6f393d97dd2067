package dev.relay.sink.file;

import static java.util.stream.Collectors.groupingBy;

import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.postgres.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** Keeps two tables out of one collection, where each would overwrite the other's rows. One thread. */
final class CollectionOwners {
    private final FileSinkConfig config;
    private final Supplier<List<TableName>> mirrored;
    private final Map<TableName, Optional<String>> verdicts = new HashMap<>();
    private Map<String, List<TableName>> owners = Map.of();

    CollectionOwners(FileSinkConfig config, Supplier<List<TableName>> mirrored) {
        this.config = config;
        this.mirrored = mirrored;
    }

    /**
     * Throws a {@link Failure} if the table shares its collection. If it is no longer mirrored, as after that was
     * mended, returns why its last changes cannot be written.
     */
    Optional<String> refusal(TableSchema schema) {
        return verdicts.computeIfAbsent(schema.table(), table -> {
            String collection = collection(schema, table);
            if (!owners.getOrDefault(collection, List.of()).contains(table)) {
                owners = mirrored.get().stream().collect(groupingBy(other -> collection(schema, other)));
            }
            List<TableName> sharing = owners.getOrDefault(collection, List.of());
            if (!sharing.contains(table)) {
                return sharing.stream().findAny().map(owner -> "the collection " + collection + " is for " + owner);
            }
            if (sharing.size() > 1) {
                throw Failure.needsPerson(
                        "sink " + config.name() + ": the collection " + collection
                                + " would hold both " + sharing.get(0) + " and " + sharing.get(1)
                                + ". Put {table} in the sink's collection, with {schema} if that is not enough, or exclude one.");
            }
            return Optional.empty();
        });
    }

    private String collection(TableSchema origin, TableName table) {
        return config.collections().fill(origin.cluster(), origin.database(), table);
    }
}
