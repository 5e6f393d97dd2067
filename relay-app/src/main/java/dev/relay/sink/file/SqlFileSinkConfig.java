package dev.relay.sink.file;

import dev.relay.config.ConfigKey;
import dev.relay.config.SourceConfig;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A file sink with {@code format: sql}: a script that makes what an {@code sql} sink would hold. */
public record SqlFileSinkConfig(
        String type,
        @ConfigKey(choices = "sql") String format,
        String name,
        Path path,

        @ConfigKey(
                choices = {"postgresql", "mysql"},
                orElse = "postgresql")
        String dialect,

        @Nullable String where)
        implements ScriptSinkConfig {
    boolean mysql() {
        return dialect.equals("mysql");
    }

    @Override
    public Optional<String> validationError(SourceConfig source) {
        return !source.hasColumns()
                ? Optional.empty()
                : Optional.of("has format sql, which is for a mongodb source. Choose another format or type of sink");
    }
}
