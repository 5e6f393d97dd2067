package dev.relay.monitoring;

import dev.relay.postgres.Database;
import dev.relay.staging.Incidents;
import dev.relay.staging.Incidents.Incident;
import dev.relay.staging.Samples;
import dev.relay.staging.Samples.Sample;
import java.util.List;

/**
 * What staging remembers of one pipeline. Like {@link Status}, it holds no payload and no secret.
 *
 * @param now staging's clock, in milliseconds since the epoch, by which the other times are given
 */
public record History(String name, long now, List<Sample> samples, List<Incident> problems) {
    private record Listed(String name, long now) {}

    /** Of each pipeline in that staging. */
    public static List<History> of(Database staging) {
        return staging
                .list("select name, (1000 * extract(epoch from now()))::int8 from relay.pipelines", Listed.class)
                .stream()
                .map(pipeline -> new History(
                        pipeline.name(),
                        pipeline.now(),
                        Samples.of(staging, pipeline.name()),
                        new Incidents(staging, pipeline.name()).list()))
                .toList();
    }
}
