package dev.relay.cli;

import dev.relay.config.LogSource;
import dev.relay.config.Pipeline;
import dev.relay.config.PostgresSource;
import dev.relay.failure.Failure;
import dev.relay.postgres.PostgresUrl;
import dev.relay.staging.Migrations;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** What {@code relay setup --print} writes: one side's SQL for psql, with a variable in place of each password. */
record SetupScript(Stagings stagings, boolean forPrimary, Consumer<Pipeline> check) {
    private static final String VARIABLE = "primary_password";

    String of(List<Pipeline> pipelines) {
        StringBuilder header = new StringBuilder(
                forPrimary
                        ? "-- Relay's setup for the primary. Run it with psql in the source's database, before staging's.\n"
                        : "-- Relay's setup for staging. Run it with psql, after the primary's.\n");
        StringBuilder body = new StringBuilder();
        boolean several = stagings.of(pipelines).size() > 1;
        Set<PostgresUrl> migrated = new HashSet<>();
        Map<String, String> variables = new HashMap<>();
        for (Pipeline pipeline : pipelines) {
            String password = subscriptionPassword(pipeline);
            if (!forPrimary && !password.isEmpty() && !variables.containsKey(password)) {
                String variable = VARIABLE + (variables.isEmpty() ? "" : "_" + (variables.size() + 1));
                variables.put(password, variable);
                header.append("-- Give psql -v %s=… for the pipeline %s.\n".formatted(variable, pipeline.name()));
            }
            if (several) {
                body.append(connect(pipeline));
            }
            if (!forPrimary && migrated.add(pipeline.staging())) {
                body.append(new Migrations(stagings.of(pipeline).staging()).script());
            }
            body.append(section(pipeline, variables.getOrDefault(password, VARIABLE)));
        }
        return header + "\\set ON_ERROR_STOP on\n\\encoding UTF8\n" + body;
    }

    /** Has psql go to the pipeline's database, with the role that the DBA gave it. */
    private String connect(Pipeline pipeline) {
        PostgresUrl url =
                forPrimary && pipeline.source() instanceof PostgresSource source ? source.url() : pipeline.staging();
        String address = new PostgresUrl(url.hosts(), url.database(), Map.of()).conninfo();
        return forPrimary && !(pipeline.source() instanceof PostgresSource)
                ? ""
                : "\n\\connect -reuse-previous=on '" + address + "'\n\\encoding UTF8\n";
    }

    private static String subscriptionPassword(Pipeline pipeline) {
        return pipeline.source() instanceof LogSource log
                ? log.subscriptionUrl().parameters().getOrDefault("password", "")
                : "";
    }

    private String section(Pipeline pipeline, String passwordVariable) {
        String place = forPrimary && pipeline.source() instanceof PostgresSource source
                ? ", on " + source.url().hosts()
                : "";
        try {
            check.accept(pipeline);
            return "\n-- Pipeline " + pipeline.name() + place + "\n"
                    + stagings.of(pipeline).source(pipeline).script(forPrimary, passwordVariable);
        } catch (Failure failure) {
            throw failure.about(pipeline.name());
        }
    }
}
