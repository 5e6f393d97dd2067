package dev.relay.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;

/** Reads values back out of a row that {@link PgJson} wrote. */
public final class JsonFields {
    private JsonFields() {}

    /** A column's value as text that PostgreSQL reads as the same value. Null if it is NULL or absent. */
    public static @Nullable String text(byte[] row, String column) {
        try (JsonParser parser = PgJson.FACTORY.createParser(row)) {
            parser.nextToken();
            for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
                JsonToken value = parser.nextToken();
                int start = (int) parser.currentTokenLocation().getByteOffset();
                parser.skipChildren();
                if (name.equals(column)) {
                    int end = (int) parser.currentLocation().getByteOffset();
                    return value == JsonToken.VALUE_NULL
                            ? null
                            : value.isScalarValue() ? parser.getText() : new String(row, start, end - start, UTF_8);
                }
            }
            return null;
        } catch (IOException damaged) {
            throw new UncheckedIOException(damaged);
        }
    }
}
