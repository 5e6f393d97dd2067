package dev.relay.source.tree;

import static java.util.Objects.requireNonNull;

import dev.relay.enrich.TransactionWait;
import dev.relay.event.ChangeEvent;
import dev.relay.event.ChangeEvent.Op;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.source.tree.LevelFilter.Verdict;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.SnapshotRequest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one tree's links in step with its tables' changes, and marks the roots of the documents that they affect.
 * Workers build from the primary's present, which is ahead of the stream. So a document may show any state that a row has
 * been in, and each change marks, even one that the next undoes. One thread.
 */
final class Linker {
    /** How many rows of a level one batch of live changes may reach before it is put off. */
    private static final int LIVE_PAGE = 500;

    private static final int ROOTS_AT_A_TIME = 5_000;

    /** A change as capture gave it. A {@code silent} one is of a snapshot for no sink, which only renews the links. */
    record Change(ChangeEvent event, boolean replay, List<String> done, boolean silent) {
        boolean isFromSnapshot() {
            return event.commit().xid() == 0;
        }
    }

    /** Which kinds of snapshot of a table have yet to finish, apart from backfills. */
    private record Pending(boolean whole, boolean rows, boolean keys) {}

    private final Database primary;
    private final CaptureWriter captureWriter;
    private final TreeRecord.Stored stored;
    private final Level root;
    private final Links links;
    private final FanOut fanOut;
    private final Marks marks;
    private final Map<TableName, List<Level>> levels = new HashMap<>();
    private final Map<String, LinkFormat> formats = new HashMap<>();

    private boolean hasRoots;
    private boolean affected;

    Linker(Database primary, CaptureWriter captureWriter, TreeRecord.Stored stored, byte[] secret) {
        this.primary = primary;
        this.captureWriter = captureWriter;
        this.stored = stored;
        this.root = stored.tree().root();
        this.links = new Links(captureWriter, stored.ids());
        this.fanOut = new FanOut(captureWriter, links, stored.tree());
        this.marks = new Marks(captureWriter, stored.document());
        for (Level level : stored.tree().levels()) {
            levels.computeIfAbsent(level.table(), table -> new ArrayList<>()).add(level);
            formats.put(level.place(), new LinkFormat(level, secret));
        }
    }

    private List<Level> levelsOf(TableName table) {
        return levels.getOrDefault(table, List.of());
    }

    /** Takes changes of rows, in the stream's order. */
    void apply(List<Change> changes) {
        Map<TableName, List<Change>> byTable = new LinkedHashMap<>();
        changes.forEach(change -> byTable.computeIfAbsent(change.event().table(), table -> new ArrayList<>())
                .add(change));
        // Until the first root is copied there is no document, so the first load sends each only once.
        hasRoots = hasRoots || links.exist(root);
        affected = false;
        byTable.forEach((table, own) -> {
            Pending pending = pending(table);
            levelsOf(table).forEach(level -> apply(level, own, pending));
        });
        fanOut.climb(LIVE_PAGE, marks::add);
        if (affected) {
            awaitCommits(changes);
        }
        marks.queue(changes.get(changes.size() - 1).event().commit());
    }

    /** A mark stands for many transactions, and a worker must see them all. */
    private void awaitCommits(List<Change> changes) {
        new TransactionWait(primary)
                .untilVisible(changes.stream()
                        .mapToLong(change -> change.event().commit().xid())
                        .filter(xid -> xid != 0)
                        .distinct()
                        .toArray());
    }

    private Pending pending(TableName table) {
        return captureWriter.one(
                """
                select bool_or(keys is null and condition is null), bool_or(keys is null), bool_or(keys is not null)
                from relay.copies
                where (pipeline, schema_name, table_name) = (?, ?, ?) and not finished and max_backlog is null
                """,
                row -> new Pending(row.getBoolean(1), row.getBoolean(2), row.getBoolean(3)),
                captureWriter.pipeline().name(),
                table.schema(),
                table.name());
    }

    private void apply(Level level, List<Change> changes, Pending pending) {
        LinkFormat format = requireNonNull(formats.get(level.place()));
        List<ChangeEvent> events = changes.stream().map(Change::event).toList();
        List<UUID> ids = events.stream().map(format::id).toList();
        Verdict[] verdicts = new LevelFilter(primary, level).test(events);
        Map<UUID, Link> before = links.read(level, new HashSet<>(ids));
        Map<UUID, @Nullable Link> written = new LinkedHashMap<>();
        List<String> incomplete = new ArrayList<>();
        boolean unknown = false;
        for (int index = 0; index < changes.size(); index++) {
            Change change = changes.get(index);
            ChangeEvent event = change.event();
            UUID id = ids.get(index);
            Link old = written.containsKey(id) ? written.get(id) : before.get(id);
            Link link = verdicts[index] == Verdict.OUT ? null : format.of(event, old);
            if (link != null && verdicts[index] == Verdict.UNKNOWN) {
                link = link.doubtful();
            }
            boolean differs = link == null ? old != null : !link.isLike(old);
            if (differs || (link != null && event.op() != Op.UPDATE)) {
                written.put(id, link);
            }
            if (link != null && format.lacksJoins(event)) {
                incomplete.add(event.key());
            }
            if (change.silent()) {
                continue;
            }
            if (level.isRoot()) {
                markRoot(change, link, differs, pending);
            } else if (hasRoots) {
                markEmbedded(level, change, old, link, differs);
                // While the table is being copied, a row's link may be missing or outdated, and its former parent
                // unknown.
                unknown |= !change.isFromSnapshot()
                        && event.op() != Op.CREATE
                        && (pending.whole() || (pending.rows() && old == null));
            }
        }
        store(level, before.keySet(), written);
        affected |= unknown || pending.rows();
        if (unknown) {
            fanOut.noteUnknown();
        }
        if (!incomplete.isEmpty()) {
            captureWriter.snapshots().add(SnapshotRequest.ofKeys(level.table(), incomplete, List.of(), false));
        }
    }

