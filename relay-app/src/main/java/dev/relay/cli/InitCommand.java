package dev.relay.cli;

import static java.util.Objects.requireNonNullElse;

import dev.relay.config.NamePattern;
import dev.relay.failure.Failure;
import dev.relay.init.ConnectorFile;
import dev.relay.init.DebeziumProposal;
import dev.relay.init.DocumentsProposal;
import dev.relay.init.LogProposal;
import dev.relay.init.Proposal;
import dev.relay.init.SinksProposal;
import dev.relay.init.TablesProposal;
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
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "init",
        description =
                "Writes a commented relay.yaml for a log, an outbox, a mirror or documents, from the catalog or a Debezium connector. Changes no database.",
        footer = "%nExample: relay init --source postgresql://relay@primary/shop --table order_log")
final class InitCommand implements Runnable {
    @Option(
            names = "--source",
            paramLabel = "URL",
            description = "The primary. Its password may be in $PRIMARY_PASSWORD.")
    @Nullable
    String source;

    @Option(
            names = "--from-debezium",
            paramLabel = "FILE",
            description = "A Debezium connector's JSON or properties, to take its place. It needs no --source.")
    @Nullable
    Path connector;

    @Option(
            names = "--debezium-worker",
            paramLabel = "FILE",
            description = "That connector's Kafka Connect worker's properties, for the brokers and converters.")
    @Nullable
    Path worker;

    @Option(names = "--table", paramLabel = "TABLE", description = "A log or outbox table, as SQL writes it.")
    @Nullable
    String table;

    @Option(
            names = "--tables",
            paramLabel = "PATTERN",
            // A comma inside double quotes is part of a name.
            split = ",(?=(?:[^\"]*\"[^\"]*\")*[^\"]*$)",
            splitSynopsisLabel = ",",
            description = "Tables to mirror, such as 'public.*'. Repeatable.")
    List<String> tables = new ArrayList<>();

    @Option(
            names = "--documents",
            paramLabel = "TABLE",
            description = "The root table of documents, whose embeds are proposed from the foreign keys.")
    @Nullable
    String documents;

    @Option(
            names = "--key",
            paramLabel = "COLUMN",
            description = "What order is kept by. Repeatable. Default: the most selective foreign key.")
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
            names = "--sink",
            paramLabel = "TYPE",
            split = ",",
            description = "In place of Kafka, any of ${COMPLETION-CANDIDATES}. Repeatable.")
    List<SinksProposal.Type> sinks = new ArrayList<>();

    @Option(
            names = "--brokers",
            paramLabel = "HOST:PORT",
            description = "Default: the file reads $KAFKA_BROKERS, or uses localhost:9092.")
    @Nullable
    String ownBrokers;

    @Option(names = "--topic", paramLabel = "TOPIC", description = "Default: named after each table.")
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
        String stagingAddress = stagingAddress();
        if (!sinks.isEmpty() && (connector != null || ownBrokers != null || topic != null)) {
            throw Failure.usage(
                    "--sink takes the place of Kafka, so it cannot go with --brokers, --topic or --from-debezium.");
        }
        Proposal proposal = sinks.isEmpty()
                ? propose()
                : new SinksProposal(propose(), sinks.stream().distinct().toList());
        variables.putAll(proposal.variables());
        String yaml = proposal.yaml(stagingAddress);
        proposal.warnings()
                .forEach(warning ->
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
                .println("Wrote " + output + ", with the pipeline " + proposal.name() + " "
                        + ConfiguredCommand.printable(proposal.summary()) + ". Read it"
                        + (unset.isEmpty() ? "" : ", set " + String.join(" and ", unset))
                        + ", then run: relay doctor");
    }

    private String stagingAddress() {
        if (staging != null) {
            return address("--staging", staging, "STAGING_").template("STAGING_");
        }
        variables.put("STAGING_URL", "postgresql://staging/relay");
        return "${STAGING_URL}";
    }

    private Proposal fromDebezium(Path file) {
        if (documents != null || !tables.isEmpty() || !key.isEmpty() || !id.isEmpty()) {
            throw Failure.usage(
                    "--from-debezium takes the tables and keys from the connector. Leave their options out.");
        }
        PostgresUrl primary = source == null ? null : address("--source", source, "PRIMARY_");
        return new DebeziumProposal(
                ConnectorFile.read(file),
                new DebeziumProposal.Options(
                        worker == null ? Map.of() : ConnectorFile.read(worker),
                        primary,
                        table == null ? null : Options.parse("--table", table, TableName::parse),
                        ownBrokers,
                        topic));
    }

    private Proposal propose() {
        if (connector != null) {
            return fromDebezium(connector);
        }
        if (source == null || worker != null) {
            throw Failure.usage("name the primary with --source URL, or a connector with --from-debezium FILE."
                    + (worker == null ? "" : " --debezium-worker is for the second."));
        }
        String brokers = requireNonNullElse(ownBrokers, Proposal.DEFAULT_BROKERS);
        if (Stream.of(table != null, !tables.isEmpty(), documents != null)
                        .filter(given -> given)
                        .count()
                != 1) {
            throw Failure.usage(
                    "give either --table, for a log or an outbox, or --tables, for a mirror, or --documents, for a table with its embeds.");
        }
        PostgresUrl primary = address("--source", source, "PRIMARY_");
        String url = primary.template("PRIMARY_");
        if (table != null) {
            TableName log = Options.parse("--table", table, TableName::parse);
            return new LogProposal(reach(primary), new LogProposal.Options(url, brokers, log, key, id, topic));
        }
        if (!key.isEmpty() || !id.isEmpty()) {
            throw Failure.usage("--key and --id are for --table. A mirror uses each table's own key.");
        }
        if (documents != null) {
            TableName root = Options.parse("--documents", documents, TableName::parse);
            return new DocumentsProposal(reach(primary), new DocumentsProposal.Options(url, brokers, root, topic));
        }
        List<NamePattern> patterns = tables.stream()
                .map(String::strip)
                .distinct()
                .map(pattern -> Options.parse("--tables", pattern, NamePattern::parse))
                .toList();
        return new TablesProposal(
                reach(primary), new TablesProposal.Options(url, brokers, patterns, topic, sinks.isEmpty()));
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
