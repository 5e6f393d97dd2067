package dev.relay.sink.http;

import dev.relay.encoding.model.Unencodable;
import dev.relay.event.ChangeEvent;
import dev.relay.failure.Threads;
import dev.relay.failure.Waits;
import dev.relay.sink.Rejections;
import dev.relay.sink.Sink;
import dev.relay.staging.SendPermit;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Posts events, many at a time and each key's in order. */
final class HttpSink implements Sink {
    private final WebhookEncoder encoder;
    private final WebhookSender sender;
    private final ReceiverState state;
    private final SendPermit permit;
    private final BatchSize size;
    private final ExecutorService threads = Executors.newCachedThreadPool(Threads.named("webhook"));

    HttpSink(HttpSinkConfig config, WebhookEncoder encoder, ReceiverState state, SendPermit permit) {
        this.encoder = encoder;
        this.sender = new WebhookSender(config, config.receiver(), encoder.fixedHeaders());
        this.state = state;
        this.permit = permit;
        this.size = new BatchSize(config.batch() == null ? 1 : config.batch());
    }

    @Override
    public Optional<String> write(List<ChangeEvent> events, Rejections rejections) {
        KeyQueues queues = new KeyQueues();
        for (ChangeEvent event : events) {
            try {
                Webhook webhook = rejections.stops(event) ? null : encoder.encode(event);
                if (webhook != null) {
                    queues.add(webhook);
                }
            } catch (Unencodable unfit) {
                rejections.add(event, unfit.reason());
            }
        }
        new HttpWrite(sender, state, permit, size, threads, queues, rejections).run();
        return Optional.empty();
    }

    /** A receiver cannot shut a worker out, but a worker whose lease has ended gets no new permit. */
    @Override
    public void fence(List<Long> workers) {
        Waits.sleep(SendPermit.LIFE);
    }

    @Override
    public void close() {
        threads.shutdownNow();
    }
}
