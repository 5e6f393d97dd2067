package dev.relay.config;

import static dev.relay.config.ConfigKey.Recorded.NEVER;

import dev.relay.postgres.PostgresUrl;

/** A source that is read through a replication slot. */
public sealed interface PostgresSource extends SourceConfig permits LogSource, TablesSource, DocumentsSource {
    /** The primary. */
    @ConfigKey(recorded = NEVER)
    PostgresUrl url();
}
