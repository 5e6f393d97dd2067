package dev.relay.config;

/** What stands in for a column's value, from the one that tells most to the one that tells least. NULL stays NULL. */
public enum Mask {
    /** The {@link MaskKey#hash} of its text, so equal values stay equal. */
    HASH,
    /** The text {@link #REDACTED}. */
    REDACT;

    public static final String REDACTED = "***";
}
