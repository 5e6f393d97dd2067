package dev.relay.sink.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.relay.testing.Rig;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MirrorHeadersIT {
    private static final String PIPELINE = """
            p:
              source: {type: tables, url: "$PRIMARY"}
              sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC, headers: {%s}}]
            """;

    @Test
    void addedHeadersAreOnEveryRecordAndCauseNoNewCopy() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute("create table t (id int primary key); insert into t values (1)");
            rig.setUp(PIPELINE.formatted(""));
            rig.setUp(PIPELINE.formatted("from: {text: \"eu/{schema}.{table}\"}"));
            rig.primary.execute("delete from t");
            rig.drain().orThrow();

            assertThat(rig.published())
                    .map(
                            record -> record.value() == null
                                    ? "tombstone"
                                    : record.json().path("op").asText(),
                            record -> record.header("from"))
                    .containsExactly(
                            tuple("r", "eu/public.t"), tuple("d", "eu/public.t"), tuple("tombstone", "eu/public.t"));
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            h: id                      | are for a log source
            h: {text: "{id}"}          | has a header with a part that changes lack
            relay_origin: {text: mine} | which Relay writes itself
            """)
    void aHeaderThatAMirrorCannotHaveIsRefused(String header, String message) throws IOException {
        try (Rig rig = new Rig().configure(PIPELINE.formatted(header))) {
            assertThat(rig.relay("setup").stderr()).contains(message);
        }
    }
}
