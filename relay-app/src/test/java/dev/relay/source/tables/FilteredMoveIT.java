package dev.relay.source.tables;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.testing.Rig;
import org.junit.jupiter.api.Test;

/** What a sink's {@code where} sees of a change of key that carries an unchanged large value. */
class FilteredMoveIT {
    @Test
    void aFilterThatPassesDeletesByTheirNullAfterPassesTheFormerKeys() throws Exception {
        try (Rig rig = new Rig()) {
            rig.primary.execute("create table item (id numeric primary key, kind text, big text)");
            rig.setUp("""
                    p:
                      source: {type: tables, url: "$PRIMARY"}
                      sinks:
                        - type: kafka
                          brokers: "$BROKERS"
                          topic: $TOPIC
                          where: after is null or after::jsonb ->> 'kind' = 'lamp'
                    """);
            rig.primary.execute(
                    "insert into item select 1.0, 'lamp', string_agg(md5(n::text), '') from generate_series(1, 300) n");
            rig.primary.execute("update item set id = 10");

            rig.drain().orThrow();

            assertThat(rig.kafka.readAll(rig.topic))
                    .filteredOn(record -> record.value() == null)
                    .map(tombstone -> new String(tombstone.key(), UTF_8))
                    .containsExactly("{\"id\":1.0}");
        }
    }
}
