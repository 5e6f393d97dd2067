package dev.relay.http;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class CachedReadTest {
    @Test
    void requestsDuringASlowReadGiveUpWithoutStartingAnotherAndItsResultIsKept() {
        AtomicInteger reads = new AtomicInteger();
        CompletableFuture<String> server = new CompletableFuture<>();
        CachedRead<String> reading =
                new CachedRead<>(() -> reads.incrementAndGet() == 1 ? server.join() : "a second read");

        for (int request = 0; request < 5; request++) {
            assertThat(reading.within(Duration.ofMillis(10))).isEmpty();
        }
        assertThat(reading.last()).isEmpty();
        server.complete("answer");

        eventually(() -> assertThat(reading.last().map(CachedRead.Taken::value)).hasValue("answer"));
        assertThat(reads).hasValue(1);
    }
}
