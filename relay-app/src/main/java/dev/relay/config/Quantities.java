package dev.relay.config;

import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Counts, sizes and durations, as people type and read them. Parsers throw IllegalArgumentException. */
public final class Quantities {
    private static final Pattern QUANTITY = Pattern.compile("(\\d{1,15}(?:\\.\\d{1,6})?)\\s*([a-z]*)");
    private static final List<String> SIZES = List.of("B", "kB", "MB", "GB", "TB");

    private Quantities() {}

    static int count(String text) {
        String digits = text.strip().replace("_", "");
        if (!digits.matches("[1-9]\\d{0,8}")) {
            throw new IllegalArgumentException("must be a whole number from 1 to 999999999, in plain digits");
        }
        return Integer.parseInt(digits);
    }

    /** Units are powers of 1024, as in PostgreSQL. */
    static long bytes(String text) {
        return scaled(text, "a size such as 500MB or 2GB", unit -> switch (unit) {
            case "", "b" -> 1L;
            case "k", "kb", "kib" -> 1L << 10;
            case "m", "mb", "mib" -> 1L << 20;
            case "g", "gb", "gib" -> 1L << 30;
            case "t", "tb", "tib" -> 1L << 40;
            default -> 0L;
        });
    }

    static Duration duration(String text) {
        return Duration.ofMillis(scaled(text, "a duration such as 90s, 15min or 2h", unit -> switch (unit) {
            case "ms" -> 1L;
            case "s", "sec", "second", "seconds" -> 1_000L;
            case "m", "min", "minute", "minutes" -> 60_000L;
            case "h", "hour", "hours" -> 3_600_000L;
            case "d", "day", "days" -> 86_400_000L;
            default -> 0L;
        }));
    }

    private static long scaled(String text, String example, Function<String, Long> scales) {
        Matcher quantity = QUANTITY.matcher(text.strip().toLowerCase(Locale.ROOT));
        long value = quantity.matches()
                ? (long) (Double.parseDouble(quantity.group(1)) * scales.apply(quantity.group(2)))
                : 0;
        if (value <= 0) {
            throw new IllegalArgumentException("must be " + example);
        }
        return value;
    }

    /** "1 row", "2 rows". */
    public static String counted(long count, String noun) {
        return count + " " + noun + (count == 1 ? "" : "s");
    }

    public static String size(long bytes) {
        int unit = 0;
        double value = (double) bytes;
        while (value >= 1024 && unit < SIZES.size() - 1) {
            value /= 1024;
            unit++;
        }
        return String.format(Locale.ROOT, "%.1f %s", value, SIZES.get(unit)).replace(".0 ", " ");
    }

    public static String age(Duration age) {
        if (age.toMinutes() < 2) {
            return age.toSeconds() + " s";
        }
        return age.toHours() < 2 ? age.toMinutes() + " min" : age.toHours() + " h";
    }
}
