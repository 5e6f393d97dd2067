package dev.relay.sink.http;

import dev.relay.event.ChangeEvent;
import dev.relay.failure.Waits;
import dev.relay.sink.Rejections;
import dev.relay.sink.Sink;
import dev.relay.staging.SendPermit;
import java.util.List;
import java.util.Optional;

/** Posts events, many at a time and each key's in order. */
final class HttpSink implements Sink {
    private final WebhookEncoder encoder;
    private final InFlight inFlight;
    private final ReceiverState state;
    private final SendPermit permit;
    private final BatchSize size;

    HttpSink(HttpSinkConfig config, WebhookEncoder encoder, ReceiverState state, SendPermit permit) {
        this.encoder = encoder;
        this.inFlight = new InFlight(new WebhookSender(config, config.receiver(), encoder.fixedHeaders()));
        this.state = state;
        this.permit = permit;
        this.size = new BatchSize(config.batch() == null ? 1 : config.batch());
    }

    @Override
    public Optional<String> write(List<ChangeEvent> events, Rejections rejections) {
        new HttpWrite(inFlight, state, permit, size, new WebhookFeed(events.iterator(), encoder, rejections)).run();
        return Optional.empty();
    }

    /** A receiver cannot shut a worker out, but a worker whose lease has ended gets no new permit. */
    @Override
    public void fence(List<Long> workers) {
        Waits.sleep(SendPermit.LIFE);
    }

    @Override
    public void close() {
        inFlight.close();
    }
}
