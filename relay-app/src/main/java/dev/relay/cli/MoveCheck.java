package dev.relay.cli;

import static java.util.stream.Collectors.toSet;

import dev.relay.config.Pipeline;
import dev.relay.failure.BestEffort;
import dev.relay.monitoring.Placement;
import dev.relay.source.Source;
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
        // Only the source knows of a staging that has left the file. If it is down, the later checks say so.
        Source source = servers.source(pipeline);
        Optional<String> former = placement.formerStaging(pipeline).map(url -> "the staging " + url);
        return former.or(() -> BestEffort.find(() -> source.server().otherCaptures(source.captureName()).stream()
                .filter(slot -> !othersSlots.contains(slot))
                .map(slot -> "another staging, which has the slot " + slot)
                .findFirst()));
    }
}
