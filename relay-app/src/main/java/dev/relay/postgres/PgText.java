package dev.relay.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.ByteArrayOutputStream;
import java.time.DateTimeException;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.SignStyle;
import java.time.temporal.ChronoField;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Makes a value's text independent of session settings. Some PostgreSQL releases ignore a subscription's {@code
 * options}, and send timestamps in the primary's time zone and bytes in its {@code bytea_output}.
 */
public final class PgText {
    private static final Pattern TIMESTAMPTZ = Pattern.compile(
            "(\\d{4,6})-(\\d\\d)-(\\d\\d) (\\d\\d):(\\d\\d):(\\d\\d)(\\.\\d+)?([+-]\\d\\d(?::\\d\\d){0,2})( BC)?");
    private static final Pattern OCTAL = Pattern.compile("[0-3][0-7][0-7]");

    private PgText() {}

    /** Whether {@link #canonical} can change a value of this type. */
    public static boolean dependsOnSettings(PgType type) {
        return switch (type.kind()) {
            case TIMESTAMPTZ, TIMESTAMPTZ_RANGE, BYTEA -> true;
            case ARRAY -> dependsOnSettings(requireNonNull(type.element()));
            default -> false;
        };
    }

    /** The text that a session with {@code TimeZone=UTC} and {@code bytea_output=hex} would see. */
    public static String canonical(PgType type, String text) {
        return switch (type.kind()) {
            case TIMESTAMPTZ, TIMESTAMPTZ_RANGE ->
                text.endsWith("+00") ? text : TIMESTAMPTZ.matcher(text).replaceAll(PgText::inUtc);
            case BYTEA -> text.startsWith("\\x") ? text : "\\x" + HexFormat.of().formatHex(bytes(text));
            case ARRAY ->
                dependsOnSettings(type)
                        ? PgArrays.rewrite(type, text, element -> canonical(requireNonNull(type.element()), element))
                        : text;
            default -> text;
        };
    }

    /** The bytes of a bytea in either output format. */
    public static byte[] bytes(String text) {
        if (text.startsWith("\\x")
                && text.length() % 2 == 0
                && text.chars().skip(2).allMatch(HexFormat::isHexDigit)) {
            return HexFormat.of().parseHex(text, 2, text.length());
        }
        byte[] escaped = text.getBytes(UTF_8);
        ByteArrayOutputStream bytes = new ByteArrayOutputStream(escaped.length);
        int at = 0;
        while (at < escaped.length) {
            String next =
                    escaped[at] == '\\' ? new String(escaped, at + 1, Math.min(3, escaped.length - at - 1), UTF_8) : "";
            if (!next.isEmpty() && OCTAL.matcher(next).matches()) {
                bytes.write(Integer.parseInt(next, 8));
                at += 4;
            } else {
                bytes.write(escaped[at]);
                at += next.startsWith("\\") ? 2 : 1;
            }
        }
        return bytes.toByteArray();
    }

    private static String inUtc(MatchResult stamp) {
        int[] field = IntStream.rangeClosed(1, 6)
                .map(group -> Integer.parseInt(stamp.group(group)))
                .toArray();
        LocalDateTime utc;
        try {
            int year = stamp.group(9) == null ? field[0] : 1 - field[0];
            utc = LocalDateTime.of(year, field[1], field[2], field[3], field[4], field[5])
                    .minusSeconds(ZoneOffset.of(stamp.group(8)).getTotalSeconds());
        } catch (DateTimeException stagedBeforeTheColumnWasATimestamp) {
            return stamp.group();
        }
        return utc.format(SECONDS) + Objects.toString(stamp.group(7), "") + (utc.getYear() < 1 ? "+00 BC" : "+00");
    }

    private static final DateTimeFormatter SECONDS = new DateTimeFormatterBuilder()
            .appendValue(ChronoField.YEAR_OF_ERA, 4, 6, SignStyle.NOT_NEGATIVE)
            .appendPattern("-MM-dd HH:mm:ss")
            .toFormatter(Locale.ROOT);
}
