package dev.relay.sink.http;

import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.event.ChangeEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KeyQueuesTest {
    private static boolean goesAlone(Webhook webhook) {
        return webhook.event().seq() % 17 == 0;
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 7, 100})
    void requestsThatEndInAnyOrderDeliverEachKeyInOrderAndNeverShareOne(int size) {
        Random random = new Random(size);
        List<Webhook> all = new ArrayList<>();
        for (int seq = 1; seq <= 1000; seq++) {
            ChangeEvent event = new ChangeEvent(
                    ChangeEvent.Op.CREATE, null, "", null, null, null, List.of(), null, seq, false, List.of(), false);
            all.add(new Webhook(
                    event,
                    "k" + random.nextInt(1 + random.nextInt(40)),
                    "id" + seq,
                    Map.of("h", String.valueOf(random.nextInt(8) == 0)),
                    new byte[random.nextInt(50) == 0 ? 600_000 : 10]));
        }
        KeyQueues queues = new KeyQueues();
        all.forEach(webhook -> queues.add(webhook, false));

        List<List<Webhook>> inFlight = new ArrayList<>();
        List<Webhook> delivered = new ArrayList<>();
        while (queues.readyKeys() > 0 || !inFlight.isEmpty()) {
            if (queues.readyKeys() > 0 && inFlight.size() < 8) {
                List<Webhook> request = queues.take(size, KeyQueuesTest::goesAlone);
                assertFits(request, size);
                assertThat(inFlight.stream().flatMap(List::stream).map(Webhook::key))
                        .doesNotContainAnyElementsOf(
                                request.stream().map(Webhook::key).toList());
                inFlight.add(request);
            } else if (random.nextInt(5) == 0) {
                queues.handBack(inFlight.remove(random.nextInt(inFlight.size())));
            } else {
                List<Webhook> request = inFlight.remove(random.nextInt(inFlight.size()));
                queues.delivered(request);
                delivered.addAll(request);
            }
        }

        assertThat(delivered.stream().collect(groupingBy(Webhook::key)))
                .isEqualTo(all.stream().collect(groupingBy(Webhook::key)));
        assertThat(queues.heads()).isEmpty();
    }

    private static void assertFits(List<Webhook> request, int size) {
        assertThat(request).hasSizeBetween(1, request.stream().anyMatch(KeyQueuesTest::goesAlone) ? 1 : size);
        assertThat(request.stream().map(Webhook::headers).distinct()).hasSize(1);
        assertThat(request.stream().mapToInt(webhook -> webhook.body().length).sum())
                .isLessThanOrEqualTo(1_000_000);
    }
}
