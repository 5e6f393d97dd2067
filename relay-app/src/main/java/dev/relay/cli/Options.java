package dev.relay.cli;

import dev.relay.failure.Failure;
import java.util.function.Function;

/** Reads options whose values must not be quoted back, as picocli's converters would: an address may hold a password. */
final class Options {
    private Options() {}

    /** The parser's IllegalArgumentException completes the sentence "this option …". */
    static <T> T parse(String option, String text, Function<String, T> parser) {
        try {
            return parser.apply(text);
        } catch (IllegalArgumentException invalid) {
            throw Failure.usage(option + " " + invalid.getMessage() + ".");
        }
    }
}
