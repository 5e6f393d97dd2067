package dev.relay.encoding;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.ValueWriter;
import java.io.IOException;
import java.util.Random;
import org.junit.jupiter.api.Test;

class JsonEncodingTest {
    private static final DataType STRING = DataType.of(DataType.Kind.STRING);

    /** Kafka Connect's JsonConverter writes with such a mapper. */
    private static final ObjectMapper JSON = new ObjectMapper();

    @Test
    void aKeyHasTheBytesOfKafkaConnectsConverterAndAValueHasItsText() throws IOException {
        Random random = new Random(1);
        for (int round = 0; round < 2000; round++) {
            int[] characters = random.ints(random.nextInt(12), 0, 140)
                    .map(code -> code < 128 ? code : new int[] {'å', '東', 0x1F6B2}[code % 3])
                    .toArray();
            String text = new String(characters, 0, characters.length);

            assertThat(write(text, true)).isEqualTo(JSON.writeValueAsBytes(text));
            assertThat(JSON.readValue(write(text, false), String.class)).isEqualTo(text);
        }
    }

    private static byte[] write(String text, boolean isKey) {
        ValueWriter writer = new JsonEncoding().writer(STRING, "topic", isKey);
        byte[] utf8 = text.getBytes(UTF_8);
        writer.begin();
        writer.writeString(STRING, utf8, 0, utf8.length);
        return writer.finish();
    }
}
