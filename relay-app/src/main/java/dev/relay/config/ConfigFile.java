package dev.relay.config;

import dev.relay.failure.Failure;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Reads relay.yaml. Every mistake is a {@link Failure} of kind USAGE. */
public final class ConfigFile {
    private static final List<Class<?>> SOURCES =
            List.of(LogSource.class, TablesSource.class, DocumentsSource.class, MongoSource.class);

    final SectionReader reader;

    public ConfigFile(List<? extends Class<? extends SinkConfig>> sinks) {
        reader = new SectionReader(
                Stream.<Class<?>>concat(SOURCES.stream(), sinks.stream()).toList());
    }

    public Config read(Path file, Map<String, String> environment) {
        return parse(file.toString(), YamlFile.text(file), environment);
    }

    /** Errors call the text by the given name. */
    public Config parse(String file, String text, Map<String, String> environment) {
        try {
            Setting root = new Setting(file, environment, "", "", 1, YamlFile.compose(file, text));
            return (Config) reader.read(Config.class, root, Map.of());
        } catch (Failure mistake) {
            throw Failure.usage(mistake.text() + YamlFile.invisibleSpace(text));
        }
    }
}
