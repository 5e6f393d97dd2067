package dev.relay.sink.sql;

import dev.relay.documents.ColumnMapping;
import dev.relay.documents.LiveMapping;
import dev.relay.documents.Namespace;
import dev.relay.documents.Table;
import dev.relay.event.Origin;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.postgres.TableName;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes and alters collections' tables as one worker's documents need, and remembers the mappings that result. */
final class MirrorTables {
    private static final Logger LOG = LoggerFactory.getLogger(MirrorTables.class);

    private record Known(LiveMapping mapping, long version) {}

    private final SqlSession session;
    private final Fence fence;
    private final Origin origin;
    private final Consumer<TableName> repair;
    private final Records records;
    private final Mappings mappings;
    private final Map<Namespace, Known> known = new HashMap<>();
    private final Set<Namespace> indexesPutOff = new HashSet<>();
    private final Interval indexRetry = new Interval(Duration.ofMinutes(1));
    private int preparations;

    MirrorTables(SqlSession session, Fence fence, Origin origin, Consumer<TableName> repair) {
        this.repair = repair;
        this.session = session;
        this.fence = fence;
        this.origin = origin;
        this.records = new Records(session);
        this.mappings = new Mappings(session, origin);
    }

    /**
     * Those of the collections that need {@link #prepare} first. Another worker may have added a child table, which
     * holds old rows of a document that is now this worker's.
     */
    List<Namespace> outdated(List<Namespace> namespaces) {
        if (!indexesPutOff.isEmpty() && indexRetry.due()) {
            known.keySet().removeAll(indexesPutOff);
        }
        Map<Namespace, Long> versions = records.versions(origin, namespaces);
        return namespaces.stream()
                .filter(namespace -> {
                    Known found = known.get(namespace);
                    return found == null
                            || found.mapping().hasGrown()
                            || found.version() != versions.getOrDefault(namespace, 0L);
                })
                .toList();
    }

    int preparations() {
        return preparations;
    }

    /** Of a collection that has been prepared. */
    LiveMapping mapping(Namespace namespace) {
        return known.computeIfAbsent(namespace, unknown -> {
                    throw new IllegalStateException("not prepared");
                })
                .mapping();
    }

    /** Lets the newest mapping grow, stores it and brings the server in step. Outside any transaction. */
    LiveMapping prepare(Namespace namespace, Consumer<LiveMapping> growth) throws SQLException {
        preparations++;
        return session.alone(() -> {
            fence.hold();
            Mappings.Loaded loaded = mappings.load(namespace, true);
            LiveMapping mapping = loaded.mapping();
            Records.Stored stored = loaded.stored();
            Set<ColumnMapping> before = stored == null ? Set.of() : Set.copyOf(ColumnMapping.of(mapping.collection()));
            growth.accept(mapping);
            LiveMapping.Plan plan = mapping.plan();
            execute(plan.obstacles());
            Records.Stored saved = save(mapping, stored, before);
            execute(plan.tables());
            if (!saved.applied()) {
                records.markApplied(namespace);
            }
            if (stored != null && stored.applied()) {
                warnOf(loaded.lacking());
            }
            if (!saved.owner().equals(origin)) {
                // The rows are an earlier setup's, and a first copy would not remove those deleted since.
                repair.accept(new TableName(namespace.database(), namespace.collection()));
                saved = new Records.Stored(origin, saved.version() + 1, saved.mapping(), true);
                records.save(mapping, saved, List.of());
            }
            indexesPutOff.remove(namespace);
            attempt(namespace, plan.indexDrops());
            attempt(namespace, plan.indexes());
            known.put(namespace, new Known(mapping, saved.version()));
            return mapping;
        });
    }

    /** TRUNCATE would wait for every reader, and show older transactions an empty table. */
    void empty(LiveMapping mapping) throws SQLException {
        session.transaction(() -> {
            fence.hold();
            for (Table table : mapping.collection().tables()) {
                session.executeLong("DELETE FROM " + table.sql());
            }
            return true;
        });
    }

    private Records.Stored save(LiveMapping mapping, Records.@Nullable Stored stored, Set<ColumnMapping> before)
            throws SQLException {
        String text = mapping.save();
        if (stored != null && stored.mapping().equals(text)) {
            return stored;
        }
        Records.Stored saved = stored == null
                ? new Records.Stored(origin, 1, text, false)
                : new Records.Stored(stored.owner(), stored.version() + 1, text, false);
        records.save(
                mapping,
                saved,
                ColumnMapping.of(mapping.collection()).stream()
                        .filter(place -> !before.contains(place))
                        .toList());
        return saved;
    }

    private void execute(List<String> statements) throws SQLException {
        for (String statement : statements) {
            session.executeLong(statement);
        }
    }

    private void warnOf(List<String> made) {
        if (!made.isEmpty()) {
            LOG.warn(
                    "{}: {} had lost {}{}, which is made again. Check its rows with: relay verify {}",
                    origin.pipeline(),
                    session.server(),
                    made.get(0),
                    made.size() > 1 ? " and " + (made.size() - 1) + " more" : "",
                    origin.pipeline());
        }
    }

    /** Data never waits for an index that cannot be built or dropped. It is tried again with a later batch. */
    private void attempt(Namespace namespace, List<String> statements) throws SQLException {
        for (String statement : statements) {
            try {
                session.executeLong(statement);
            } catch (SQLException error) {
                if (!session.isOpen()) {
                    throw error;
                }
                indexesPutOff.add(namespace);
                indexRetry.restart();
                Failure failure = session.server().failure(error);
                LOG.warn(
                        "{}: a change to the indexes of {} is put off: {}",
                        origin.pipeline(),
                        namespace,
                        failure.text());
                if (failure.kind() == Failure.Kind.UNAVAILABLE) {
                    // Each of the others would wait as long.
                    return;
                }
            }
        }
    }
}
