package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.Spelling;
import dev.relay.failure.Failure;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.staging.Pauses;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "pause",
        description = "Stops delivery in every process, until relay resume. Capture goes on.",
        footer = "%nExample: relay pause ad-events --sink search")
class PauseCommand extends ConfiguredCommand {
    @Command(
            name = "resume",
            description = "Lets a paused pipeline deliver again.",
            footer = "%nExample: relay resume ad-events")
    static final class Resume extends PauseCommand {}

    @Parameters(paramLabel = "PIPELINE")
    String name;

    @Option(names = "--sink", paramLabel = "NAME", description = "Only this sink. Repeatable.")
    List<String> sinkNames = new ArrayList<>();

    @Override
    boolean run(Config config, Stagings stagings) {
        boolean pausing = !(this instanceof Resume);
        Database staging = stagings.of(config.pipeline(name)).staging();
        Registration registration = new Registry(staging).get(name);
        List<String> all = registration.definition().sinkNames();
        for (String sink : sinkNames) {
            if (!all.contains(sink)) {
                throw Failure.usage(name + " has no sink \"" + sink + "\" that is set up. " + Spelling.hint(sink, all));
            }
        }
        List<String> sinks =
                sinkNames.isEmpty() ? all : sinkNames.stream().distinct().toList();
        Pauses pauses = new Pauses(staging, registration);
        List<String> changed = pauses.set(sinks, pausing);
        while (pausing && !Waits.until(Duration.ofSeconds(10), () -> !pauses.mayBeWriting(sinks))) {
            say(name + ": waiting for a batch that is on its way. The pause holds if you stop this command.");
        }
        for (String sink : sinks) {
            String state = changed.contains(sink)
                    ? (pausing ? "is paused" : "is resumed")
                    : (pausing ? "was paused already" : "was not paused");
            print(name + ": the sink " + sink + " " + state + ".");
        }
        return true;
    }
}
