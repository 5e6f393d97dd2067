package dev.relay.postgres;

import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.OptionalInt;

/** How PostgreSQL packs what stands in a built-in type's parentheses into one number, the {@code typmod}. */
final class TypeModifier {
    static final int NONE = -1;

    /** The modifiers of types of variable length count a value's header too. */
    private static final int HEADER = 4;

    private static final int SCALE_BITS = 0x7FF;
    private static final int ANY_INTERVAL_PRECISION = 0xFFFF;

    private TypeModifier() {}

    static int ofNumeric(int precision, int scale) {
        return (precision << 16 | (scale & SCALE_BITS)) + HEADER;
    }

    static OptionalInt precision(long oid, int modifier) {
        return oid == 1700 && modifier >= 0 ? OptionalInt.of((modifier - HEADER) >> 16) : OptionalInt.empty();
    }

    /** The scale is a signed number of 11 bits. */
    static OptionalInt scale(long oid, int modifier) {
        return oid == 1700 && modifier >= 0 ? OptionalInt.of((modifier - HEADER) << 21 >> 21) : OptionalInt.empty();
    }

    static OptionalInt length(long oid, int modifier) {
        return switch (modifier < 0 ? 0 : (int) oid) {
            case 1042, 1043 -> OptionalInt.of(modifier - HEADER);
            case 1560, 1562 -> OptionalInt.of(modifier);
            default -> OptionalInt.empty();
        };
    }

    static OptionalInt timePrecision(long oid, int modifier) {
        int digits = modifier & ANY_INTERVAL_PRECISION;
        return switch (digits == ANY_INTERVAL_PRECISION ? 0 : (int) oid) {
            case 1083, 1114, 1184, 1186, 1266 -> OptionalInt.of(digits);
            default -> OptionalInt.empty();
        };
    }

    /** Of a query's column. The driver shows only what it has unpacked, so that is packed again. */
    static int of(long oid, ResultSetMetaData columns, int index) throws SQLException {
        int precision = columns.getPrecision(index);
        int scale = columns.getScale(index);
        boolean limited = precision > 0 && precision < Integer.MAX_VALUE;
        return switch ((int) oid) {
            case 1700 -> limited ? ofNumeric(precision, scale) : NONE;
            case 1042, 1043 -> limited ? precision + HEADER : NONE;
            case 1560, 1562 -> limited ? precision : NONE;
            case 1083, 1114, 1184, 1266 -> scale < 6 ? scale : NONE;
            default -> NONE;
        };
    }
}
