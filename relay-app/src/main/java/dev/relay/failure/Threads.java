package dev.relay.failure;

import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ThreadFactory;
import java.util.function.Function;
import java.util.function.Supplier;

/** Background threads, none of which keeps the process alive. */
public final class Threads {
    private Threads() {}

    public static ThreadFactory named(String name) {
        return work -> {
            Thread thread = new Thread(work, name);
            thread.setDaemon(true);
            return thread;
        };
    }

    /** Does the work for each item on a thread of its own, so that one item's wait for a server delays no other. */
    public static <T, R> List<R> map(Collection<T> items, Function<T, R> work) {
        List<CompletableFuture<R>> results = items.stream()
                .map(item -> supply("parallel", () -> work.apply(item)))
                .toList();
        return results.stream().map(Threads::join).toList();
    }

    /** Does the work on a new thread. */
    public static <T> CompletableFuture<T> supply(String name, Supplier<T> work) {
        return CompletableFuture.supplyAsync(work, task -> start(name, task));
    }

    /** Waits for the result, and throws what the work threw, without the future's wrapper. */
    public static <T> T join(CompletableFuture<T> future) {
        try {
            return future.join();
        } catch (CompletionException wrapped) {
            if (wrapped.getCause() instanceof Error error) {
                throw error;
            }
            throw wrapped.getCause() instanceof RuntimeException thrown ? thrown : wrapped;
        }
    }

    public static Thread start(String name, Runnable work) {
        Thread thread = named(name).newThread(work);
        thread.start();
        return thread;
    }
}
