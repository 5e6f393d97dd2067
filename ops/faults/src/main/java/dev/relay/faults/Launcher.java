package dev.relay.faults;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Scratch;
import dev.relay.sandbox.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.FileUtils;
import org.jspecify.annotations.Nullable;

/** A private copy of a packaged Relay, so that a build cannot change it during a run. */
public final class Launcher {
    private final Path home = Scratch.create("installation").path();

    private @Nullable ChildProcess first;

    public Launcher(Path installation) {
        if (!Files.isRegularFile(installation.resolve("bin/relay"))) {
            throw new IllegalStateException(installation + " has no bin/relay. Give --relay an unpacked release.");
        }
        Unchecked.run(() -> FileUtils.copyDirectory(installation.toFile(), home.toFile()));
    }

    public synchronized ChildProcess start(Map<String, String> environment, List<String> arguments) {
        ProcessBuilder builder =
                new ProcessBuilder("sh", home.resolve("bin/relay").toString());
        builder.command().addAll(arguments);
        builder.environment().putAll(environment);
        builder.environment().put("JAVA_OPTS", quickStart());
        ChildProcess process = new ChildProcess(builder);
        first = first == null ? process : first;
        return process;
    }

    /**
     * Starting JVMs is most of a run's cost. None lives long enough for the optimising compiler to pay for itself, and
     * the first saves its loaded classes for the others.
     */
    private String quickStart() {
        Path classes = home.resolve("classes.jsa");
        String sharing = first == null
                ? " -Xlog:disable -XX:ArchiveClassesAtExit=" + classes
                : first.isAlive() ? "" : " -XX:SharedArchiveFile=" + classes;
        return "-XX:TieredStopAtLevel=1" + sharing;
    }
}
