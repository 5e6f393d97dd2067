package dev.relay.encoding;

import dev.relay.config.ConfigKey;
import dev.relay.config.Setting;
import dev.relay.config.SourceConfig;
import dev.relay.encoding.debezium.DebeziumSettings;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The settings of a sink of messages that say what a message holds. */
public interface FormatConfig {
    @ConfigKey(
            choices = {"relay", "row", "debezium"},
            orElse = "relay")
    String format();

    /** The connector's own settings. */
    @ConfigKey(optional = true)
    Map<String, String> debezium();

    /** The sink's condition on rows, which may pass only one half of an update that changes a key. */
    default @Nullable String where() {
        return null;
    }

    /** The column of a log that is the whole value. */
    default @Nullable String value() {
        return null;
    }

    /** The columns of a log that stand beside its {@link #value}, by the names that they get there. */
    default Map<String, String> envelope() {
        return Map.of();
    }

    /** Whether a log's key is plain text, whatever the format and the encoding are. */
    default boolean stringKey() {
        return false;
    }

    default boolean isDebezium() {
        return format().equals("debezium");
    }

    /** Whether the user has given up some changes of rows. */
    default boolean skipsRows() {
        return isDebezium()
                && !new DebeziumSettings(debezium()).skippedOperations().matches("t*");
    }

    default boolean skipsUpdates() {
        return isDebezium()
                && new DebeziumSettings(debezium()).skippedOperations().contains("u");
    }

    /** For the sink's {@code check}. */
    default void checkFormat(Setting sink) {
        sink.optional("debezium").ifPresent(all -> {
            if (!isDebezium() && !debezium().isEmpty()) {
                throw all.error("is for format: debezium. Set that, or remove it");
            }
            all.entries()
                    .forEach((name, value) -> DebeziumSettings.problem(name, value.text())
                            .ifPresent(problem -> {
                                throw value.error(problem);
                            }));
        });
    }

    /** For the sink's {@code validationError}. */
    default Optional<String> formatError(SourceConfig source) {
        boolean suits = source.isMirror() ? source.hasColumns() && source.hasEnvelopes() : value() != null;
        return isDebezium() && !suits
                ? Optional.of("has format: debezium, which is for a tables source, or a log with a value. Remove it")
                : Optional.empty();
    }
}
