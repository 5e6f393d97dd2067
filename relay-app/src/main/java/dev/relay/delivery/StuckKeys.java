package dev.relay.delivery;

import dev.relay.event.PendingEvent;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The keys of batches that the sink has postponed whole. It may need to see another event succeed before it can blame
 * theirs, and one huge event can fill a batch. So the next batch looks past them.
 */
final class StuckKeys {
    /** With more keys than this, the fault is plainly the sink's, and looking further would only load the servers. */
    private static final int MOST_KEYS = 64;

    private static final int MOST_PAGES = 20;

    private final Set<String> keys = new HashSet<>();

    boolean exist() {
        return !keys.isEmpty();
    }

    void note(BatchMaker.Batch batch, Postponed postponed) {
        if (postponed.events().size() < batch.events().size()) {
            keys.clear();
            return;
        }
        for (PendingEvent event : batch.events()) {
            if (keys.size() <= MOST_KEYS) {
                keys.add(event.staged().parkingKey());
            }
        }
    }

    /** The oldest events and, if all of them are stuck, the next that are not. The reader must be rewound afterwards. */
    BatchMaker.Batch read(Supplier<BatchMaker.Batch> pages) {
        BatchMaker.Batch first = pages.get();
        if (first.events().isEmpty()) {
            keys.clear();
        }
        List<PendingEvent> beyond = List.of();
        boolean more =
                first.readAhead() && keys.size() <= MOST_KEYS && others(first).isEmpty();
        for (int count = 0; more && count < MOST_PAGES; count++) {
            BatchMaker.Batch page = pages.get();
            beyond = others(page);
            more = page.readAhead() && beyond.isEmpty();
        }
        return new BatchMaker.Batch(
                Stream.concat(first.events().stream(), beyond.stream()).toList(), first.through(), first.full(), false);
    }

    private List<PendingEvent> others(BatchMaker.Batch batch) {
        return batch.events().stream()
                .filter(event -> !keys.contains(event.staged().parkingKey()))
                .toList();
    }
}
