package dev.relay.source.mirror;

import static java.util.stream.Collectors.joining;

import dev.relay.config.Definition;
import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.failure.BestEffort;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.staging.Mirrored;
import dev.relay.staging.Registration;
import dev.relay.staging.SinkInstances;
import dev.relay.staging.SinkRecord;
import dev.relay.staging.SnapshotRequest;
import dev.relay.staging.Sweeps;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Records a mirror's changed configuration in staging, and asks for the snapshots that its sinks then need. */
final class MirrorUpdate {
    private final Pipeline pipeline;
    private final Definition before;
    private final Definition after;
    private final SinkInstances instances;
    private final Sweeps sweeps;
    private final Map<String, String> kept = new LinkedHashMap<>();

    /** The sinks whose address leads to another database than before. */
    private final List<String> replaced = new ArrayList<>();

    /** The sinks that were only renamed, and so have missed no delete. */
    private final List<String> renamed = new ArrayList<>();

    /** {@code storeOf} asks a sink. One that is down is taken to be the same, and workers refuse it later if it is not. */
    MirrorUpdate(
            Pipeline pipeline,
            Registration registered,
            Database staging,
            Function<SinkConfig, Optional<String>> instanceOf) {
        this.pipeline = pipeline;
        this.before = registered.definition();
        this.after = Definition.of(pipeline);
        this.instances = new SinkInstances(staging, pipeline.name());
        this.sweeps = new Sweeps(staging, pipeline.name());
        Map<String, String> recorded = instances.recorded();
        for (SinkConfig sink : pipeline.sinks()) {
            String was = recorded.get(sink.name());
            if (was != null && before.sendsAlike(sink.name(), after, sink.name())) {
                String now = BestEffort.find(() -> instanceOf.apply(sink)).orElse(was);
                kept.put(sink.name(), now);
                if (!now.equals(was)) {
                    replaced.add(sink.name());
                }
            } else if (!formerNames(sink).isEmpty()) {
                // Definitions hold no address, so only the instance tells a new name from another database.
                BestEffort.get(() -> instanceOf.apply(sink)).ifPresent(instance -> {
                    instance.ifPresent(now -> kept.put(sink.name(), now));
                    if (formerNames(sink).stream()
                            .anyMatch(former -> instance.equals(Optional.ofNullable(recorded.get(former))))) {
                        renamed.add(sink.name());
                    }
                });
            }
        }
    }

    /** The sinks that have left the file, and that were sent what this one is. */
    private List<String> formerNames(SinkConfig sink) {
        return before.sinkNames().stream()
                .filter(former ->
                        !pipeline.sinkNames().contains(former) && before.sendsAlike(former, after, sink.name()))
                .toList();
    }

    List<String> changes() {
        return Stream.concat(
                        before.changesTo(after).stream().map(Definition.Change::toString),
                        replaced.stream()
                                .map(sink -> "sinks." + sink
                                        + ": it is another database or has lost writes, and gets a copy"))
                .toList();
    }

    /** One transaction. Tables that have gone count as acknowledged. */
    String sql(Collection<Mirrored> known) {
        String name = Sql.literal(pipeline.name());
        String acknowledge =
                "update relay.mirrored set problem = null where pipeline = %s and state = '';\n".formatted(name);
        if (changes().isEmpty()) {
            return acknowledge;
        }
        return acknowledge
                + "update relay.pipelines set definition = %s, revision = revision + 1 where name = %s;\n"
                        .formatted(Sql.literal(after.yaml()), name)
                + instances.replaceSql(kept)
                + snapshotSql(known, this::mustBeEmptied, true)
                + snapshotSql(known, sink -> !mustBeEmptied(sink), false)
                + sweepSql(known)
                + inheritedSweepsSql()
                + SinkRecord.declareSql(pipeline.name(), pipeline.sinkNames());
    }

    private boolean needsSnapshot(SinkConfig sink) {
        return replaced.contains(sink.name()) || !before.sendsAlike(sink.name(), after, sink.name());
    }

    /** The sink may have been in the file before, and have missed deletes while it was out. */
    private boolean mayHoldDeletedRows(SinkConfig sink) {
        return needsSnapshot(sink) && !renamed.contains(sink.name());
    }

    private boolean mustBeEmptied(SinkConfig sink) {
        return mayHoldDeletedRows(sink) && !sink.isComparable();
    }

    private String sweepSql(Collection<Mirrored> known) {
        List<String> swept = pipeline.sinkNamesWhere(sink -> mayHoldDeletedRows(sink) && sink.isComparable());
        return known.stream()
                .filter(table -> table.isMirrored() && !swept.isEmpty())
                .map(table -> sweeps.requestSql(table.table(), swept))
                .collect(joining());
    }

    /** A sink that has only a new name may still have been waiting for a sweep. */
    private String inheritedSweepsSql() {
        return pipeline.sinks().stream()
                .filter(sink -> renamed.contains(sink.name()))
                .map(sink -> sweeps.inheritSql(formerNames(sink), sink.name()))
                .collect(joining());
    }

    /** A sink that may only have a new name would otherwise miss the changes that were waiting for it. */
    private boolean getsSnapshot(SinkConfig sink) {
        return needsSnapshot(sink)
                && (pipeline.source().copiesExistingRows()
                        || before.sinkNames().contains(sink.name())
                        || !formerNames(sink).isEmpty());
    }

    private String snapshotSql(Collection<Mirrored> known, Predicate<SinkConfig> chosen, boolean emptyFirst) {
        List<String> others =
                pipeline.sinkNamesWhere(chosen.and(this::getsSnapshot).negate());
        // Only a replay deletes the rows that a new filter refuses, and the parts of a row that a restore has left.
        boolean replay = !emptyFirst
                && pipeline.sinks().stream()
                        .filter(sink -> !others.contains(sink.name()))
                        .anyMatch(sink -> sink.where() != null || replaced.contains(sink.name()));
        return known.stream()
                .filter(table ->
                        table.isMirrored() && others.size() < pipeline.sinks().size())
                .map(table -> SnapshotRequest.ofTable(table.table(), others, emptyFirst, replay, -1))
                .map(request -> request.insertSql(pipeline.name()) + ";\n")
                .collect(joining());
    }
}
