package dev.relay.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** Unpacks and starts the build of OpenSearch or Elasticsearch that Maven has fetched. */
final class SearchDistribution {
    private SearchDistribution() {}

    /** The files go into its configuration directory. */
    static Daemon start(String product, Scratch directory, Map<String, String> files) {
        Path home = directory.path();
        Unchecked.run(() -> unzip(archive(product), home));
        files.forEach((name, text) -> directory.write("config/" + name, text));
        Unprivileged.give(home);

        ProcessBuilder program = Unprivileged.program(List.of("bash", "bin/" + product), home);
        String prefix = product.equals("elasticsearch") ? "ES" : product.toUpperCase(Locale.ROOT);
        program.environment().put(prefix + "_JAVA_HOME", System.getProperty("java.home"));
        program.environment().put(prefix + "_TMPDIR", home.toString());
        program.environment().put("CLI_JAVA_OPTS", "-XX:TieredStopAtLevel=1 -XX:-UsePerfData");
        program.environment().put("LC_ALL", "C.UTF-8");
        return Daemon.of(program, directory);
    }

    private static Path archive(String product) throws IOException {
        try (InputStream paths = SearchDistribution.class.getResourceAsStream("search-servers.paths")) {
            return Stream.of(new String(paths.readAllBytes(), UTF_8).strip().split(File.pathSeparator))
                    .map(Path::of)
                    .filter(path -> path.getFileName().toString().startsWith(product))
                    .findAny()
                    .orElseThrow();
        }
    }

    /** Leaves out the archive's top directory. */
    private static void unzip(Path archive, Path home) throws IOException {
        try (ZipFile zip = new ZipFile(archive.toFile())) {
            for (ZipEntry entry : Collections.list(zip.entries())) {
                Path path = home.resolve(entry.getName().split("/", 2)[1]);
                Files.createDirectories(entry.isDirectory() ? path : path.getParent());
                if (!entry.isDirectory()) {
                    Files.copy(zip.getInputStream(entry), path);
                    path.toFile().setExecutable(true);
                }
            }
        }
    }
}
