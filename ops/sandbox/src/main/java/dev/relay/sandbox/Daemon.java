package dev.relay.sandbox;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import org.awaitility.Awaitility;
import org.testcontainers.containers.GenericContainer;

/** A server that runs from its start until it is closed, as a container or as a program from ops/provide-servers. */
record Daemon(Runnable requireAlive, Runnable stop) {
    static Daemon of(GenericContainer<?> container) {
        container.start();
        Runnable requireAlive = () -> {
            if (!container.isRunning()) {
                throw new IllegalStateException("The container ended:\n" + container.getLogs());
            }
        };
        return new Daemon(requireAlive, container::stop);
    }

    static Daemon of(ProcessBuilder program) {
        // MongoDB logs to standard output, and a failure to start should show why.
        program.command().addAll(0, Shell.command("exec \"$@\" >&2"));
        ChildProcess process = new ChildProcess(program);
        return new Daemon(process::requireAlive, process::close);
    }

    /** Stopping it also deletes its data. */
    static Daemon of(ProcessBuilder program, Scratch data) {
        Daemon daemon = of(program);
        return new Daemon(daemon.requireAlive, () -> {
            daemon.stop.run();
            data.close();
        });
    }

    static ProcessBuilder program(String name, List<String> arguments) {
        String cache = System.getenv().getOrDefault("XDG_CACHE_HOME", "");
        Path program = Path.of(cache.isEmpty() ? System.getenv("HOME") + "/.cache" : cache, "relay", "bin", name);
        if (!Files.isExecutable(program)) {
            throw new IllegalStateException(program + " is missing. Provide it with: ops/provide-servers");
        }
        ProcessBuilder builder = new ProcessBuilder(program.toString());
        builder.command().addAll(arguments);
        return builder;
    }

    /** An exception from the condition means "not yet". */
    void await(String what, Callable<Boolean> condition) {
        Awaitility.await(what)
                .atMost(Duration.ofMinutes(3))
                .pollInSameThread()
                .failFast(requireAlive::run)
                .ignoreExceptions()
                .until(condition);
    }
}
