package dev.relay.config;

import java.util.Map;

/** A mapping in relay.yaml, read into a record whose components are its {@link ConfigKey}s. */
public interface Section extends Definition.Part {
    /** A section that a pipeline may have several of. */
    interface Named extends Section {
        String name();
    }

    /** Checks what the declarations cannot express, such as a rule about two keys. Throws {@link Setting#error}. */
    default void check(Setting section) {}

    /** The settings that every process must agree on, in the order of the components. */
    @Override
    default Map<String, Object> definition() {
        return Definition.keysOf(this);
    }
}
