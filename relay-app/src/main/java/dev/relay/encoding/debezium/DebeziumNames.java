package dev.relay.encoding.debezium;

import java.util.function.IntPredicate;

/** Debezium's ways to make names legal: for topics, and by its adjustment modes for Avro. */
public final class DebeziumNames {
    private static final int MAX_TOPIC_LENGTH = 249;

    private DebeziumNames() {}

    /** Each UTF-16 unit that a topic cannot have becomes {@code _}. */
    public static String topic(String name) {
        char[] topic =
                name.substring(0, Math.min(name.length(), MAX_TOPIC_LENGTH)).toCharArray();
        boolean isDots = name.equals(".") || name.equals("..");
        for (int at = 0; at < topic.length; at++) {
            char next = topic[at];
            topic[at] = !isDots && (isLetter(next) || isDigit(next) || next == '.' || next == '-') ? next : '_';
        }
        return new String(topic);
    }

    static String schema(String name, String mode) {
        return adjust(name, mode, next -> isDigit(next) || next == '.');
    }

    static String field(String name, String mode) {
        return adjust(name, mode, DebeziumNames::isDigit);
    }

    private static String adjust(String name, String mode, IntPredicate mayFollow) {
        if (mode.equals("none")) {
            return name;
        }
        boolean escapes = mode.equals("avro_unicode");
        StringBuilder adjusted = new StringBuilder();
        for (int at = 0; at < name.length(); at++) {
            char next = name.charAt(at);
            if (isLetter(next) || (at > 0 && mayFollow.test(next))) {
                adjusted.append(next);
            } else if (escapes) {
                adjusted.append(next <= 0xFF ? "_u00" : "_u").append(Integer.toHexString(next));
            } else {
                adjusted.append('_').append(at == 0 && Character.isDigit(next) ? String.valueOf(next) : "");
            }
        }
        return adjusted.toString();
    }

    private static boolean isLetter(int next) {
        return (next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z');
    }

    private static boolean isDigit(int next) {
        return next >= '0' && next <= '9';
    }
}
