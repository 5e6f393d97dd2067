package dev.relay.faults;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.Scratch;
import dev.relay.sandbox.Unchecked;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.tools.ToolProvider;

/** A private copy of the packaged Relay with its relay.yaml, so that a run can patch it and a build cannot. */
final class Installation {
    private static final String CONFIGURATION = """
            staging: ${STAGING_URL}
            max_backlog_age: ${MAX_BACKLOG_AGE}
            pipelines:
              stock:
                source: {type: tables, url: "%6$s", include: [stock]}
                sinks:
                  - {type: kafka, brokers: "%3$s", topic: stock, exactly_once: %7$s}
            %5$s\
              ledger:
                source: {type: log, url: "%1$s", subscription_url: "%2$s", table: ledger, key: [account]}
                enrich:
                  owner: {query: "select id, version from accounts", match: {account: id}}
                sinks:
                  - type: kafka
                    brokers: "%3$s"
                    topic: %4$s
                    exactly_once: %7$s
            """;

    private final Path home = Scratch.create("installation").path();
    private final Path configuration = home.resolve("relay.yaml");

    private final String stagingUrl;

    Installation(Cluster cluster, String afterStock, boolean exactlyOnce) {
        stagingUrl = cluster.staging.url();
        Unchecked.run(() -> {
            copyTree(RelayProcess.repository().resolve("relay-app/target/relay"), home);
            Files.writeString(
                    configuration,
                    CONFIGURATION.formatted(
                            cluster.primaryLink.url(Cluster.DATABASE),
                            cluster.subscriptionLink.url(Cluster.DATABASE),
                            cluster.kafka.brokers(),
                            Ledger.TOPIC,
                            afterStock,
                            cluster.stockLink.url(Cluster.DATABASE),
                            exactlyOnce));
        });
    }

    void addSinkSetting(String line) {
        append(line.indent(8));
    }

    /** The file ends with the ledger's sinks. */
    void append(String lines) {
        Unchecked.run(() -> Files.writeString(configuration, Files.readString(configuration) + lines));
    }

    /** Compiles one of Relay's source files into this copy, with a piece of text that it has once replaced. */
    void patch(String file, String text, String replacement) {
        Unchecked.run(() -> {
            Path original = RelayProcess.repository().resolve("relay-app/src/main/java/dev/relay/" + file);
            String source = Files.readString(original);
            if (!source.contains(text) || source.indexOf(text) != source.lastIndexOf(text)) {
                throw new IllegalStateException("%s no longer has exactly one `%s`. Update the patch in Safeguard.java."
                        .formatted(original, text));
            }
            Path patched = Files.writeString(home.resolve(original.getFileName()), source.replace(text, replacement));
            List<Path> jars;
            try (Stream<Path> listed = Files.list(home.resolve("lib"))) {
                jars = listed.filter(path -> path.toString().endsWith(".jar")).toList();
            }
            Path classes = compile(patched, jars);
            Path product = jars.stream()
                    .filter(jar -> jar.getFileName().toString().startsWith("relay-app"))
                    .findAny()
                    .orElseThrow();
            try (FileSystem jar = FileSystems.newFileSystem(product)) {
                copyTree(classes, jar.getPath("/"));
            }
        });
    }

    private Path compile(Path source, List<Path> jars) {
        Path classes = home.resolve("patched");
        String classPath = jars.stream().map(Path::toString).collect(Collectors.joining(File.pathSeparator));
        String[] arguments = {"-proc:none", "-encoding", "UTF-8", "-cp", classPath, "-d", "" + classes, "" + source};
        ByteArrayOutputStream messages = new ByteArrayOutputStream();
        if (ToolProvider.getSystemJavaCompiler().run(null, messages, messages, arguments) != 0) {
            throw new IllegalStateException(
                    "The patch in Safeguard.java no longer compiles:\n" + messages.toString(StandardCharsets.UTF_8));
        }
        return classes;
    }

    /** A {@code relay run} with an address of its own for staging. */
    ChildProcess run(String stagingAddress) {
        return start("relay run", stagingAddress, HealthWatch.LIMIT);
    }

    ChildProcess watchStatus() {
        return start("relay status --json --watch", stagingUrl, HealthWatch.LIMIT);
    }

    HealthWatch.Reading status(Duration maxBacklogAge) {
        Instant asked = Instant.now();
        ChildProcess status = start("relay status --json", stagingUrl, maxBacklogAge);
        status.awaitExit();
        return HealthWatch.Reading.parse(asked, status.stdout());
    }

    /** Runs a command as a person would paste it, and returns its output. Throws unless it succeeds. */
    String shell(String line) {
        ChildProcess command = start(line, stagingUrl, HealthWatch.LIMIT);
        if (command.awaitExit(Duration.ofMinutes(3)) != 0) {
            throw new IllegalStateException(line + " failed:\n" + command.stdout() + command.log());
        }
        return command.stdout() + command.log();
    }

    private ChildProcess start(String line, String stagingAddress, Duration maxBacklogAge) {
        ProcessBuilder builder = new ProcessBuilder("sh", "-c", "exec " + line);
        builder.environment().put("PATH", home.resolve("bin") + File.pathSeparator + System.getenv("PATH"));
        builder.environment().put("RELAY_CONFIG", configuration.toString());
        builder.environment().put("STAGING_URL", stagingAddress);
        builder.environment().put("MAX_BACKLOG_AGE", maxBacklogAge.toSeconds() + "s");
        return new ChildProcess(builder);
    }

    private static void copyTree(Path from, Path to) throws IOException {
        try (Stream<Path> tree = Files.walk(from)) {
            for (Path file : tree.filter(Files::isRegularFile).toList()) {
                Path copy = to.resolve(from.relativize(file).toString());
                Files.createDirectories(copy.getParent());
                Files.copy(file, copy, StandardCopyOption.REPLACE_EXISTING, StandardCopyOption.COPY_ATTRIBUTES);
            }
        }
    }
}
