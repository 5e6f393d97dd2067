package dev.relay.encoding;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.encoding.model.JsonValueWriter;

/**
 * Kafka Connect's JsonConverter writes a character beyond U+FFFF, such as an emoji, as two escapes. A key must be spelled
 * the same way, since its bytes choose its partition.
 */
final class JsonKeyWriter extends JsonValueWriter {
    JsonKeyWriter(byte[] prefix, String suffix) {
        super(prefix, suffix);
    }

    @Override
    public byte[] finish() {
        byte[] json = super.finish();
        for (byte next : json) {
            boolean beginsFourBytes = (next & 0xF8) == 0xF0;
            if (beginsFourBytes) {
                return escapeSurrogates(new String(json, UTF_8)).getBytes(UTF_8);
            }
        }
        return json;
    }

    private static String escapeSurrogates(String json) {
        StringBuilder escaped = new StringBuilder();
        json.chars()
                .forEach(unit ->
                        escaped.append(Character.isSurrogate((char) unit) ? "\\u%04X".formatted(unit) : (char) unit));
        return escaped.toString();
    }
}
