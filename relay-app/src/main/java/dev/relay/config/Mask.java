package dev.relay.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** What stands in for a column's value, from the one that tells most to the one that tells least. NULL stays NULL. */
public enum Mask {
    /** The {@link MaskKey#hash} of its text, so equal values stay equal. */
    HASH,
    /** The text {@link #REDACTED}. */
    REDACT;

    public static final String REDACTED = "***";

    /** For the UTF-8 text of a value that is not NULL. The file is refused if it hashes without a key. */
    public byte[] apply(byte[] text, @Nullable MaskKey key) {
        return this == HASH ? requireNonNull(key).hash(text) : REDACTED.getBytes(UTF_8);
    }
}
