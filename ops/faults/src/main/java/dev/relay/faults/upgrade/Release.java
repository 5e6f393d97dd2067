package dev.relay.faults.upgrade;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Cleanup;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.Scratch;
import dev.relay.sandbox.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** Relay 0.1.0, built once from this repository's history and kept in the cache. */
final class Release {
    private static final String COMMIT = "8ba271bb78738c77c5c3765781895464fa1ec402";

    private Release() {}

    /** The directory that has its {@code bin/relay}. */
    static Path installation() {
        String variable = System.getenv().getOrDefault("XDG_CACHE_HOME", "");
        Path cache = Path.of(variable.isEmpty() ? System.getenv("HOME") + "/.cache" : variable, "relay");
        Path home = cache.resolve("release-" + COMMIT.substring(0, 7));
        if (!Files.isDirectory(home)) {
            System.err.println("Building the release into " + home);
            Unchecked.run(() -> build(Files.createDirectories(cache), home));
        }
        return home;
    }

    /** The build is beside its final place and is renamed at the end, so one that is cut short is never used. */
    private static void build(Path cache, Path home) throws Exception {
        try (Scratch scratch = new Scratch(Files.createTempDirectory(cache, "building-"))) {
            Cleanup.atExit(scratch);
            Path tree = scratch.path();
            run(
                    RelayProcess.repository(),
                    "The upgrade is tested from commit " + COMMIT + ", which git cannot find here. Use a clone with"
                            + " its history. In a shallow one, run: git fetch --unshallow",
                    "git",
                    "archive",
                    "--output",
                    tree.resolve("source.tar").toString(),
                    COMMIT);
            run(tree, "The release cannot be unpacked.", "tar", "-xf", "source.tar");
            run(
                    tree,
                    "The release does not build.",
                    "mvn",
                    "-B",
                    "-q",
                    "-Dmaven.test.skip=true",
                    "-pl",
                    "relay-app",
                    "-am",
                    "package");
            Files.move(tree.resolve("relay-app/target/relay"), home);
        }
    }

    private static void run(Path directory, String problem, String... command) {
        ChildProcess process = new ChildProcess(new ProcessBuilder(command).directory(directory.toFile()));
        if (process.awaitExit(Duration.ofMinutes(15)) != 0) {
            throw new IllegalStateException(problem + "\n" + process.stdout() + process.log());
        }
    }
}
