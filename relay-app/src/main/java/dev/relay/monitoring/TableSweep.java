package dev.relay.monitoring;

import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.event.TableSchema;
import dev.relay.postgres.Database;
import dev.relay.sink.Replica;
import dev.relay.source.mirror.SourceRows;
import dev.relay.staging.ExpectedRows;
import dev.relay.staging.Registration;
import dev.relay.staging.RowCounts;
import dev.relay.staging.SnapshotRequest;
import dev.relay.staging.Sweeps;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One sweep of one table in one sink. It only decides which snapshots to ask for. Capture looks each key up again at
 * its place in the stream, so a row that changes meanwhile is at worst sent twice.
 */
record TableSweep(
        Pipeline pipeline,
        Registration registration,
        Database staging,
        SinkConfig sink,
        Sweeps.Sweep sweep,
        Consumer<SnapshotRequest> capture) {

    /** The source is null if it has lost the table, and the replica if the sink is of a kind that cannot be read back. */
    void run(@Nullable SourceRows source, @Nullable Replica replica, TableSchema table) {
        if (replica == null || (sweep.repair() && !replica.isReadable(table.table()))) {
            request(null, true);
            return;
        }
        if (source == null) {
            replica.catchUp(table.table());
            replica.ownKeys(table.table(), this::request);
        } else {
            correct(source, replica, table);
        }
        requestParkedKeys();
    }

    private void correct(SourceRows source, Replica replica, TableSchema table) {
        // A sink that keeps transactions whole halts if a unique index refuses a row, so there the old rows go first.
        if (!sweep.repair() || sink.transactions()) {
            compare(source, replica, table, ExpectedRows.ANY);
        }
        if (sweep.repair()) {
            Optional<ExpectedRows> expected = expected(replica, table);
            if (expected.isEmpty() && ExpectedRows.takesCopies(staging, sink, table)) {
                request(null, false);
            }
            compare(source, replica, table, expected.orElse(ExpectedRows.ANY));
        }
    }

    /** Empty if the source's rows do not tell what the sink should hold, so that all must be sent. */
    private Optional<ExpectedRows> expected(Replica replica, TableSchema table) {
        if (pipeline.enrichments().stream().anyMatch(table::isEnrichedBy)
                || (table.keyless() && sink.where() != null)) {
            return Optional.empty();
        }
        return ExpectedRows.of(staging, registration, sink, table)
                .map(expected -> expected.exact() ? expected : withHeldRows(expected, replica));
    }

    /** A row that the sink need not hold must still not stay there in an old version. */
    private ExpectedRows withHeldRows(ExpectedRows expected, Replica replica) {
        return new ExpectedRows(
                rows -> Stream.concat(expected.required().apply(rows).stream(), replica.held(rows).stream())
                        .distinct()
                        .toList(),
                false);
    }

    private void compare(SourceRows source, Replica replica, TableSchema table, ExpectedRows expected) {
        MismatchFinder suspects = new MismatchFinder(source, replica, table.table(), expected);
        if (!table.keyless()) {
            suspects.differing(this::request);
            suspects.doubtful(replica::ownKeys, keys -> request(suspects.unwanted(keys)));
            return;
        }
        // Each lookup in a keyless table reads all of it. So one snapshot replaces many lookups, and capture's counts
        // tell which rows are gone.
        List<Set<String>> firstTwo = new ArrayList<>();
        suspects.differing(keys -> {
            if (firstTwo.size() < 2) {
                firstTwo.add(keys);
            }
        });
        if (!firstTwo.isEmpty()) {
            request(firstTwo.size() == 1 ? List.copyOf(firstTwo.get(0)) : null, false);
        }
        RowCounts counts = new RowCounts(pipeline.name(), table.table());
        suspects.doubtful(replica::ownKeys, keys -> request(counts.absent(staging, keys)));
    }

    /** A retry of a dead letter would bring back a lost row, or an old version. What capture sends clears the letter. */
    private void requestParkedKeys() {
        staging.list(
                        """
                select array_agg(key) from (
                    select event ->> 'key', row_number() over () / 10000 from relay.dead_letters
                    where pipeline = ? and sink = ? and starts_with(key, ?) group by 1) parked (key, part)
                group by part
                """,
                        row -> List.of((String[]) row.getArray(1).getArray()),
                        pipeline.name(),
                        sink.name(),
                        sweep.table() + " {")
                .forEach(this::request);
    }

    private void request(Collection<String> keys) {
        if (!keys.isEmpty()) {
            request(List.copyOf(keys), false);
        }
    }

    /** Null keys mean the whole table. */
    private void request(@Nullable List<String> keys, boolean emptyFirst) {
        // Only a replay deletes a row that the sink's filter refuses. But a filter on replays must not stop a repair.
        boolean replay =
                sweep.repair() && !emptyFirst && !String.valueOf(sink.where()).contains("relay_replay");
        List<String> others = pipeline.sinkNamesWhere(other -> !other.equals(sink));
        capture.accept(
                keys == null
                        ? SnapshotRequest.ofTable(sweep.table(), others, emptyFirst, replay, -1)
                        : SnapshotRequest.ofKeys(sweep.table(), keys, others, replay));
    }
}
