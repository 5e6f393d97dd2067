package dev.relay.encoding.avro;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.Apicurio;
import dev.relay.sandbox.Unchecked;
import dev.relay.testing.Json;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.avro.Conversions;
import org.apache.avro.Schema;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;

/** Reads messages as a consumer would, with Apache Avro's own reader and conversions, into maps, lists and Java's types. */
final class AvroConsumer {
    private static final GenericData DATA = new GenericData();

    static {
        List.of(
                        new Conversions.DecimalConversion(),
                        new Conversions.UUIDConversion(),
                        new TimeConversions.DateConversion(),
                        new TimeConversions.TimeMicrosConversion(),
                        new TimeConversions.TimestampMicrosConversion(),
                        new TimeConversions.LocalTimestampMicrosConversion())
                .forEach(DATA::addLogicalTypeConversion);
    }

    private AvroConsumer() {}

    static Schema schema(Apicurio registry, byte[] message) {
        assertThat(message[0]).isZero();
        String found = registry.send(
                        "GET", "/schemas/ids/" + ByteBuffer.wrap(message).getInt(1), null)
                .body();
        return new Schema.Parser().parse(Json.parse(found).get("schema").asText());
    }

    static Object read(Apicurio registry, byte[] message) {
        return message == null ? null : read(schema(registry, message), message);
    }

    @SuppressWarnings("unchecked")
    static Map<String, Object> record(Apicurio registry, byte[] message) {
        return (Map<String, Object>) read(registry, message);
    }

    static Object read(Schema schema, byte[] message) {
        BinaryDecoder in = DecoderFactory.get().binaryDecoder(message, 5, message.length - 5, null);
        Object value = Unchecked.get(() -> new GenericDatumReader<>(schema, schema, DATA).read(null, in));
        assertThat(Unchecked.get(in::isEnd)).isTrue();
        return plain(value);
    }

    private static Object plain(Object value) {
        Map<String, Object> members = new LinkedHashMap<>();
        if (value instanceof GenericRecord record) {
            record.getSchema().getFields().forEach(field -> members.put(field.name(), plain(record.get(field.pos()))));
            return members;
        } else if (value instanceof Map<?, ?> map) {
            map.forEach((key, each) -> members.put(key.toString(), plain(each)));
            return members;
        } else if (value instanceof List<?> list) {
            return list.stream().map(AvroConsumer::plain).toList();
        } else if (value instanceof ByteBuffer bytes) {
            return "bytes " + UTF_8.decode(bytes);
        }
        return value instanceof CharSequence text ? text.toString() : value;
    }
}
