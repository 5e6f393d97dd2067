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
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "dead",
        description = "Lists, shows, retries or discards dead letters.",
        footer = "%nExample: relay dead retry ad-events --key 42")
final class DeadCommand extends ConfiguredCommand {
    private static final String RETRIED = "will be retried by relay run, in their keys' order";
    private static final Pattern CONTROL = Pattern.compile("\\p{Cc}");

    enum Action {
        LIST,
        SHOW,
        RETRY,
        DISCARD
    }

    @Parameters(index = "0", paramLabel = "list|show|retry|discard")
    Action action;

    @Parameters(index = "1", paramLabel = "PIPELINE")
    String name;

    @Option(names = "--key", paramLabel = "K", description = "Only this key, as list shows it.")
    @Nullable
    String key;

    @Option(names = "--sink", paramLabel = "NAME", description = "Only this sink. Default: every sink.")
    @Nullable
    String sink;

    @Option(names = "--all", description = "Every key. The default, except for discard.")
    boolean all;

    @Option(names = "--first", description = "Discard only the key's event that failed, and retry those behind it.")
    boolean first;

    @Override
    boolean run(Config config, Stagings stagings) {
        if (first && (action != Action.DISCARD || key == null)) {
            throw Failure.usage("--first goes with discard and --key K.");
        }
        if (action == Action.SHOW && key == null) {
            throw Failure.usage("show needs --key K. See the keys with: relay dead list " + name);
        }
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
        DeadLetters.Choice choice = new DeadLetters.Choice(key, sink);
        long count = switch (action) {
            case LIST -> list(letters.list(choice));
            case RETRY -> tell(letters.retry(choice, config.pipeline(name).sinkNames()), RETRIED);
            case SHOW -> letters.show(choice, line -> print(escaped(line)));
            case DISCARD ->
                first
                        ? servers.staging().inTransaction(handle -> discardFirst(letters, choice))
                        : tell(letters.discard(choice), "discarded");
        };
        if (count == 0) {
            say(name + ": there are no dead letters" + (key == null ? "" : " with that key")
                    + (sink == null ? "" : " in that sink")
                    + (action == Action.RETRY ? " for the sinks in this file." : "."));
        }
        return count > 0 || (key == null && sink == null) || action == Action.LIST;
    }

    private long discardFirst(DeadLetters letters, DeadLetters.Choice choice) {
        long discarded = tell(letters.discardFirst(choice), "discarded");
        long retried =
                tell(letters.retry(choice, letters.pipeline().definition().sinkNames()), RETRIED);
        if (discarded == 0 && retried > 0) {
            say(name + ": nothing was discarded, since none of the key's remaining events has failed.");
        }
        return discarded + retried;
    }

    /** PostgreSQL leaves some control characters in JSON as they are, and a row must not steer the terminal. */
    private static String escaped(String json) {
        return CONTROL.matcher(json)
                .replaceAll(found -> "\\\\u%04x".formatted((int) found.group().charAt(0)));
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
            say("""

                    To see a key's events:         relay dead show %1$s --key KEY
                    Once the cause is mended:      relay dead retry %1$s
                    To give up the one that fails: relay dead discard %1$s --key KEY --first""".formatted(name));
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
