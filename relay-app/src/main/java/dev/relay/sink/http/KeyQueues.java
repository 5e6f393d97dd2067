package dev.relay.sink.http;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.function.Predicate;

/**
 * The webhooks of one write that are not delivered yet, in a queue for each key. A key that {@link #take} has given out
 * is not ready again until it is handed back, so no two requests hold one key. One thread.
 */
final class KeyQueues {
    /** A batch stops growing at this size, which is the default limit of nginx and many other servers. */
    private static final int MAX_BATCH_BYTES = 1_000_000;

    /** How many keys a batch passes over, for each event that it may hold, in its search for equal headers. */
    private static final int LOOK_AHEAD = 4;

    private static final Comparator<Webhook> OLDEST_FIRST =
            Comparator.comparingLong(webhook -> webhook.event().seq());

    private final Map<String, Deque<Webhook>> queues = new HashMap<>();

    /** The first webhook of each key that may be sent now. */
    private final Queue<Webhook> ready = new PriorityQueue<>(OLDEST_FIRST);

    /** If its key has no other, the key is ready unless it must {@code wait}. */
    void add(Webhook webhook, boolean wait) {
        Deque<Webhook> queue = queues.computeIfAbsent(webhook.key(), key -> new ArrayDeque<>(2));
        queue.add(webhook);
        if (queue.size() == 1 && !wait) {
            ready.add(webhook);
        }
    }

    /** The first webhook of each key. */
    List<Webhook> heads() {
        return queues.values().stream().map(Deque::getFirst).toList();
    }

    /** Makes the keys of these {@link #heads} ready, and no others. */
    void offerOnly(Collection<Webhook> heads) {
        ready.clear();
        ready.addAll(heads);
    }

    int readyKeys() {
        return ready.size();
    }

    /** The webhooks for one request, oldest first. It may hold several of one key. */
    List<Webhook> take(int size, Predicate<Webhook> goesAlone) {
        Webhook first = ready.element();
        if (size == 1 || goesAlone.test(first)) {
            return List.of(ready.remove());
        }
        List<Webhook> taken = new ArrayList<>();
        List<Webhook> passed = new ArrayList<>();
        long bytes = 0;
        while (!ready.isEmpty() && taken.size() < size && passed.size() < LOOK_AHEAD * (long) size) {
            Webhook head = ready.remove();
            int before = taken.size();
            for (Webhook next : queue(head)) {
                if (!taken.isEmpty()
                        && (taken.size() == size
                                || bytes + next.body().length > MAX_BATCH_BYTES
                                || !next.headers().equals(first.headers())
                                || goesAlone.test(next))) {
                    break;
                }
                taken.add(next);
                bytes += next.body().length + 1;
            }
            if (taken.size() == before) {
                passed.add(head);
            }
        }
        ready.addAll(passed);
        taken.sort(OLDEST_FIRST);
        return taken;
    }

    /** Removes delivered webhooks, and makes their keys ready. */
    void delivered(List<Webhook> webhooks) {
        for (Webhook webhook : webhooks) {
            queue(webhook).removeFirst();
            if (queue(webhook).isEmpty()) {
                queues.remove(webhook.key());
            }
        }
        handBack(webhooks);
    }

    /** Makes their keys ready again. */
    void handBack(List<Webhook> webhooks) {
        webhooks.stream().map(Webhook::key).distinct().map(queues::get).forEach(queue -> {
            if (queue != null) {
                ready.add(queue.getFirst());
            }
        });
    }

    /** Drops a webhook that was given out, and the rest of its key. */
    void drop(Webhook webhook) {
        queues.remove(webhook.key());
    }

    private Deque<Webhook> queue(Webhook webhook) {
        return requireNonNull(queues.get(webhook.key()));
    }
}
