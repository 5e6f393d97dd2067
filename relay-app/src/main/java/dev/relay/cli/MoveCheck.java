package dev.relay.cli;

import static java.util.stream.Collectors.toSet;

import dev.relay.config.LogSource;
import dev.relay.config.Pipeline;
import dev.relay.config.PostgresSource;
import dev.relay.failure.Findings;
import dev.relay.monitoring.Placement;
import dev.relay.postgres.Server;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Finds that a pipeline which is new to its staging is set up in another. It would start there with the next commit,
 * and nothing would deliver the events that wait in the other.
 */
record MoveCheck(Placement placement, Servers servers) {
    /** Where else it is set up, as the end of a sentence. */
    Optional<String> otherStaging(Pipeline pipeline) {
        List<Registration> neighbours = new Registry(servers.staging()).all();
        if (neighbours.stream().anyMatch(known -> known.name().equals(pipeline.name()))) {
            return Optional.empty();
        }
        // Different names can give slots that start alike.
        Set<String> othersSlots = Stream.concat(
                        neighbours.stream(),
                        placement.stagings().stream().flatMap(staging -> staging.pipelines().stream()))
                .map(Registration::capture)
                .collect(toSet());
        // A primary that cannot be asked is reported by the checks that follow.
        return placement
                .formerStaging(pipeline)
                .map(former -> "the staging " + former)
                .or(() -> new Findings()
                        .attempt(() -> slots(pipeline)).orElse(List.of()).stream()
                                .filter(slot -> !othersSlots.contains(slot))
                                .map(slot -> "another staging, which has the slot " + slot)
                                .findFirst());
    }

    /**
     * Only the primary knows of a staging that has left the file. A slot's name ends with a digest of its staging. A log's
     * slot that has no reader is left to setup, which records the loss of its staging as a gap.
     */
    private List<String> slots(Pipeline pipeline) {
        if (!(pipeline.source() instanceof PostgresSource source)) {
            return List.of();
        }
        String own = Registration.captureName(pipeline.name(), Server.of(servers.staging()));
        return servers.primary(source.url())
                .query(handle -> handle.createQuery("""
                        select slot_name from pg_replication_slots
                        where database = current_database() and slot_name <> :own
                          and left(slot_name, -8) = left(:own, -8) and (active or not :log)
                        """)
                        .bind("own", own)
                        .bind("log", source instanceof LogSource)
                        .mapTo(String.class)
                        .list());
    }
}
