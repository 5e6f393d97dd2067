package dev.relay.sink.file;

import dev.relay.config.ConfigKey;
import dev.relay.event.EventStream;
import dev.relay.postgres.Database;
import dev.relay.sink.Connector;
import dev.relay.sink.Destination;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;

/** A sink of type {@code file}, in either format. */
public sealed interface ScriptSinkConfig extends Connector permits FileSinkConfig, SqlFileSinkConfig {
    @ConfigKey(choices = "file")
    String type();

    static Path parsePath(String text) {
        if (text.matches("(?s)(.*/)?\\.{0,2}|~/.*")) {
            throw new IllegalArgumentException("must name a file, without ~, such as /var/lib/relay/changes.js");
        }
        try {
            return Path.of(text);
        } catch (InvalidPathException illegal) {
            throw new IllegalArgumentException("has a character that no path can have under this locale", illegal);
        }
    }

    /** May be relative to the working directory. */
    @ConfigKey(parser = "parsePath")
    Path path();

    @Override
    default Destination destination(EventStream stream, Database staging) {
        return new FileDestination(this, stream.origin(), staging);
    }

    @Override
    default void check() {
        FileDestination.checkPath(this);
    }

    @Override
    default boolean oneWriter() {
        return true;
    }
}