    private void markRoot(Change change, @Nullable Link link, boolean differs, Pending pending) {
        ChangeEvent event = change.event();
        // A sweep asks for keys that a sink holds, so those are deleted there even if they have no link.
        boolean asked = link != null
                ? event.op() != Op.UPDATE
                : change.isFromSnapshot() ? pending.keys() : root.where() == null;
        if (differs || asked) {
            affected = true;
            marks.add(
                    event.key(),
                    link == null ? Op.DELETE : event.op(),
                    change.replay(),
                    differs ? List.of() : change.done());
        }
    }

    /** A link that equals a new or copied row's may be left from a row that went unseen, so such a row always marks. */
    private void markEmbedded(Level level, Change change, @Nullable Link old, @Nullable Link link, boolean differs) {
        if (differs
                || (link != null
                        && change.event().op() != Op.UPDATE
                        && change.done().isEmpty())) {
            affected = true;
            fanOut.note(level, old == null ? null : old.up());
            fanOut.note(level, link == null ? null : link.up());
        }
    }

    private void store(Level level, Set<UUID> known, Map<UUID, @Nullable Link> written) {
        Map<UUID, Link> added = new LinkedHashMap<>();
        Map<UUID, Link> replaced = new LinkedHashMap<>();
        List<UUID> deleted = new ArrayList<>();
        written.forEach((id, link) -> {
            if (link != null) {
                (known.contains(id) ? replaced : added).put(id, link);
            } else if (known.contains(id)) {
                deleted.add(id);
            }
        });
        links.delete(level, deleted);
        links.write(level, replaced, true);
        links.write(level, added, false);
    }

    /** A table is emptied: by the application, or by capture before it copies the table afresh. */
    void truncate(Change change) {
        TableName table = change.event().table();
        boolean emptiesSinks = table.equals(root.table()) && change.isFromSnapshot() && !change.silent();
        if (emptiesSinks) {
            // The sinks may hold keys of another form, or ones that no link knows of.
            captureWriter.add(
                    ChangeEvent.removal(stored.document(), "", change.event().commit()), false, change.done());
        }
        if (change.silent() || (emptiesSinks && change.done().isEmpty())) {
            levelsOf(table).forEach(links::deleteAll);
            hasRoots = false;
        } else if (!emptiesSinks) {
            awaitCommits(List.of(change));
            forgetEmbedded(table, !pending(table).rows());
            if (table.equals(root.table())) {
                deleteRoots(change.event().commit());
            }
        }
    }

    /**
     * Marks all that embed a row of the table, and drops its links. Returns false if it is embedded nowhere.
     *
     * @param linked every row that a document may hold has a link. Otherwise all documents are marked.
     */
    boolean forgetEmbedded(TableName table, boolean linked) {
        List<Level> embedded =
                levelsOf(table).stream().filter(level -> !level.isRoot()).toList();
        for (Level level : embedded) {
            fanOut.noteAll(level);
            links.deleteAll(level);
        }
        if (!embedded.isEmpty() && !linked && links.exist(root)) {
            fanOut.noteUnknown();
        }
        return !embedded.isEmpty();
    }

    private void deleteRoots(ChangeEvent.Commit commit) {
        List<Links.Parent> page = links.roots(root, null, ROOTS_AT_A_TIME);
        while (!page.isEmpty()) {
            page.forEach(each -> marks.add(requireNonNull(each.rootKey()), Op.DELETE, false, List.of()));
            marks.queue(commit);
            page = links.roots(root, page.get(page.size() - 1).id(), ROOTS_AT_A_TIME);
        }
        links.deleteAll(root);
        hasRoots = false;
    }

    /** Queues and commits the next page of what was put off, if the sinks have room for it. */
    void advanceFanOuts(PagePacer pacer, long lsn) {
        int page = fanOut.mayHaveWork() ? pacer.next() : 0;
        if (page > 0) {
            boolean advanced = fanOut.advance(page, marks::add);
            int queued = marks.queue(new ChangeEvent.Commit(0, lsn, System.currentTimeMillis()));
            if (advanced) {
                captureWriter.commit(captureWriter.position());
            }
            pacer.queued(queued);
        }
    }
}
