package dev.relay.sink.file;

import dev.relay.config.Definition;
import dev.relay.config.MongoSource;
import dev.relay.config.Setting;
import dev.relay.config.SinkConfig;
import dev.relay.config.SourceConfig;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A file sink with {@code format: sql}: a script that makes what an {@code sql} sink would hold. */
public record SqlFileSinkConfig(String name, @Nullable String where, Path path, boolean mysql)
        implements ScriptSinkConfig {
    public static final List<String> KEYS = List.of("type", "name", "where", "format", "path", "dialect");

    static SqlFileSinkConfig read(Setting sink) {
        sink.allow(KEYS);
        return new SqlFileSinkConfig(
                SinkConfig.readName(sink, TYPE.name()),
                sink.optionalText("where"),
                sink.required("path").as(ScriptSinkConfig::parsePath),
                sink.optional("dialect")
                        .map(dialect -> dialect.oneOf("postgresql", "mysql").equals("mysql"))
                        .orElse(false));
    }

    @Override
    public Map<String, Object> definition() {
        return Definition.section(
                "type",
                TYPE.name(),
                "format",
                "sql",
                "path",
                path.toString(),
                "dialect",
                mysql ? "mysql" : null,
                "where",
                where);
    }

    @Override
    public Optional<String> validationError(SourceConfig source) {
        return source instanceof MongoSource
                ? Optional.empty()
                : Optional.of("has format sql, which is for a mongodb source. Choose another format or type of sink");
    }
}
