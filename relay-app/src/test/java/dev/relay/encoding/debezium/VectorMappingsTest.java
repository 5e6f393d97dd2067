package dev.relay.encoding.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.relay.encoding.ConnectJsonEncoding;
import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.Unencodable;
import dev.relay.encoding.model.ValueWriter;
import org.junit.jupiter.api.Test;

/** The sandbox's PostgreSQL has no pgvector, so these keep what Debezium 3.7.1 writes on one that has. */
class VectorMappingsTest {
    @Test
    void aSparseVectorIsAMapOfPairsInDebeziumsOrder() {
        assertThat(write("{1:0.1,2:-2,17:3e+38,300:4,32767:5}/32767")).isEqualTo("""
                {"schema":{"type":"struct","fields":[{"type":"int16","optional":false,"field":"dimensions"},\
                {"type":"map","keys":{"type":"int16","optional":false},"values":{"type":"double","optional":false},\
                "optional":false,"field":"vector"}],"optional":false,"name":"io.debezium.data.SparseDoubleVector",\
                "version":1,"doc":"Sparse double vector"},\
                "payload":{"dimensions":32767,"vector":[[1,0.1],[17,3.0E38],[2,-2.0],[300,4.0],[32767,5.0]]}}""");
    }

    @Test
    void aVectorOfZerosHasNoPairs() {
        assertThat(write("{}/1")).endsWith("\"payload\":{\"dimensions\":1,\"vector\":[]}}");
    }

    @Test
    void moreDimensionsThanTheSchemaHoldsAreRefused() {
        assertThatThrownBy(() -> write("{1:1}/32768"))
                .isInstanceOf(Unencodable.class)
                .hasMessageContaining("32,767 dimensions");
    }

    private static String write(String text) {
        DataType type = VectorMappings.SPARSE.type();
        ValueWriter out = new ConnectJsonEncoding().writer(type, "topic", false);
        out.begin();
        VectorMappings.SPARSE.fromText().write(text, type, out);
        return new String(out.finish(), UTF_8);
    }
}
