package dev.relay.source.mongodb;

import dev.relay.event.ChangeEvent;
import dev.relay.failure.Interval;
import dev.relay.postgres.TableName;
import dev.relay.staging.Mirrored;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds what the stream does not tell: collections that were there before it or before the filter took them, views,
 * and collections that were rebuilt. A list of the catalog is used only once the stream has caught up with it.
 */
final class CatalogWatch {
    private static final Duration PERIOD = Duration.ofSeconds(5);

    /** {@code overtaken} are the names that the stream has had news of since the list was made. */
    private record Look(Map<TableName, CollectionCatalog.Entry> entries, long time, Set<TableName> overtaken) {}

    private final CollectionCatalog catalog;
    private final TrackedCollections tracked;
    private final Interval period = new Interval(PERIOD);
    private @Nullable Look look;
    private List<TableName> vanished = List.of();

    CatalogWatch(CollectionCatalog catalog, TrackedCollections tracked) {
        this.catalog = catalog;
        this.tracked = tracked;
    }

    void overtake(TableName name) {
        if (look != null) {
            look.overtaken().add(name);
        }
    }

    void lookSoon() {
        period.expire();
    }

    /** Returns whether there is something to commit. */
    boolean reconcile(StreamPosition position) throws Gap {
        if (look == null && period.due()) {
            look = new Look(catalog.entries(), catalog.now(), new HashSet<>());
        }
        Look ripe = look;
        if (ripe == null || !position.covers(ripe.time())) {
            return false;
        }
        look = null;
        List<TableName> differing = differing(catalog.scope(), ripe.entries(), tracked.all())
                .filter(name -> !ripe.overtaken().contains(name))
                .toList();
        if (isSuspicious(differing, ripe)) {
            lookSoon();
            return false;
        }
        differing.forEach(name -> mend(name, ripe.entries().get(name), position.moment()));
        return !differing.isEmpty();
    }

    /**
     * Stops capture, so that a wrong url cannot empty the sinks. It checks twice, since a list may be slightly newer
     * than its cluster time.
     */
    private boolean isSuspicious(List<TableName> differing, Look ripe) throws Gap {
        List<TableName> before = vanished;
        vanished = differing.stream()
                .filter(name -> catalog.scope().takes(name)
                        && tracked.get(name).isMirrored()
                        && !mayBeRebuilt(ripe.entries().get(name)))
                .toList();
        Optional<TableName> confirmed =
                vanished.stream().filter(before::contains).findFirst();
        if (confirmed.isPresent()) {
            throw new Gap(confirmed.get() + " was dropped or replaced, and the change stream did not say so. MongoDB"
                    + " was restored from a backup, or the source's url names another deployment");
        }
        return !vanished.isEmpty();
    }

    /** Resharding and convertToCapped give a collection a new UUID, with no event that is read here. */
    private boolean mayBeRebuilt(CollectionCatalog.@Nullable Entry entry) {
        return entry != null && (entry.capped() || catalog.isSharded());
    }

    private void mend(TableName name, CollectionCatalog.@Nullable Entry entry, ChangeEvent.Commit at) {
        String uuid = entry == null ? null : entry.uuid();
        if (!catalog.scope().takes(name)) {
            tracked.release(name);
        } else if (uuid != null) {
            tracked.snapshot(name, uuid, at);
        } else {
            tracked.drop(name, entry == null ? null : entry.whyLeftOut(), at);
        }
    }

    /** The names whose record is not what the catalog and the filter make it. */
    static Stream<TableName> differing(
            Scope scope, Map<TableName, CollectionCatalog.Entry> entries, Map<TableName, Mirrored> known) {
        return Stream.concat(entries.keySet().stream(), known.keySet().stream())
                .distinct()
                .filter(name -> {
                    CollectionCatalog.Entry entry = entries.get(name);
                    Mirrored was = known.get(name);
                    if (entry == null || was == null) {
                        return was == null || scope.takes(name) || !Mirrored.STALE.equals(was.state());
                    }
                    return !Objects.equals(was.state(), entry.uuid())
                            || !Objects.equals(was.note(), entry.whyLeftOut());
                });
    }
}
