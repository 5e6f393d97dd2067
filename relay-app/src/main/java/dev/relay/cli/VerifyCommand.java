package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.Enrichment;
import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.config.Spelling;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.monitoring.Drain;
import dev.relay.monitoring.Verifier;
import dev.relay.postgres.TableName;
import dev.relay.sink.Destination;
import dev.relay.sink.Replica;
import dev.relay.sink.RestoreWatch;
import dev.relay.source.mirror.Mirror;
import dev.relay.source.mirror.SourceRows;
import dev.relay.staging.ExpectedRows;
import dev.relay.staging.Mirrored;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SinkInstances;
import dev.relay.staging.SnapshotRequest;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "verify",
        description = "Compares a mirror with its source, and lists the rows that differ. Exits 1 if any do.",
        footer = "%nExample: relay verify shop-to-mongo --table public.orders --repair")
final class VerifyCommand extends ConfiguredCommand {
    @Parameters(paramLabel = "PIPELINE")
    String name;

    @Option(names = "--repair", description = "Queue the source's version of each row that differs.")
    boolean repair;

    @Option(names = "--table", paramLabel = "NAME", description = "Only this table or collection. Repeatable.")
    List<String> names = new ArrayList<>();

    @Option(names = "--sink", paramLabel = "NAME", description = "Only this sink. Repeatable.")
    List<String> sinkNames = new ArrayList<>();

    private long differing;

    @Override
    boolean run(Config config, Stagings stagings) {
        Pipeline pipeline = config.pipeline(name);
        Servers servers = stagings.of(pipeline);
        if (!(servers.source(pipeline) instanceof Mirror mirror)) {
            throw Failure.usage(name + " relays a log. Only a mirror can be compared with its source.");
        }
        Registration registration = new Registry(servers.staging()).get(name).agreeingWith(pipeline);
        List<TableName> tables = mirror.resnapshot().chosen(names);
        List<SinkConfig> comparable =
                pipeline.sinks().stream().filter(SinkConfig::isComparable).toList();
        List<SinkConfig> chosen = chosen(comparable);
        Comparison comparison = new Comparison(pipeline, registration, mirror, servers);
        int failed = 0;
        for (SinkConfig sink : chosen) {
            try {
                comparison.compare(sink, tables);
            } catch (Failure failure) {
                // One sink that is down, or that may not be read, must not hide what the others hold.
                say("relay: " + failure.about(name).text());
                failed++;
            }
        }
        if (failed == 0 && chosen.size() == comparable.size() && (differing == 0 || repair)) {
            tables.forEach(table -> Mirrored.markVerified(servers.staging(), name, table));
        }
        if (failed < chosen.size() || differing > 0) {
            print(name + ": " + verdict() + (failed == 0 ? "" : " Not every sink could be compared."));
        }
        return differing == 0 && failed == 0;
    }

    private List<SinkConfig> chosen(List<SinkConfig> comparable) {
        if (comparable.isEmpty()) {
            throw Failure.usage(name + " has no sink that can be compared: that takes a kafka, mongodb or sql sink.");
        }
        List<String> known = comparable.stream().map(SinkConfig::name).toList();
        for (String sink : sinkNames) {
            if (!known.contains(sink)) {
                throw Failure.usage(
                        name + " has no sink " + sink + " that can be compared. " + Spelling.hint(sink, known));
            }
        }
        return comparable.stream()
                .filter(sink -> sinkNames.isEmpty() || sinkNames.contains(sink.name()))
                .toList();
    }

    private String verdict() {
        if (differing == 0) {
            return "no row differs.";
        }
        return differing
                + (differing == 1 ? " row differs." : " rows differ.")
                + (repair
                        ? " The repairs are queued, for relay run to deliver."
                        : " If relay run has delivered everything, mend that with --repair.");
    }

