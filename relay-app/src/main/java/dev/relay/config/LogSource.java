package dev.relay.config;

import static dev.relay.config.ConfigKey.Recorded.NEVER;

import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A table whose INSERTs are the events. An empty id means the primary key, and empty columns mean all of them. */
public record LogSource(
        @ConfigKey(choices = "log") String type,
        PostgresUrl url,
        @ConfigKey(orElseKey = "url", recorded = NEVER) PostgresUrl subscriptionUrl,
        @ConfigKey TableName table,
        @ConfigKey(notEmpty = true) List<String> key,
        @ConfigKey(optional = true, notEmpty = true) List<String> id,
        @ConfigKey @Nullable String where,
        @ConfigKey(optional = true, notEmpty = true) List<String> columns,
        @ConfigKey(optional = true) List<String> excludeColumns,
        @ConfigKey(optional = true) Map<String, Mask> mask,
        @ConfigKey @Nullable MaskKey maskKey)
        implements PostgresSource {
    @Override
    public void check(Setting source) {
        MaskKey.requireFor(mask.values(), source);
    }
}
