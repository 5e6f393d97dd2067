package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.Enrichment;
import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.event.Layout;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.monitoring.Drain;
import dev.relay.monitoring.Verifier;
import dev.relay.postgres.TableName;
import dev.relay.sink.Replica;
import dev.relay.source.mirror.Mirror;
import dev.relay.staging.Copies;
import dev.relay.staging.Mirrored;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.util.ArrayList;
import java.util.List;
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

    private long differing;

    @Override
    boolean run(Config config, Servers servers) {
        Pipeline pipeline = config.pipeline(name);
        if (!(servers.source(pipeline) instanceof Mirror mirror)) {
            throw Failure.usage(name + " relays a log. Only a mirror can be compared with its source.");
        }
        Registration registration = new Registry(servers.staging()).get(name).agreeingWith(pipeline);
        List<TableName> tables = mirror.recopy().chosen(names);
        Drain.Delivery delivery = new Drain.Delivery(pipeline, mirror, servers.staging());
        List<Layout> layouts = mirror.upstream().check(registration.capture(), true, new Findings());
        List<String> enrichments =
                pipeline.enrichments().stream().map(Enrichment::name).toList();
        boolean compared = false;
        for (SinkConfig sink : pipeline.sinks()) {
            Optional<Replica> opened = !sink.isComparable()
                    ? Optional.empty()
                    : servers.sinks()
                            .of(sink, registration.changeShape(servers.staging()))
                            .replica(layouts, enrichments);
            if (opened.isPresent()) {
                compared = true;
                try (Replica replica = opened.get()) {
                    long rows = 0;
                    for (TableName table : tables) {
                        rows += new Verifier(
                                        mirror.upstream().rows(),
                                        replica,
                                        table,
                                        delivery::await,
                                        found -> list(pipeline, mirror, sink, table, found))
                                .run();
                    }
                    say(name + ": compared " + rows + " rows with the sink " + sink.name() + ".");
                }
            }
        }
        if (!compared) {
            throw Failure.usage(
                    name + " has no sink that can be compared: that takes a mongodb or sql sink without a where.");
        }
        if (differing == 0 || repair) {
            tables.forEach(table -> servers.staging().query(handle -> Mirrored.vouchFor(handle, name, table)));
        }
        print(name + ": "
                + (differing == 0
                        ? "no row differs."
                        : differing
                                + (differing == 1 ? " row differs." : " rows differ.")
                                + (repair
                                        ? " The repairs are queued, for relay run to deliver."
                                        : " If relay run has delivered everything, mend that with --repair.")));
        return differing == 0;
    }

    private void list(
            Pipeline pipeline, Mirror mirror, SinkConfig sink, TableName table, List<Verifier.Difference> found) {
        differing += found.size();
        found.forEach(row -> print(printable(sink.name() + ": " + table + " " + row.key())
                + (row.inSource() ? " is missing or different" : " is not in the source")));
        if (repair) {
            List<String> others = pipeline.sinkNames().stream()
                    .filter(other -> !other.equals(sink.name()))
                    .toList();
            mirror.recopy()
                    .copy(
                            List.of(new Copies.Request(
                                    table,
                                    null,
                                    found.stream().map(Verifier.Difference::key).toList(),
                                    others,
                                    false,
                                    true,
                                    null,
                                    found.size())),
                            report(name));
        }
    }
}
