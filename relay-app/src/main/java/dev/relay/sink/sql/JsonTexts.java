package dev.relay.sink.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgJson;
import dev.relay.postgres.PgType;
import java.io.IOException;
import java.math.BigDecimal;

/** JSON as the text of a column. */
final class JsonTexts {
    /** MariaDB takes nothing deeper for JSON. MySQL's limit is 100. */
    private static final int MAX_DEPTH = 31;

    /** So many digits always fit a long, and survive a double. */
    private static final int LONG_DIGITS = 18;

    private static final int DOUBLE_DIGITS = 15;
    private static final int DOUBLE_LENGTH = 300;

    private static final ObjectMapper TREES =
            new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);

    private JsonTexts() {}

    /** What {@code to_jsonb} makes of PostgreSQL's text of a value. */
    static String of(PgType type, String text) {
        byte[] utf8 = text.getBytes(UTF_8);
        JsonBuffer out = new JsonBuffer(utf8.length + 16);
        PgJson.write(type, utf8, 0, utf8.length, out);
        return new String(out.toBytes(), UTF_8);
    }

    /** Whether a column of the type JSON takes the text, and keeps its numbers. */
    static boolean fitsMySql(String json, boolean roundsNumbers) {
        try (JsonParser parser = PgJson.FACTORY.createParser(json)) {
            for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
                if (parser.getParsingContext().getNestingDepth() > MAX_DEPTH
                        || (roundsNumbers && token.isNumeric() && !survives(token, parser.getText()))) {
                    return false;
                }
            }
            return true;
        } catch (IOException notJson) {
            return false;
        }
    }

    private static boolean survives(JsonToken token, String number) {
        if (number.length() <= (token == JsonToken.VALUE_NUMBER_INT ? LONG_DIGITS : DOUBLE_DIGITS)) {
            return true;
        }
        if (number.length() > DOUBLE_LENGTH) {
            return false;
        }
        BigDecimal exact = new BigDecimal(number);
        return token == JsonToken.VALUE_NUMBER_INT
                ? exact.toBigInteger().bitLength() < Long.SIZE
                : exact.compareTo(BigDecimal.valueOf(exact.doubleValue())) == 0;
    }

    /** Whatever their spacing, the order of their members and the spelling of their numbers. */
    static boolean areEqual(String one, String other) {
        try {
            return TREES.readTree(one)
                    .equals(
                            (ours, theirs) -> ours.isNumber() && theirs.isNumber()
                                    ? ours.decimalValue().compareTo(theirs.decimalValue())
                                    : ours.equals(theirs) ? 0 : 1,
                            TREES.readTree(other));
        } catch (IOException notJson) {
            return false;
        }
    }
}
