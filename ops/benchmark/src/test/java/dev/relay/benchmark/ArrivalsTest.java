package dev.relay.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.Test;

class ArrivalsTest {
    private final Arrivals arrivals = Arrivals.ofPayloads(Payload.ORDER, 2);

    @Test
    void aRepeatDoesNotMakeUpForAMissingEvent() {
        arrivals.add(event(0, "0", 0));
        arrivals.add(event(0, "0", 0));
        assertThat(arrivals.complete()).isFalse();

        arrivals.add(event(1, "1", 1));
        assertThat(arrivals.complete()).isTrue();
    }

    @Test
    void refusesAWrongKeyAWrongValueAndAnInventedEvent() {
        assertThatThrownBy(() -> arrivals.add(event(1, "0", 1))).hasMessageContaining("An event is wrong");
        assertThatThrownBy(() -> arrivals.add(event(1, "1", 0))).hasMessageContaining("An event is wrong");
        assertThatThrownBy(() -> arrivals.add(event(2, "2", 2))).hasMessageContaining("An event is wrong");
    }

    private static ConsumerRecord<byte[], byte[]> event(int id, String key, int payload) {
        String value = "%-440s".formatted("{\"n\": \"%010d\"}".formatted(payload));
        var record = new ConsumerRecord<>("topic", 0, 0, key.getBytes(UTF_8), value.getBytes(UTF_8));
        record.headers().add("id", "%08x".formatted(id).getBytes(UTF_8));
        return record;
    }
}
