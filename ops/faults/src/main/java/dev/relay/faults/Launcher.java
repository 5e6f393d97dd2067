package dev.relay.faults;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.QuickStart;
import dev.relay.sandbox.Scratch;
import dev.relay.sandbox.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.FileUtils;

/** A private copy of a packaged Relay, so that a build cannot change it during a run. */
public final class Launcher {
    private final Path home = Scratch.create("installation").path();

    private final QuickStart quickStart = new QuickStart();

    public Launcher(Path installation) {
        if (!Files.isRegularFile(installation.resolve("bin/relay"))) {
            throw new IllegalStateException(installation + " has no bin/relay. Give --relay an unpacked release.");
        }
        Unchecked.run(() -> FileUtils.copyDirectory(installation.toFile(), home.toFile()));
    }

    public ChildProcess start(Map<String, String> environment, List<String> arguments) {
        ProcessBuilder builder =
                new ProcessBuilder("sh", home.resolve("bin/relay").toString());
        builder.command().addAll(arguments);
        builder.environment().putAll(environment);
        return quickStart.start(true, options -> {
            builder.environment().put("JAVA_OPTS", options);
            return new ChildProcess(builder);
        });
    }
}