    /** What each sink is compared with. */
    private final class Comparison {
        private final Pipeline pipeline;
        private final Registration registration;
        private final Mirror mirror;
        private final Servers servers;
        private final Map<TableName, TableSchema> schemas = new LinkedHashMap<>();

        Comparison(Pipeline pipeline, Registration registration, Mirror mirror, Servers servers) {
            this.pipeline = pipeline;
            this.registration = registration;
            this.mirror = mirror;
            this.servers = servers;
            mirror.schemas(registration).forEach(schema -> schemas.put(schema.table(), schema));
        }

        void compare(SinkConfig sink, List<TableName> tables) {
            RestoreWatch.inspect(sink, registration.origin(), servers.staging());
            Drain.Delivery delivery = new Drain.Delivery(pipeline, mirror, servers.staging());

            SourceRows source = mirror.rows();
            long differingBefore = differing;
            long rows = 0;
            int leftOut = 0;
            try (Replica replica = Destination.of(
                            sink, registration.stream(pipeline, servers.staging()), servers.staging())
                    .replica(List.copyOf(schemas.values()))
                    .orElseThrow()) {
                for (TableName table : tables) {
                    Optional<ExpectedRows> expected = expected(sink, table);
                    if (expected.isEmpty()) {
                        leftOut++;
                        continue;
                    }
                    ExpectedRows checked = allowingForEnrichments(expected.get(), replica, sink, table);
                    rows += new Verifier(replica, table, checked, delivery::await, found -> list(sink, table, found))
                            .run(source);
                }
            }
            say(name + ": compared " + rows + " rows with the sink " + sink.name() + "."
                    + (leftOut == 0
                            ? ""
                            : " Its where makes it no mirror of " + leftOut + " of the tables, which were left out."));
            if (names.isEmpty() && (repair || differing == differingBefore)) {
                new SinkInstances(servers.staging(), name).vouchFor(sink.name());
            }
        }

        /** Whether a row was skipped or deleted for want of a match depends on when it was sent, so it cannot be checked. */
        private ExpectedRows allowingForEnrichments(
                ExpectedRows expected, Replica replica, SinkConfig sink, TableName table) {
            TableSchema schema = schemas.get(table);
            List<Enrichment.Missing> fates = pipeline.enrichments().stream()
                    .filter(each -> each.missing() != Enrichment.Missing.KEEP)
                    .filter(each -> schema != null && schema.isEnrichedBy(each))
                    .map(Enrichment::missing)
                    .toList();
            if (fates.isEmpty()) {
                return expected;
            }
            say(printable(name + ": an enrichment may leave rows of " + table + " out of the sink " + sink.name()
                    + ", so missing ones are not listed. To send them all again, run relay backfill."));
            // A skipped change also leaves an older version of its row in the sink.
            return fates.contains(Enrichment.Missing.SKIP)
                    ? ExpectedRows.ANY
                    : new ExpectedRows(rows -> replica.held(expected.required().apply(rows)), false);
        }

        /** The replica reports a table that has no schema, since it can no longer be mirrored. */
        private Optional<ExpectedRows> expected(SinkConfig sink, TableName table) {
            TableSchema schema = schemas.get(table);
            return schema == null
                    ? Optional.of(ExpectedRows.ALL)
                    : ExpectedRows.of(servers.staging(), registration, sink, schema);
        }

        private void list(SinkConfig sink, TableName table, List<Verifier.Difference> found) {
            differing += found.size();
            found.forEach(row -> print(printable(sink.name() + ": " + table + " " + row.key())
                    + (row.inSource()
                            ? " is missing or different"
                            : sink.where() == null
                                    ? " is not in the source"
                                    : " is not in the source, or does not meet the sink's where")));
            if (repair) {
                List<String> others = pipeline.sinkNamesWhere(other -> !other.equals(sink));
                List<String> keys = found.stream().map(Verifier.Difference::key).toList();
                mirror.resnapshot().queue(List.of(SnapshotRequest.ofKeys(table, keys, others, true)), report(name));
            }
        }
    }
}
