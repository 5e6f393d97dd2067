package dev.relay.sink.file;

import dev.relay.config.Definition;
import dev.relay.config.Setting;
import dev.relay.config.SinkConfig;
import dev.relay.config.SourceConfig;
import dev.relay.config.TablesSource;
import dev.relay.encoding.bson.CollectionTemplate;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A file sink: a script for the Mongo shell.
 *
 * @param path may be relative to the working directory
 */
public record FileSinkConfig(
        String name,
        @Nullable String where,
        Path path,
        CollectionTemplate collections,
        boolean textTimestamps,
        boolean transactions)
        implements ScriptSinkConfig {
    public static final List<String> KEYS =
            List.of("type", "name", "where", "format", "path", "database", "collection", "timestamps", "transactions");

    static FileSinkConfig read(Setting sink) {
        sink.allow(KEYS);
        sink.required("format");
        CollectionTemplate collections = CollectionTemplate.read(sink);
        if (!collections.database().matches("(?U)[^(\\s][^\\s]*")) {
            throw sink.required("database").error("is no name that the shell's use takes. Leave out spaces and (");
        }
        return new FileSinkConfig(
                SinkConfig.readName(sink, TYPE.name()),
                sink.optionalText("where"),
                sink.required("path").as(ScriptSinkConfig::parsePath),
                collections,
                sink.optional("timestamps")
                        .map(timestamps -> timestamps.oneOf("date", "text").equals("text"))
                        .orElse(false),
                sink.optional("transactions").map(Setting::bool).orElse(false));
    }

    FileSinkConfig withoutTransactions() {
        return new FileSinkConfig(name, where, path, collections, textTimestamps, false);
    }

    @Override
    public Map<String, Object> definition() {
        return Definition.section(
                "type",
                TYPE.name(),
                "format",
                "mongo",
                "path",
                path.toString(),
                "database",
                collections.database(),
                "collection",
                collections.text(),
                "where",
                where,
                "timestamps",
                textTimestamps ? "text" : null,
                "transactions",
                transactions ? true : null);
    }

    @Override
    public Optional<String> validationError(SourceConfig source) {
        return source instanceof TablesSource
                ? Optional.empty()
                : Optional.of("has format mongo, which is for a tables source. Choose another format or type of sink");
    }
}
