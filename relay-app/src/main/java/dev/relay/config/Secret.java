package dev.relay.config;

/** A setting's text that may be a password, and so is never printed. It may be empty. */
public record Secret(String text) {
    static Secret parse(Setting setting) {
        return new Secret(setting.textOrEmpty());
    }

    @Override
    public String toString() {
        return "***";
    }
}
