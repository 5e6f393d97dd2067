package dev.relay.encoding.debezium;

import static dev.relay.encoding.debezium.TypeMapping.logical;
import static dev.relay.encoding.model.DataType.Kind.INT32;
import static dev.relay.encoding.model.DataType.Kind.INT64;
import static dev.relay.encoding.model.DataType.Kind.STRING;
import static java.time.ZoneOffset.UTC;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.Unencodable;
import dev.relay.postgres.PgType;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What {@code time.precision.mode} makes of dates and times, and {@code interval.handling.mode} of intervals. */
record TimeMappings(String mode) {
    private static final String EPOCH = "1970-01-01 00:00:00";
    private static final int MICROS = 6;
    private static final long MICROS_PER_DAY = 86_400_000_000L;
    private static final double DAYS_PER_MONTH = 365.25 / 12;

    /** Debezium's infinities are the JDBC driver's, in milliseconds. In a finer unit they are the ends of 64 bits. */
    private static final LocalDateTime LAST_MOMENT = moment(9_223_372_036_825_200_000L);

    private static final LocalDateTime FIRST_MOMENT = moment(-9_223_372_036_832_400_000L);
    private static final LocalDate LAST_DAY = LocalDate.of(5_877_611, 6, 21);
    private static final LocalDate FIRST_DAY = LocalDate.of(-5_877_611, 6, 22);

    private static final Pattern INTERVAL = Pattern.compile("(?:([+-]?\\d+) years? ?)?(?:([+-]?\\d+) mons? ?)?"
            + "(?:([+-]?\\d+) days? ?)?(?:([+-]?)(\\d+):(\\d\\d):(\\d\\d(?:\\.\\d+)?))?");

    private static LocalDateTime moment(long millis) {
        return LocalDateTime.ofInstant(Instant.ofEpochMilli(millis), UTC);
    }

    TypeMapping date() {
        if (mode.equals("isostring")) {
            return text("IsoDate", EPOCH, text -> day(text) + "Z");
        }
        return number(type(INT32, "Date"), EPOCH, text -> day(text).toEpochDay());
    }

    TypeMapping time(PgType time) {
        String zero = "00:00:00";
        return switch (unit(time, "adaptive")) {
            case "isostring" -> text("IsoTime", zero, text -> timeOfDay(PgTimes.microOfDay(text)));
            case "nanoseconds" ->
                number(logical(INT64, "time.NanoTime"), zero, text -> PgTimes.microOfDay(text) * 1000);
            case "microseconds" -> number(logical(INT64, "time.MicroTime"), zero, PgTimes::microOfDay);
            default -> number(type(INT32, "Time"), zero, text -> PgTimes.microOfDay(text) / 1000);
        };
    }

    TypeMapping timestamp(PgType timestamp) {
        return switch (unit(timestamp, mode)) {
            case "isostring" ->
                text("IsoTimestamp", EPOCH, text -> DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(stamp(text)) + "Z");
            case "nanoseconds" ->
                number(logical(INT64, "time.NanoTimestamp"), EPOCH, text -> since1970(text, 1_000_000_000));
            case "microseconds" ->
                number(logical(INT64, "time.MicroTimestamp"), EPOCH, text -> since1970(text, 1_000_000));
            default -> number(type(INT64, "Timestamp"), EPOCH, text -> since1970(text, 1000));
        };
    }

    /** Under the mode that is named, if it adapts, a column with up to three digits is in milliseconds. */
    private String unit(PgType type, String adapting) {
        if (!mode.startsWith("adaptive")) {
            return mode;
        }
        return mode.equals(adapting) && type.timePrecision().orElse(MICROS) <= 3 ? "milliseconds" : "microseconds";
    }

    private DataType type(DataType.Kind kind, String name) {
        return mode.equals("connect")
                ? DataType.of(kind).named("org.apache.kafka.connect.data." + name, 1)
                : logical(kind, "time." + name);
    }

    /** In UTC, with as many digits of a second as the column has. With none, its default still keeps those that it needs. */
    static TypeMapping timestampWithZone(PgType timestamp) {
        int digits = timestamp.timePrecision().orElse(MICROS);
        return text("ZonedTimestamp", EPOCH, text -> text.endsWith("infinity") ? text : inUtc(stamp(text), digits))
                .zero((type, out) -> out.writeString(type, "1970-01-01T00:00:00Z"));
    }

