package dev.relay.sink.file;

import dev.relay.config.ConfigKey;
import dev.relay.config.Setting;
import dev.relay.config.SourceConfig;
import dev.relay.encoding.bson.DocumentSinkConfig;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A file sink with {@code format: mongo}: a script for the Mongo shell. */
public record FileSinkConfig(
        String type,
        @ConfigKey(choices = "mongo") String format,
        String name,
        Path path,
        String database,
        String collection,
        @Nullable String where,
        String timestamps,
        boolean transactions)
        implements ScriptSinkConfig, DocumentSinkConfig {
    @Override
    public void check(Setting sink) {
        DocumentSinkConfig.super.check(sink);
        if (!database.matches("(?U)[^(\\s][^\\s]*")) {
            throw sink.required("database").error("is no name that the shell's use takes. Leave out spaces and (");
        }
    }

    FileSinkConfig withoutTransactions() {
        return new FileSinkConfig(type, format, name, path, database, collection, where, timestamps, false);
    }

    @Override
    public Optional<String> validationError(SourceConfig source) {
        return source.isMirror() && source.hasColumns()
                ? Optional.empty()
                : Optional.of("has format mongo, which is for a tables source. Choose another format or type of sink");
    }
}
