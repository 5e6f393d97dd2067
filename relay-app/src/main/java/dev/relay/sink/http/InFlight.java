package dev.relay.sink.http;

import dev.relay.failure.Failure;
import dev.relay.failure.Threads;
import dev.relay.httpclient.Reply;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;

/** A worker's requests that are under way, each on a thread of its own. One thread starts them and takes their answers. */
final class InFlight implements AutoCloseable {
    /** If it is a {@code lastChance}, a refusal is the event's fault. */
    record Request(List<Webhook> webhooks, long sent, boolean lastChance) {}

    record Answer(Request request, CompletableFuture<Reply> outcome) {
        /** Throws a {@link Failure} if none came. */
        Reply reply() {
            return Threads.join(outcome);
        }
    }

    private final WebhookSender sender;
    private final ExecutorService threads = Executors.newCachedThreadPool(Threads.named("webhook"));
    private final BlockingQueue<Answer> answers = new LinkedBlockingQueue<>();
    private int count;

    InFlight(WebhookSender sender) {
        this.sender = sender;
    }

    WebhookSender sender() {
        return sender;
    }

    int count() {
        return count;
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    void start(Request request, long sequence) {
        CompletableFuture<Reply> reply =
                CompletableFuture.supplyAsync(() -> sender.send(request.webhooks(), sequence), threads);
        reply.whenComplete((result, thrown) -> answers.add(new Answer(request, reply)));
        count++;
    }

    /** Waits for any request to end. */
    Answer next() {
        try {
            Answer answer = answers.take();
            count--;
            return answer;
        } catch (InterruptedException stopping) {
            throw Failure.unavailable("interrupted while waiting for " + sender.receiver());
        }
    }

    /** Gives up those that have not ended. */
    @Override
    public void close() {
        threads.shutdownNow();
    }
}
