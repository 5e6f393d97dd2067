package dev.relay.encoding.model;

/**
 * An event has a value that its format or encoding cannot hold, which makes it a dead letter. The message is the reason.
 * It names the column, and never quotes the value.
 */
public final class Unencodable extends RuntimeException {
    private static final long serialVersionUID = 1;

    public Unencodable(String reason) {
        super(reason, null, false, false);
    }

    public String reason() {
        return String.valueOf(getMessage());
    }
}
