package dev.relay.encoding.avro;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.config.HttpUrl;
import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.DataType.Field;
import dev.relay.encoding.model.DataType.Kind;
import dev.relay.encoding.model.ValueWriter;
import dev.relay.sandbox.Apicurio;
import dev.relay.testing.Json;
import dev.relay.testing.SharedServers;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class AvroEncodingIT {
    private static final DataType INT = DataType.of(Kind.INT32);
    private static final DataType LONG = DataType.of(Kind.INT64);

    private final Apicurio registry = SharedServers.schemaRegistry();
    private final String topic = "t" + UUID.randomUUID();

    private AvroEncoding encoding() {
        return new AvroEncoding(new SchemaRegistry(HttpUrl.parse(registry.url()), null), true);
    }

    private static DataType row(Field... fields) {
        return DataType.struct("my-shop.2024.Value", List.of(fields));
    }

    /** The fields get the numbers 1, 2 and so on. */
    private byte[] write(AvroEncoding encoding, DataType row) {
        ValueWriter out = encoding.writer(row, topic, false);
        out.begin();
        out.start(row, row.fields().size());
        for (Field field : row.fields()) {
            out.field(field);
            out.writeLong(field.type(), row.fields().indexOf(field) + 1);
        }
        out.end(row);
        return out.finish();
    }

    @Test
    void anOlderSchemaThatComesLateIsWidenedAndKeepsAllItsValues() {
        write(encoding(), row(new Field("a", LONG), new Field("b", INT.optional(true))));
        byte[] late = write(encoding(), row(new Field("a", INT), new Field("b", INT), new Field("dropped", INT)));
        assertThat(AvroConsumer.read(registry, late)).isEqualTo(Map.of("a", 1L, "b", 2, "dropped", 3));
    }

    @Test
    void aMapWithNumbersForKeysIsAnArrayOfConfluentsEntries() {
        DataType entry = DataType.mapEntry(INT, LONG);
        DataType map = DataType.array(entry);
        AvroEncoding encoding = encoding();
        ValueWriter out = encoding.writer(map, topic, false);
        out.begin();
        out.start(map, 1);
        out.element();
        out.start(entry, 2);
        for (Field field : entry.fields()) {
            out.field(field);
            out.writeLong(field.type(), field.name().length());
        }
        out.end(entry);
        out.end(map);
        byte[] message = out.finish();

        assertThat(AvroConsumer.schema(registry, message)).hasToString("""
                {"type":"array","items":{"type":"record","name":"MapEntry","namespace":"io.confluent.connect.avro",\
                "fields":[{"name":"key","type":"int"},{"name":"value","type":"long"}]}}""");
        assertThat(AvroConsumer.read(registry, message)).isEqualTo(List.of(Map.of("key", 3, "value", 5L)));
        assertThat(encoding.toJson(message)).asString(UTF_8).isEqualTo("[[3,5]]");
    }

    @Test
    void aSchemaThatIsRegisteredKeepsItsIdAfterANewerOne() {
        DataType old = row(new Field("a", INT));
        byte[] first = write(encoding(), old);
        write(encoding(), row(new Field("a", LONG)));
        assertThat(write(encoding(), old)).isEqualTo(first);
    }

    @Test
    void awkwardNamesBecomeLegalAndAreReadBackAsTheyWere() {
        byte[] message = write(
                encoding(),
                row(List.of("unit price", "unit_price", "2nd", "größe", "a-b", "😀").stream()
                        .map(name -> new Field(name, INT))
                        .toArray(Field[]::new)));
        assertThat(AvroConsumer.record(registry, message).keySet())
                .containsExactly("unit_u0020price", "unit_price", "_2nd", "gr_u00f6_u00dfe", "a_b", "_ud83d_ude00");
        assertThat(Json.parse(new String(encoding().toJson(message), UTF_8)).toString())
                .isEqualTo("{\"unit price\":1,\"unit_price\":2,\"2nd\":3,\"größe\":4,\"a-b\":5,\"😀\":6}");
    }

    @Test
    void othersMessagesAreNotReadAsAvro() {
        AvroEncoding encoding = encoding();
        DataType texts = DataType.array(DataType.of(Kind.STRING));
        ValueWriter out = encoding.writer(texts, topic, false);
        out.begin();
        out.start(texts, 0);
        out.end(texts);
        byte[] empty = out.finish();
        assertThat(encoding.toJson(empty)).asString().isEqualTo("[]");
        assertThat(encoding.toJson("{}".getBytes(UTF_8))).isNull();
        assertThat(encoding.toJson(new byte[] {0, 127, 0, 0, 0, 0})).isNull();
        Random random = new Random(1);
        for (int round = 0; round < 5_000; round++) {
            byte[] damaged = new byte[6 + random.nextInt(12)];
            random.nextBytes(damaged);
            System.arraycopy(empty, 0, damaged, 0, 5);
            // No array ends with this byte.
            damaged[damaged.length - 1] = 2;
            assertThat(encoding.toJson(damaged)).as(Arrays.toString(damaged)).isNull();
        }
    }
}
