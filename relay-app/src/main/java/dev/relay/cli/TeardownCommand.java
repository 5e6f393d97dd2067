package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.PostgresUrl;
import dev.relay.sink.Connector;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SetupLock;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "teardown",
        description = "Removes what setup made for a pipeline, its slot included, also if it has left the file.",
        footer = "%nExample: relay teardown ad-events")
final class TeardownCommand extends ConfiguredCommand {
    @Parameters(paramLabel = "PIPELINE")
    String name;

    @Option(names = "--force", description = "Even if events are undelivered. They are lost.")
    boolean force;

    @Option(
            names = "--source",
            paramLabel = "URL",
            description = "The primary, if neither the file nor the subscription reveals it.")
    @Nullable
    String source;

    @Option(
            names = "--staging",
            paramLabel = "URL",
            description =
                    "The staging to remove it from, if the file gives it another or none. HOST/DATABASE will do for one that the file names.")
    @Nullable
    String staging;

    @Override
    boolean run(Config config, Stagings stagings) {
        Servers servers = staging == null ? stagings.of(name) : stagings.at(address(config, staging));
        List<PostgresUrl> candidates = new ArrayList<>();
        if (source != null) {
            candidates.add(Options.parse("--source", source, PostgresUrl::parse));
        }
        possiblePipelines(config)
                .forEach(pipeline -> pipeline.source().primaryUrl().ifPresent(candidates::add));
        try (SetupLock alone = new SetupLock(servers.staging())) {
            Optional<Registration> registration = new Registry(servers.staging()).find(name);
            try {
                if (registration.isPresent()) {
                    servers.tearDown(registration.get(), config.find(name), candidates, force);
                    release(config, registration.get());
                } else if (config.find(name).isEmpty() && config.hasOwnStagings()) {
                    throw Failure.usage("neither the file nor " + (staging == null ? "a staging in it" : "that staging")
                            + " has such a pipeline. If it had a staging of its own, give that with --staging URL.");
                } else {
                    servers.source(config.pipeline(name)).removeLeftovers();
                }
            } catch (Failure failure) {
                throw failure.about(name);
            }
            print(name
                    + (registration.isPresent() ? ": removed, with all that setup made for it." : ": is not set up."));
            return true;
        }
    }

    private static PostgresUrl address(Config config, String typed) {
        return config.stagings().stream()
                .filter(url -> url.toString().equals(typed))
                .findFirst()
                .orElseGet(() -> Options.parse("--staging", typed, PostgresUrl::parse));
    }

    /** A pipeline that has left the file may share its primary, or its sinks, with any that remain. */
    private List<Pipeline> possiblePipelines(Config config) {
        return config.find(name).map(List::of).orElse(config.pipelines());
    }

    private void release(Config config, Registration registration) {
        Findings findings = new Findings();
        possiblePipelines(config).stream()
                .flatMap(pipeline -> pipeline.sinks().stream())
                .forEach(sink -> findings.check(() -> Connector.of(sink).release(registration.origin())));
        findings.problems()
                .forEach(problem ->
                        say(name + ": warning: its collections may still be recorded as its own: " + problem));
    }
}
