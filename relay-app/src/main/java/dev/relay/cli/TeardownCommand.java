package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.config.PostgresSource;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.source.log.LogTeardown;
import dev.relay.source.mirror.Mirror;
import dev.relay.source.mongodb.MongoTeardown;
import dev.relay.source.mongodb.MongoUpstream;
import dev.relay.source.slot.SlotTeardown;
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
        possiblePipelines(config).forEach(pipeline -> {
            if (pipeline.source() instanceof PostgresSource postgres) {
                candidates.add(postgres.url());
            }
        });
        try (SetupLock alone = new SetupLock(servers.staging())) {
            Optional<Registration> registration = new Registry(servers.staging()).find(name);
            try {
                if (registration.isPresent()) {
                    remove(registration.get(), candidates, config, servers);
                    release(config, registration.get(), servers.sinks());
                } else if (config.find(name).isEmpty() && config.hasOwnStagings()) {
                    throw Failure.usage("neither the file nor " + (staging == null ? "a staging in it" : "that staging")
                            + " has such a pipeline. If it had a staging of its own, give that with --staging URL.");
                } else if (config.pipeline(name).source() instanceof PostgresSource postgres) {
                    SlotTeardown.removeLeftovers(name, servers.primary(postgres.url()), servers.staging());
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

    private @Nullable MongoUpstream mongoUpstream(Config config, Servers servers) {
        return config.find(name).map(servers::source).orElse(null) instanceof Mirror mirror
                        && mirror.upstream() instanceof MongoUpstream mongo
                ? mongo
                : null;
    }

    private void release(Config config, Registration registration, Sinks sinks) {
        Findings findings = new Findings();
        possiblePipelines(config).stream()
                .flatMap(pipeline -> pipeline.sinks().stream())
                .forEach(sink -> findings.check(() -> sinks.release(sink, registration.origin())));
        findings.problems()
                .forEach(problem ->
                        say(name + ": warning: its collections may still be recorded as its own: " + problem));
    }

    private void remove(Registration registration, List<PostgresUrl> candidates, Config config, Servers servers) {
        Database database = servers.staging();
        if (registration.definition().sourceType().equals("mongodb")) {
            new MongoTeardown(database, registration).run(mongoUpstream(config, servers), force);
        } else if (registration.isLog()) {
            new LogTeardown(database, registration).run(candidates, force);
        } else {
            new SlotTeardown(database, registration).run(candidates, force, () -> {});
        }
    }
}
