package dev.relay.config;

import java.util.function.Function;

/**
 * A value of a sink's {@code type}.
 *
 * @param reader reads the rest of that sink's settings
 */
public record SinkType<C extends SinkConfig>(String name, Function<Setting, C> reader) {}
