package dev.relay.httpclient;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.io.ByteArrayOutputStream;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;

/** Reads a reply's body up to a size and a deadline. The client's own timeout ends when the headers have arrived. */
final class BoundedBody implements HttpResponse.BodySubscriber<Reply> {
    private final HttpResponse.ResponseInfo head;
    private final int maxBytes;
    private final long deadline;
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private final CompletableFuture<Boolean> cut = new CompletableFuture<>();
    private final CompletableFuture<Reply> reply = new CompletableFuture<>();

    /** The deadline is a {@link System#nanoTime}. */
    BoundedBody(HttpResponse.ResponseInfo head, int maxBytes, long deadline) {
        this.head = head;
        this.maxBytes = maxBytes;
        this.deadline = deadline;
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored")
    public void onSubscribe(Flow.Subscription subscription) {
        cut.thenAccept(early -> {
            reply.complete(new Reply(head.statusCode(), head.headers(), bytes.toByteArray(), early));
            if (early) {
                subscription.cancel();
            }
        });
        subscription.request(Long.MAX_VALUE);
        // This starts no timer if the body has arrived with the headers.
        cut.completeOnTimeout(true, deadline - System.nanoTime(), NANOSECONDS);
    }

    @Override
    public void onNext(List<ByteBuffer> buffers) {
        for (ByteBuffer buffer : buffers) {
            byte[] part = new byte[Math.min(buffer.remaining(), maxBytes - bytes.size())];
            buffer.get(part);
            bytes.writeBytes(part);
            if (buffer.hasRemaining()) {
                cut.complete(true);
            }
        }
    }

    @Override
    public void onError(Throwable failure) {
        reply.completeExceptionally(failure);
        cut.complete(false);
    }

    @Override
    public void onComplete() {
        cut.complete(false);
    }

    @Override
    public CompletionStage<Reply> getBody() {
        return reply;
    }
}
