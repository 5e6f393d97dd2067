package dev.relay.config;

import dev.relay.postgres.PostgresUrl;
import java.util.Optional;

/** Where a pipeline's events come from. */
public sealed interface SourceConfig extends Section permits PostgresSource, MongoSource {
    /** As the file writes it. */
    String type();

    /** Whether its events change rows by key. If not, they are only appended to a log. */
    default boolean isMirror() {
        return !(this instanceof LogSource);
    }

    /** Whether a message says what happened to a row, by default. If not, it is the row alone. */
    default boolean hasEnvelopes() {
        return isMirror();
    }

    /** Whether its rows have typed columns. If not, they are documents. */
    default boolean hasColumns() {
        return this instanceof PostgresSource;
    }

    /** Whether a table or a sink that setup adds to a mirror starts with a snapshot. */
    default boolean copiesExistingRows() {
        return true;
    }

    /** Empty unless the source is in PostgreSQL. */
    default Optional<PostgresUrl> primaryUrl() {
        return this instanceof PostgresSource postgres ? Optional.of(postgres.url()) : Optional.empty();
    }
}
