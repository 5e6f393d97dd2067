package dev.relay.delivery;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;

import dev.relay.event.ChangeEvent;
import dev.relay.failure.Failure;
import dev.relay.sink.Destination;
import dev.relay.sink.Rejections;
import dev.relay.sink.Sink;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

/** A sink in memory that fences as a real one does, and whose next write can be made to go wrong. */
final class FaultySink implements Destination {
    enum Fault {
        /** Nothing is written. */
        FAIL,
        /** All is written, and the worker is told that it failed. */
        LOSE_ACKNOWLEDGEMENT,
        /** The write waits for {@link #wake}. Like a read from a socket, it ignores interrupts. */
        HANG
    }

    final Queue<Fault> faults = new ConcurrentLinkedQueue<>();
    final CountDownLatch hanging = new CountDownLatch(1);
    final CountDownLatch refusedLateWrite = new CountDownLatch(1);
    final AtomicInteger connections = new AtomicInteger();
    private final CompletableFuture<Boolean> woken = new CompletableFuture<>();
    private final Map<String, List<Integer>> idsByKey = new HashMap<>();
    private final Set<Long> fenced = new HashSet<>();

    void wake() {
        woken.complete(true);
    }

    /** Each key's ids, in the order of their arrival. */
    synchronized Map<String, List<Integer>> received() {
        return idsByKey.entrySet().stream().collect(toMap(Map.Entry::getKey, entry -> List.copyOf(entry.getValue())));
    }

    private synchronized void append(long worker, List<ChangeEvent> events) {
        if (fenced.contains(worker)) {
            refusedLateWrite.countDown();
            throw Failure.unavailable("this worker is fenced");
        }
        events.forEach(event ->
                idsByKey.computeIfAbsent(event.key(), key -> new ArrayList<>()).add(Integer.valueOf(preview(event))));
    }

    private synchronized void fence(List<Long> workers) {
        fenced.addAll(workers);
    }

    @Override
    public Sink open(long worker, long bufferBytes) {
        connections.incrementAndGet();
        return new Sink() {
            @Override
            public Optional<String> write(List<ChangeEvent> events, Rejections rejections) {
                Fault fault = faults.poll();
                if (fault == Fault.HANG) {
                    hanging.countDown();
                    woken.join();
                }
                if (fault != Fault.FAIL) {
                    append(worker, events);
                }
                if (fault == Fault.FAIL || fault == Fault.LOSE_ACKNOWLEDGEMENT) {
                    throw Failure.unavailable("the sink does not answer");
                }
                return Optional.empty();
            }

            @Override
            public void fence(List<Long> workers) {
                FaultySink.this.fence(workers);
            }

            @Override
            public void close() {
                connections.decrementAndGet();
            }
        };
    }

    @Override
    public String preview(ChangeEvent event) {
        return new String(event.after().text(0), UTF_8);
    }
}
