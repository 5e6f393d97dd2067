package dev.relay.encoding.bson;

import static dev.relay.config.ConfigKey.Recorded.ALWAYS;

import dev.relay.config.ConfigKey;
import dev.relay.config.Setting;
import dev.relay.config.SinkConfig;

/** The settings of a sink that writes MongoDB's documents, to a server or to a script. */
public interface DocumentSinkConfig extends SinkConfig {
    @ConfigKey
    String database();

    @ConfigKey(orElse = "{table}", recorded = ALWAYS)
    String collection();

    @ConfigKey(
            choices = {"date", "text"},
            orElse = "date")
    String timestamps();

    @Override
    @ConfigKey(orElse = "false")
    boolean transactions();

    @Override
    default void check(Setting sink) {
        sink.required("database").as(CollectionTemplate::database);
        sink.optional("collection").ifPresent(given -> given.as(text -> CollectionTemplate.parse(database(), text)));
    }

    default CollectionTemplate collections() {
        return new CollectionTemplate(database(), collection());
    }

    default boolean textTimestamps() {
        return timestamps().equals("text");
    }
}
