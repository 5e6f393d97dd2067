package dev.relay.cli;

import dev.relay.config.LogSource;
import dev.relay.config.Pipeline;
import dev.relay.config.PostgresSource;
import dev.relay.failure.Failure;
import dev.relay.staging.Migrations;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What {@code relay setup --print} writes: one server's SQL for psql, with a variable in place of each password. */
record SetupScript(Servers servers, boolean forPrimary) {
    private static final String VARIABLE = "primary_password";

    String of(List<Pipeline> pipelines) {
        StringBuilder header = new StringBuilder(
                forPrimary
                        ? "-- Relay's setup for the primary. Run it with psql in the source's database, before staging's.\n"
                        : "-- Relay's setup for staging. Run it with psql, after the primary's.\n");
        StringBuilder body = new StringBuilder(forPrimary ? "" : new Migrations(servers.staging()).script());
        Map<String, String> variables = new HashMap<>();
        for (Pipeline pipeline : pipelines) {
            String password = subscriptionPassword(pipeline);
            if (!forPrimary && !password.isEmpty() && !variables.containsKey(password)) {
                String variable = VARIABLE + (variables.isEmpty() ? "" : "_" + (variables.size() + 1));
                variables.put(password, variable);
                header.append("-- Give psql -v %s=… for the pipeline %s.\n".formatted(variable, pipeline.name()));
            }
            body.append(section(pipeline, variables.getOrDefault(password, VARIABLE)));
        }
        return header + "\\set ON_ERROR_STOP on\n\\encoding UTF8\n" + body;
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
            return "\n-- Pipeline " + pipeline.name() + place + "\n"
                    + servers.source(pipeline).script(forPrimary, passwordVariable);
        } catch (Failure failure) {
            throw failure.about(pipeline.name());
        }
    }
}
