package dev.relay.cli;

import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.postgres.PostgresUrl;
import dev.relay.source.Source;
import dev.relay.staging.Migrations;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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
            Source source = stagings.of(pipeline).source(pipeline);
            Optional<PostgresUrl> url = forPrimary ? pipeline.source().primaryUrl() : Optional.of(pipeline.staging());
            String password = source.scriptPassword();
            if (!forPrimary && !password.isEmpty() && !variables.containsKey(password)) {
                String variable = VARIABLE + (variables.isEmpty() ? "" : "_" + (variables.size() + 1));
                variables.put(password, variable);
                header.append("-- Give psql -v %s=… for the pipeline %s.\n".formatted(variable, pipeline.name()));
            }
            if (several) {
                url.map(SetupScript::connect).ifPresent(body::append);
            }
            if (!forPrimary && migrated.add(pipeline.staging())) {
                body.append(new Migrations(stagings.of(pipeline).staging()).script());
            }
            String place = url.filter(found -> forPrimary)
                    .map(found -> ", on " + found.hosts())
                    .orElse("");
            body.append("\n-- Pipeline " + pipeline.name() + place + "\n");
            body.append(script(pipeline, source, variables.getOrDefault(password, VARIABLE)));
        }
        return header + "\\set ON_ERROR_STOP on\n\\encoding UTF8\n" + body;
    }

    /** Has psql go to the pipeline's database, with the role that the DBA gave it. */
    private static String connect(PostgresUrl url) {
        String address = new PostgresUrl(url.hosts(), url.database(), Map.of()).conninfo();
        return "\n\\connect -reuse-previous=on '" + address + "'\n\\encoding UTF8\n";
    }

    private String script(Pipeline pipeline, Source source, String passwordVariable) {
        try {
            check.accept(pipeline);
            return source.script(forPrimary, passwordVariable);
        } catch (Failure failure) {
            throw failure.about(pipeline.name());
        }
    }
}
