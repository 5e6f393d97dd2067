package dev.relay.postgres;

import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Dates and timestamps as {@code to_jsonb} spells them, years of six digits and BC included. */
public final class Moments {
    private static final Pattern SPELLING = Pattern.compile(
            "(\\d{4,7})-(\\d\\d)-(\\d\\d)(?:T(\\d\\d):(\\d\\d):(\\d\\d)(?:\\.(\\d{1,6}))?([+-][\\d:]{2,8})?)?( BC)?");

    private Moments() {}

    /** Null for the infinities, and for text that was staged before the column had this type. */
    public static @Nullable Instant parse(String text) {
        Matcher parts = SPELLING.matcher(text);
        if (!parts.matches()) {
            return null;
        }
        try {
            int year = parts.group(9) == null ? number(parts, 1) : 1 - number(parts, 1);
            int nanos = parts.group(7) == null ? 0 : Integer.parseInt((parts.group(7) + "00000000").substring(0, 9));
            return LocalDate.of(year, number(parts, 2), number(parts, 3))
                    .atTime(LocalTime.of(number(parts, 4), number(parts, 5), number(parts, 6), nanos))
                    .toInstant(parts.group(8) == null ? ZoneOffset.UTC : ZoneOffset.of(parts.group(8)));
        } catch (DateTimeException noSuchDay) {
            return null;
        }
    }

    private static int number(Matcher parts, int group) {
        return parts.group(group) == null ? 0 : Integer.parseInt(parts.group(group));
    }

    public static String spell(long millis, PgType.Kind kind) {
        LocalDateTime at = LocalDateTime.ofInstant(Instant.ofEpochMilli(millis), ZoneOffset.UTC);
        int year = at.getYear() < 1 ? 1 - at.getYear() : at.getYear();
        String day = String.format(Locale.ROOT, "%04d-%02d-%02d", year, at.getMonthValue(), at.getDayOfMonth());
        String time = String.format(Locale.ROOT, "T%1$tT.%1$tL", at).replaceFirst("\\.000$|0+$", "");
        return day
                + (kind == PgType.Kind.DATE ? "" : time)
                + (kind == PgType.Kind.TIMESTAMPTZ ? "+00:00" : "")
                + (at.getYear() < 1 ? " BC" : "");
    }
}
