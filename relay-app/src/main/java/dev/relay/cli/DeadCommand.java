package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.Quantities;
import dev.relay.failure.Failure;
import dev.relay.monitoring.StatusText;
import dev.relay.staging.DeadLetters;
import dev.relay.staging.Registry;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "dead",
        description = "Lists, retries or discards dead letters.",
        footer = "%nExample: relay dead retry ad-events --key 42")
final class DeadCommand extends ConfiguredCommand {
    enum Action {
        LIST,
        RETRY,
        DISCARD
    }

    @Parameters(index = "0", paramLabel = "list|retry|discard")
    Action action;

    @Parameters(index = "1", paramLabel = "PIPELINE")
    String name;

    @Option(names = "--key", paramLabel = "K", description = "Only this key, as list shows it.")
    @Nullable
    String key;

    @Option(names = "--all", description = "Every key. The default, except for discard.")
    boolean all;

    @Override
    boolean run(Config config, Stagings stagings) {
        if (all && key != null) {
            throw Failure.usage("give --key or --all, not both.");
        }
        if (action == Action.DISCARD && !all && key == null) {
            throw Failure.usage("discard loses events for good, so it needs --key K or --all.");
        }
        Servers servers = stagings.of(name);
        Registry registry = new Registry(servers.staging());
        DeadLetters letters = new DeadLetters(
                servers.staging(),
                registry.find(name)
                        .orElseGet(() -> registry.get(config.pipeline(name).name())));
        long count = switch (action) {
            case LIST -> list(letters.list(key));
            case RETRY ->
                tell(
                        letters.retry(key, config.pipeline(name).sinkNames()),
                        "will be retried by relay run, in their keys' order");
            case DISCARD -> tell(letters.discard(key), "discarded");
        };
        if (count == 0) {
            say(name + ": there are no dead letters" + (key == null ? "" : " with that key")
                    + (action == Action.RETRY ? " for the sinks in this file." : "."));
        }
        return count > 0 || key == null || action == Action.LIST;
    }

    private long list(List<DeadLetters.Parked> keys) {
        List<List<String>> rows = new ArrayList<>(List.of(List.of("SINK", "KEY", "EVENTS", "SINCE", "ERROR")));
        for (DeadLetters.Parked parked : keys) {
            rows.add(List.of(
                    parked.sink(),
                    printable(parked.key()),
                    String.valueOf(parked.events()),
                    parked.failedAt().truncatedTo(ChronoUnit.SECONDS).toString(),
                    (parked.retrying() ? "(to be retried) " : "") + printable(parked.error())));
        }
        if (!keys.isEmpty()) {
            print(StatusText.columns(rows));
        }
        return keys.size();
    }

    private long tell(long count, String what) {
        if (count > 0) {
            print(name + ": " + Quantities.counted(count, "dead letter") + " " + what + ".");
        }
        return count;
    }
}
