package dev.relay.encoding.bson;

/** MongoDB can never hold an event. The message is a dead letter's reason, and quotes no value. */
public final class Unwritable extends RuntimeException {
    private static final long serialVersionUID = 1;

    public Unwritable(String reason) {
        super(reason, null, false, false);
    }

    public String reason() {
        return String.valueOf(getMessage());
    }
}
