package dev.relay.cli;

import dev.relay.failure.Failure;
import dev.relay.init.Proposal;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.TableName;
import dev.relay.postgres.UrlText;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "init",
        description = "Writes a commented relay.yaml for a log or outbox table, from the catalog. Changes no database.",
        footer = "%nExample: relay init --source postgresql://relay@primary/shop --table order_log")
final class InitCommand implements Runnable {
    @Option(
            names = "--source",
            required = true,
            paramLabel = "URL",
            description = "The primary. Its password may be in $PRIMARY_PASSWORD.")
    String source;

    @Option(names = "--table", required = true, paramLabel = "TABLE", description = "As SQL writes it.")
    String table;

    @Option(
            names = "--key",
            paramLabel = "COLUMN",
            description = "What order is kept by. Repeatable. Default: the first foreign key.")
    List<String> key = new ArrayList<>();

    @Option(
            names = "--id",
            paramLabel = "COLUMN",
            description = "What identifies a row. Repeatable. Default: the primary key.")
    List<String> id = new ArrayList<>();

    @Option(names = "--staging", paramLabel = "URL", description = "Default: the file reads $STAGING_URL.")
    @Nullable
    String staging;

    @Option(
            names = "--brokers",
            paramLabel = "HOST:PORT",
            description = "Default: the file reads $KAFKA_BROKERS, or uses localhost:9092.")
    String brokers = "${KAFKA_BROKERS:-localhost:9092}";

    @Option(names = "--topic", paramLabel = "TOPIC", description = "Default: named after the table.")
    @Nullable
    String topic;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FILE",
            description = "Default: relay.yaml. For standard output, -.")
    Path output = Path.of("relay.yaml");

    @Option(names = "--force", description = "Replace the file if it exists.")
    boolean force;

    @Spec
    CommandSpec spec;

    /** What the file reads from the environment, with values that let it be checked here. */
    private final Map<String, String> variables = new HashMap<>();

    @Override
    public void run() {
        PostgresUrl primary = address("--source", source, "PRIMARY_");
        if (staging == null) {
            variables.put("STAGING_URL", "postgresql://staging/relay");
        }
        Proposal.Options wishes = new Proposal.Options(
                primary.template("PRIMARY_"),
                staging == null
                        ? "${STAGING_URL}"
                        : address("--staging", staging, "STAGING_").template("STAGING_"),
                brokers,
                Options.parse("--table", table, TableName::parse),
                key,
                id,
                topic);
        Proposal proposal = new Proposal(reach(primary), wishes);
        String yaml = proposal.yaml();
        proposal.warning()
                .ifPresent(warning ->
                        spec.commandLine().getErr().println("warning: " + ConfiguredCommand.printable(warning)));
        Map<String, String> environment = new HashMap<>(System.getenv());
        environment.putAll(variables);
        Sinks.configFile().parse("the proposed file", yaml, environment);
        if (output.toString().equals("-")) {
            spec.commandLine().getOut().print(yaml);
            spec.commandLine().getOut().flush();
            return;
        }
        write(yaml);
        List<String> unset = variables.keySet().stream()
                .filter(name -> System.getenv(name) == null)
                .sorted()
                .toList();
        spec.commandLine()
                .getErr()
                .println("Wrote " + output + ", with the pipeline " + proposal.name() + " ordered by "
                        + ConfiguredCommand.printable(String.join(", ", proposal.key())) + ". Read it"
                        + (unset.isEmpty() ? "" : ", set " + String.join(" and ", unset))
                        + ", then run: relay doctor");
    }

    private static Database reach(PostgresUrl url) {
        Database primary = Database.direct("the primary", url);
        try {
            primary.execute("select");
            return primary;
        } catch (Failure failure) {
            throw failure.text().contains("refused the login")
                    ? Failure.needsPerson(failure.text()
                            + " If --source has no password, init reads it from PRIMARY_PASSWORD, which is "
                            + (System.getenv("PRIMARY_PASSWORD") == null ? "not set." : "set."))
                    : failure;
        }
    }

    /** The address with the secrets that it holds, or that the environment has for it. */
    private PostgresUrl address(String option, String text, String prefix) {
        PostgresUrl url = Options.parse(option, text, PostgresUrl::parse);
        for (String secret : PostgresUrl.SECRETS) {
            String variable = PostgresUrl.variable(prefix, secret);
            String value = System.getenv(variable);
            if (!url.parameters().containsKey(secret) && value != null) {
                url = url.with(secret, UrlText.password(value));
            }
            if (url.parameters().containsKey(secret)) {
                variables.put(variable, "secret");
            }
        }
        return url;
    }

    private void write(String yaml) {
        try {
            // An empty one is what "relay init … > relay.yaml" has just made.
            if (!force && Files.isRegularFile(output) && Files.size(output) > 0) {
                throw Failure.usage(output + " exists. Name another file with -o, or replace it with --force.");
            }
            Files.writeString(output, yaml);
        } catch (IOException unwritable) {
            throw Failure.usage(output + " cannot be written. Name a file in a directory that this user may write to.");
        }
    }
}
