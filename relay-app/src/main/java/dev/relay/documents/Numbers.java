package dev.relay.documents;

import com.fasterxml.jackson.core.io.NumberOutput;
import java.math.BigDecimal;
import org.bson.BsonValue;

/** BSON's four number types, read without rounding. */
final class Numbers {
    private static final long LARGEST_EXACT_FLOAT = 1L << 53;

    private Numbers() {}

    static boolean isFinite(BsonValue number) {
        return number.isDecimal128()
                ? number.asDecimal128().getValue().isFinite()
                : Double.isFinite(number.asNumber().doubleValue());
    }

    /** Whether a double holds it exactly. A finite Decimal128 never does, since its author did not want binary fractions. */
    static boolean fitsFloat(BsonValue number) {
        if (number.isInt64()) {
            long value = number.asInt64().getValue();
            return value >= -LARGEST_EXACT_FLOAT && value <= LARGEST_EXACT_FLOAT;
        }
        return !number.isDecimal128() || !isFinite(number);
    }

    /** For a double, the fewest digits that read back as the same double. */
    static String text(BsonValue number) {
        if (number.isDecimal128()) {
            return number.asDecimal128().getValue().toString();
        }
        if (!number.isDouble()) {
            return Long.toString(number.asNumber().longValue());
        }
        double value = number.asDouble().getValue();
        boolean whole =
                Math.abs(value) <= (double) LARGEST_EXACT_FLOAT && Double.compare(value, (double) (long) value) == 0;
        return whole ? Long.toString((long) value) : NumberOutput.toString(value, true);
    }

    /** The number must be finite. */
    static BigDecimal decimal(BsonValue number) {
        return new BigDecimal(text(number));
    }
}