    private static String inUtc(LocalDateTime stamp, int digits) {
        StringBuilder text = new StringBuilder(32).append(stamp.toLocalDate()).append('T');
        text.append(stamp.getHour() / 10).append(stamp.getHour() % 10).append(':');
        text.append(stamp.getMinute() / 10).append(stamp.getMinute() % 10).append(':');
        text.append(stamp.getSecond() / 10).append(stamp.getSecond() % 10);
        String fraction = Integer.toString(1_000_000_000 + stamp.get(ChronoField.NANO_OF_SECOND));
        int end = digits > 0 ? 1 + digits : fraction.length();
        while (end > 1 + digits && fraction.charAt(end - 1) == '0') {
            end--;
        }
        if (end > 1) {
            text.append('.').append(fraction, 1, end);
        }
        return text.append('Z').toString();
    }

    static TypeMapping timeWithZone() {
        return text("ZonedTime", "00:00:00+00", text -> {
            int zone = Math.max(text.indexOf('+'), text.indexOf('-'));
            long micros = PgTimes.microOfDay(text);
            long offset = ZoneOffset.of(text.substring(zone)).getTotalSeconds() * 1_000_000L;
            return micros == MICROS_PER_DAY && offset == 0 ? "24:00:00Z" : timeOfDay(micros - offset);
        });
    }

    private static String timeOfDay(long micros) {
        return DateTimeFormatter.ISO_LOCAL_TIME.format(LocalTime.MIDNIGHT.plus(micros, ChronoUnit.MICROS)) + "Z";
    }

    static TypeMapping interval(String intervalMode) {
        return intervalMode.equals("string")
                ? text("Interval", "", text -> Interval.parse(text).iso())
                : number(
                        logical(INT64, "time.MicroDuration"),
                        "",
                        text -> Interval.parse(text).micros());
    }

    private record Interval(long years, long months, long days, long hours, long minutes, BigDecimal seconds) {
        static Interval parse(String text) {
            Matcher parts = INTERVAL.matcher(text);
            if (!parts.matches()) {
                throw new Unencodable("is an infinite interval, which Debezium's types cannot hold");
            }
            String sign = "-".equals(parts.group(4)) ? "-" : "";
            Function<Integer, BigDecimal> part = group -> parts.group(group) == null
                    ? BigDecimal.ZERO
                    : new BigDecimal((group > 4 ? sign : "") + parts.group(group));
            return new Interval(
                    part.apply(1).longValue(),
                    part.apply(2).longValue(),
                    part.apply(3).longValue(),
                    part.apply(5).longValue(),
                    part.apply(6).longValue(),
                    part.apply(7));
        }

        String iso() {
            return "P" + years + "Y" + months + "M" + days + "DT" + hours + "H" + minutes + "M"
                    + seconds.stripTrailingZeros().toPlainString() + "S";
        }

        /** Debezium computes in doubles, so the same steps are needed to round alike. */
        long micros() {
            double allDays = (years * 12 + months) * DAYS_PER_MONTH + days;
            double micros = (((allDays * 24 + hours) * 60 + minutes) * 60 + seconds.doubleValue()) * 1e6;
            if (Math.abs(micros) >= 0x1p63) {
                throw new Unencodable("is too long for microseconds. Set interval.handling.mode to string");
            }
            return (long) micros;
        }
    }

    private static LocalDate day(String text) {
        return text.endsWith("infinity") ? text.startsWith("-") ? FIRST_DAY : LAST_DAY : PgTimes.date(text);
    }

    private static LocalDateTime stamp(String text) {
        return text.endsWith("infinity") ? text.startsWith("-") ? FIRST_MOMENT : LAST_MOMENT : PgTimes.timestamp(text);
    }

    private static long since1970(String text, int perSecond) {
        if (perSecond > 1000 && text.endsWith("infinity")) {
            return text.startsWith("-") ? Long.MIN_VALUE : Long.MAX_VALUE;
        }
        LocalDateTime stamp = stamp(text);
        try {
            return Math.addExact(
                    Math.multiplyExact(stamp.toEpochSecond(UTC), perSecond),
                    stamp.get(ChronoField.NANO_OF_SECOND) / (1_000_000_000 / perSecond));
        } catch (ArithmeticException overflow) {
            throw new Unencodable("is too far from 1970 for 64 bits. Set time.precision.mode to isostring");
        }
    }

    private static TypeMapping number(DataType type, String zero, ToLongFunction<String> value) {
        return TypeMapping.of(type, zero, (text, as, out) -> out.writeLong(as, value.applyAsLong(text)));
    }

    private static TypeMapping text(String name, String zero, Function<String, String> value) {
        return TypeMapping.of(
                logical(STRING, "time." + name), zero, (text, as, out) -> out.writeString(as, value.apply(text)));
    }
}
