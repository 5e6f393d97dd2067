package dev.relay.monitoring;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.failure.Threads;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.Server;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Which pipelines are set up in each of a file's staging databases, whatever the file says of them. */
public record Placement(List<Staging> stagings) {
    /** If it could not be read, it has the problem, and neither an identity nor pipelines. */
    public record Staging(
            PostgresUrl url,
            String identity,
            List<Registration> pipelines,
            @Nullable String problem) {
        Staging(PostgresUrl url, String problem) {
            this(url, "", List.of(), problem);
        }

        boolean has(String name) {
            return pipelines.stream().anyMatch(pipeline -> pipeline.name().equals(name));
        }
    }

    /** Asks them side by side, and waits no longer than the timeout. */
    public static Placement read(Config config, Function<PostgresUrl, Database> databases, Duration timeout) {
        return new Placement(Threads.map(config.stagings(), url -> {
            Database staging = databases.apply(url);
            return Threads.supply("placement", () -> read(url, staging))
                    .completeOnTimeout(new Staging(url, silence(staging)), timeout.toMillis(), TimeUnit.MILLISECONDS)
                    .join();
        }));
    }

    private static Staging read(PostgresUrl url, Database staging) {
        try {
            return new Staging(url, Server.of(staging).identity(), new Registry(staging).all(), null);
        } catch (Failure failure) {
            return new Staging(url, failure.text());
        }
    }

    public static String silence(Database staging) {
        return staging + " does not answer. Check that it is up at its address.";
    }

    /** The staging that has a pipeline of this name. Else one that could not say, whose error the caller will meet. */
    public PostgresUrl stagingOf(String name) {
        return Stream.concat(
                        stagings.stream().filter(staging -> staging.has(name)),
                        stagings.stream().filter(staging -> staging.problem() != null))
                .findFirst()
                .orElse(stagings.get(0))
                .url();
    }

    /** Another staging than the pipeline's that has it too. Two addresses of one database do not count as two. */
    public Optional<PostgresUrl> formerStaging(Pipeline pipeline) {
        List<String> own = stagings.stream()
                .filter(staging -> pipeline.isStagedIn(staging.url()))
                .map(Staging::identity)
                .toList();
        return stagings.stream()
                .filter(staging -> staging.has(pipeline.name()) && !own.contains(staging.identity()))
                .map(Staging::url)
                .findFirst();
    }
}
