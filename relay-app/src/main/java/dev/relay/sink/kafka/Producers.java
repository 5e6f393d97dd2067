package dev.relay.sink.kafka;

import dev.relay.event.Event;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;

/**
 * One worker's producers. A broker answers a commit before it has written the markers, and holds back that producer's
 * next transaction for 20 ms if it comes too soon. So under fencing two producers take turns.
 */
final class Producers implements AutoCloseable {
    /** Beside a larger batch the wait does not matter, and only one producer keeps the memory that it takes. */
    private static final int SMALL_BATCH_BYTES = 128 << 10;

    private final List<KafkaProducer<byte[], byte[]>> all = new ArrayList<>();
    private int turn;

    Producers(KafkaClients clients, long worker) {
        List<String> ids = transactionalIds(worker, clients.config().name());
        try {
            ids.stream()
                    .limit(clients.config().fencing() ? ids.size() : 1)
                    .forEach(id -> all.add(clients.producer(id)));
        } catch (RuntimeException failed) {
            close();
            throw failed;
        }
    }

    /** Fencing these stops the worker. */
    static List<String> transactionalIds(long worker, String sink) {
        return Stream.of("a", "b")
                .map(turn -> "relay-%x-%s-%s".formatted(worker, turn, sink))
                .toList();
    }

    /** The last one's transaction must have ended. */
    KafkaProducer<byte[], byte[]> next(List<Event> batch) {
        turn = batch.stream().mapToLong(Event::size).sum() > SMALL_BATCH_BYTES ? 0 : (turn + 1) % all.size();
        return all.get(turn);
    }

    @Override
    public void close() {
        all.forEach(producer -> producer.close(Duration.ZERO));
    }
}
