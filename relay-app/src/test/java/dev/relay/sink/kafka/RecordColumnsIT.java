package dev.relay.sink.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("long")
class RecordColumnsIT {
    private static final String PIPELINE = """
            p:
              source: {type: log, url: "$PRIMARY", table: log, key: [id]}
              sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC, partition: %s, timestamp: at}]
            """;

    @Test
    void columnsGiveThePartitionAndTimestampAndAnImpossibleOneStopsOnlyItsKey() throws IOException {
        try (Rig rig = new Rig()) {
            rig.kafka.createTopic(
                    rig.topic, 3, Map.of("retention.ms", "-1", "message.timestamp.after.max.ms", "3600000"));
            rig.primary.execute("create table log (id int primary key, shard int, at timestamptz)");
            assertThat(rig.configure(PIPELINE.formatted("at")).relay("setup").stderr())
                    .contains("partition names the column \"at\", which is not an integer");
            rig.setUp(PIPELINE.formatted("shard"));
            rig.primary.execute("""
                    insert into log values (1, 2, '1970-01-01 01:00:07.1239+01'), (2, 3, null), (3, -1, null),
                        (4, 0, '1969-12-31'), (5, 0, 'infinity'), (6, 0, '2999-01-01'), (7, 0, '1970-01-01 00:01Z')
                    """);
            rig.awaitBacklog(7);
            rig.drain();

            assertThat(rig.published())
                    .map(
                            Published::id,
                            event -> event.raw().partition(),
                            event -> event.raw().timestamp())
                    .containsExactlyInAnyOrder(tuple("1", 2, 7123L), tuple("7", 0, 60_000L));
            assertThat(rig.staging.column("select key || ': ' || error from relay.dead_letters order by key"))
                    .satisfiesExactly(
                            letter -> assertThat(letter).startsWith("2: the column shard names a partition that"),
                            letter -> assertThat(letter).startsWith("3: the column shard is not the number"),
                            letter -> assertThat(letter).startsWith("4: the column at is infinite or before 1970"),
                            letter -> assertThat(letter).startsWith("5: the column at is infinite or before 1970"),
                            letter -> assertThat(letter).startsWith("6: the record's timestamp is further from now"));
        }
    }
}
