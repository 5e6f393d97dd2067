package dev.relay.config;

import static dev.relay.config.ConfigKey.Recorded.NEVER;

import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.TableName;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A table whose INSERTs are the events. */
public record LogSource(
        @ConfigKey(choices = "log") String type,
        PostgresUrl url,

        @ConfigKey(doc = "The primary as staging's server reaches it.", orElseKey = "url", recorded = NEVER)
        PostgresUrl subscriptionUrl,

        @ConfigKey(doc = "Named as in SQL.") TableName table,

        @ConfigKey(doc = "Order is kept per key.", notEmpty = true)
        List<String> key,

        @ConfigKey(doc = "What identifies a row. Default: the primary key.", optional = true, notEmpty = true)
        List<String> id,

        @ConfigKey(doc = "Only rows that meet it leave the primary.") @Nullable
        String where,

        @ConfigKey(doc = "Only these leave the primary. Default: all.", optional = true, notEmpty = true)
        List<String> columns,

        @ConfigKey(doc = "Staged, but never sent to a sink.", optional = true)
        List<String> excludeColumns)
        implements PostgresSource {}
