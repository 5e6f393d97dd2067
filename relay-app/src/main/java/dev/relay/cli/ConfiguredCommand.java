package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.source.Report;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** A command that works from the configuration file. */
abstract class ConfiguredCommand implements Callable<Integer> {
    @Option(
            names = {"-c", "--config"},
            paramLabel = "FILE",
            defaultValue = "${env:RELAY_CONFIG:-relay.yaml}",
            description = "The configuration. Default: $RELAY_CONFIG, or relay.yaml.")
    Path file;

    @Spec
    CommandSpec spec;

    /** Returns whether it succeeded, or found all healthy. */
    abstract boolean run(Config config, Stagings stagings);

    @Override
    public final Integer call() {
        Config config = Sinks.configFile().read(file, System.getenv());
        try (Stagings stagings = new Stagings(config)) {
            return run(config, stagings) ? 0 : 1;
        }
    }

    final void print(String result) {
        spec.commandLine().getOut().println(result);
    }

    /** For what is not the command's result. */
    final void say(String remark) {
        spec.commandLine().getErr().println(remark);
    }

    /** A row's text must not steer the terminal. */
    static String printable(String text) {
        return text.replaceAll("\\p{Cc}", "?");
    }

    final Report report(String pipeline) {
        return new Report() {
            @Override
            public void result(String line) {
                print(pipeline + ": " + line);
            }

            @Override
            public void suggest(String command, String options) {
                print("  relay " + command + " " + pipeline + " -c '"
                        + file.toString().replace("'", "'\\''") + "'" + options);
            }

            @Override
            public Progress progress() {
                return new ProgressLine(pipeline, ConfiguredCommand.this::say);
            }
        };
    }

    /** The named pipelines, or all of them if none is named. */
    static List<Pipeline> chosen(Config config, List<String> names) {
        return names.isEmpty()
                ? config.pipelines()
                : names.stream().distinct().map(config::pipeline).toList();
    }
}
