package dev.relay.encoding.debezium;

import java.time.LocalDate;
import java.time.LocalDateTime;

/** Reads finite dates and times, as PostgreSQL or its JSON spells them in UTC. */
final class PgTimes {
    private PgTimes() {}

    static LocalDate date(String text) {
        int dash = text.indexOf('-');
        int year = Integer.parseInt(text, 0, dash, 10);
        return LocalDate.of(text.endsWith(" BC") ? 1 - year : year, pair(text, dash + 1), pair(text, dash + 4));
    }

    static LocalDateTime timestamp(String text) {
        return date(text).atStartOfDay().plusNanos(1000 * microOfDay(text));
    }

    /** Of the time in a text, without its zone. It may be 24:00:00. */
    static long microOfDay(String text) {
        int at = text.indexOf(':') - 2;
        long micros = ((pair(text, at) * 60L + pair(text, at + 3)) * 60 + pair(text, at + 6)) * 1_000_000;
        if (text.startsWith(".", at + 8)) {
            at += 9;
            for (int unit = 100_000; at < text.length() && Character.isDigit(text.charAt(at)); unit /= 10) {
                micros += (long) unit * (text.charAt(at++) - '0');
            }
        }
        return micros;
    }

    private static int pair(String text, int at) {
        return Integer.parseInt(text, at, at + 2, 10);
    }
}
