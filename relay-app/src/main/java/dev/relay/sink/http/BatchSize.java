package dev.relay.sink.http;

/** How many events a request may hold. It halves when a batch is refused, and grows back slowly. One thread. */
final class BatchSize {
    private final int most;
    private int current;

    BatchSize(int most) {
        this.most = most;
        this.current = most;
    }

    int get() {
        return current;
    }

    void refused(int events) {
        current = Math.min(current, Math.max(1, events / 2));
    }

    void succeeded() {
        current = Math.min(most, current + 1 + current / 8);
    }
}
