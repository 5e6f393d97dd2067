package dev.relay.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Reads rows and records. Whatever is malformed comes out as a row that the primary does not have. */
final class RowJson {
    private static final ObjectMapper JSON =
            new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);
    private static final Set<String> NOT_CONTENT = Set.of("id", "account", "version", "owner");

    private RowJson() {}

    static Row row(byte[] json) {
        return row(parse(json));
    }

    static Arrival arrival(ConsumerRecord<byte[], byte[]> record) {
        JsonNode event = parse(record.value());
        Header id = record.headers().lastHeader("id");
        return new Arrival(
                record.partition(),
                text(record.key()),
                text(id == null ? null : id.value()),
                row(event),
                event.path("owner").path("version").asLong());
    }

    /** A spare column may arrive under any name or type that it has had, and as NULL in rows that predate it. */
    private static Row row(JsonNode json) {
        List<String> content = new ArrayList<>();
        json.properties().forEach(member -> {
            String name = member.getKey();
            JsonNode value = member.getValue();
            if (name.startsWith("spare_")) {
                if (!value.isNull()) {
                    content.add(name.replace("_r", "") + "=" + value.asText());
                }
            } else if (!NOT_CONTENT.contains(name)) {
                content.add(name + "="
                        + (value.isNumber()
                                ? value.decimalValue().stripTrailingZeros().toPlainString()
                                : value));
            }
        });
        content.sort(null);
        return new Row(
                json.path("id").asLong(),
                json.path("account").asLong(),
                json.path("version").asLong(),
                String.join(" ", content));
    }

    static JsonNode parse(byte @Nullable [] json) {
        try {
            return json == null ? MissingNode.getInstance() : JSON.readTree(json);
        } catch (IOException malformed) {
            return MissingNode.getInstance();
        }
    }

    private static String text(byte @Nullable [] bytes) {
        return bytes == null ? "" : new String(bytes, UTF_8);
    }
}
