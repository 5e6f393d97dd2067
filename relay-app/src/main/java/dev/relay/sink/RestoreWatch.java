package dev.relay.sink;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.config.Definition;
import dev.relay.config.SinkConfig;
import dev.relay.event.Origin;
import dev.relay.failure.Failure;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.staging.Mirrored;
import dev.relay.staging.Registry;
import dev.relay.staging.SinkInstances;
import dev.relay.staging.Sweeps;
import java.io.IOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.commons.io.function.Uncheck;

/**
 * Notices that a sink's database has lost what Relay wrote, as when it is restored from a backup.
 *
 * <p>After each batch a counter rises in the sink, and then in staging. No crash can put staging's ahead, so a sink whose
 * counter is the lower has gone back in time. Staging is always read first, since other workers raise both meanwhile.
 * Staging also lists the sink's tables, to notice one that is dropped or restored by itself.
 */
public record RestoreWatch(SinkInstances instances, String sink, SinkInstance instance) {
    private static final ObjectMapper JSON = new ObjectMapper();

    private static final Duration SECOND_LOOK = Duration.ofMillis(200);

    private static final String WENT_BACK = "has lost writes that it had confirmed, as after a restore from a backup";

    /** For a command: connects to a mirror's sink, and returns why it cannot be trusted. A loss is recorded in staging. */
    public static Optional<String> inspect(SinkConfig sink, Origin origin, Database staging) {
        return Connector.of(sink).openInstance(origin).flatMap(instance -> {
            try (instance) {
                return new RestoreWatch(new SinkInstances(staging, origin.pipeline()), sink.name(), instance)
                        .problem(true);
            }
        });
    }

    /** Asks for the repair of each table that it is given, and returns once that request is on disk. */
    public static Consumer<TableName> repairs(Database staging, String pipeline, String sink) {
        return table -> staging.execute("select set_config('synchronous_commit', 'on', true);\n"
                + new Sweeps(staging, pipeline).repairSql(table, List.of(sink)));
    }

    /** Writes nothing unless something has changed. */
    Optional<String> problem(boolean withContents) {
        return instances
                .find(sink, withContents)
                .flatMap(row -> instances
                        .problem(sink, row, instance.name())
                        .or(() -> wentBack(row) ? instances.recordLoss(sink, row, WENT_BACK) : Optional.empty())
                        .or(() -> withContents ? Uncheck.apply(this::compareContents, row) : Optional.empty()));
    }

    /** A write confirms it, since a deposed primary or a standby may answer a read with an old figure. */
    private boolean wentBack(SinkInstances.Row row) {
        return instance.writes() < row.writes()
                && instance.countWrite(row.writes()).isEmpty();
    }

    /** After a batch has been written, and before it leaves the queue. */
    void countWrite() {
        instances.find(sink, false).ifPresent(row -> {
            OptionalLong writes = row.loss() == null ? instance.countWrite(row.writes()) : OptionalLong.empty();
            if (writes.isEmpty()) {
                throw Failure.needsPerson(problem(false).orElse("sink " + sink + " " + WENT_BACK + "."));
            }
            instances.recordWrites(sink, row.instance(), writes.getAsLong());
        });
    }

    private Optional<String> compareContents(SinkInstances.Row row) throws IOException {
        SinkInstance.Contents before =
                row.contents() == null ? null : JSON.readValue(row.contents(), SinkInstance.Contents.class);
        SinkInstance.Contents found = instance.contents();
        // What is left of a table that is no longer mirrored is the user's to drop.
        Set<String> mirrored = Mirrored.tables(instances.staging(), instances.pipeline()).stream()
                .map(TableName::toString)
                .collect(toSet());
        SinkInstance.Contents now = only(mirrored, found);
        Optional<String> lost = before == null ? Optional.empty() : lostPart(only(mirrored, before), now);
        if (before == null) {
            repairDropped(found, mirrored);
        } else if (lost.isPresent()) {
            // MariaDB's catalog can miss a table at the moment when an ALTER swaps its files.
            Waits.sleep(SECOND_LOOK);
            return lostPart(only(mirrored, before), instance.contents())
                    .flatMap(loss -> instances.recordLoss(sink, row, loss));
        }
        if (!now.equals(before)) {
            instances.recordContents(sink, row, JSON.writeValueAsString(now));
        }
        return Optional.empty();
    }

    /**
     * A sink that is new to staging, or that has just been repaired, may have missed the drop of a MongoDB collection.
     * No copy covers that, so it is repaired, which deletes its documents unless it is there again by then.
     */
    private void repairDropped(SinkInstance.Contents found, Set<String> mirrored) {
        Definition definition =
                new Registry(instances.staging()).reread(instances.pipeline()).definition();
        if (!definition.mirrorsDrops()) {
            return;
        }

        found.parts().stream()
                .map(SinkInstance.Part::source)
                .distinct()
                .filter(source -> !mirrored.contains(source))
                .map(TableName::parse)
                .forEach(repairs(instances.staging(), instances.pipeline(), sink));
    }

    private static SinkInstance.Contents only(Set<String> sources, SinkInstance.Contents contents) {
        return new SinkInstance.Contents(
                contents.identity(),
                contents.parts().stream()
                        .filter(part -> sources.contains(part.source()))
                        .sorted(Comparator.comparing(SinkInstance.Part::name))
                        .toList());
    }

    /** If Relay's own records were made again too, the whole database was, and its counter shows whether it is whole. */
    private static Optional<String> lostPart(SinkInstance.Contents before, SinkInstance.Contents now) {
        Map<String, SinkInstance.Part> present =
                now.parts().stream().collect(toMap(SinkInstance.Part::name, part -> part));
        boolean reloaded = !before.identity().equals(now.identity());
        for (SinkInstance.Part was : before.parts()) {
            SinkInstance.Part part = present.get(was.name());
            if (part == null || (!reloaded && !part.identity().equals(was.identity()))) {
                return Optional.of("has had " + was.name() + " dropped, or replaced as by a restore from a backup");
            }
            if (part.columns() < was.columns()) {
                return Optional.of("has lost a column of " + was.name());
            }
        }
        return Optional.empty();
    }
}
