package dev.relay.failure;

import dev.failsafe.Failsafe;
import dev.failsafe.FailsafeExecutor;
import dev.failsafe.RetryPolicy;
import java.time.Duration;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Repeats a step until it works, backing off with a cap and jitter. An outage is logged once a minute. One thread. */
public final class Retrier {
    private static final Logger LOG = LoggerFactory.getLogger(Retrier.class);
    private static final Duration REMINDER = Duration.ofMinutes(1);

    /** Workers see a setup before their process has taken up its changed file. So many attempts take three seconds. */
    private static final int ATTEMPTS_DURING_RELOAD = 4;

    private final String subject;
    private final BooleanSupplier stopping;
    private final Consumer<Optional<Failure>> observer;
    private final FailsafeExecutor<Object> executor;
    private final Set<String> logged = new HashSet<>();
    private long loggedSince;

    /** The observer is told of each failure, and of the first success after them. It may throw to stop the retries. */
    public Retrier(String subject, BooleanSupplier stopping, Consumer<Optional<Failure>> observer) {
        this.stopping = stopping;
        this.subject = subject;
        this.observer = observer;
        this.executor = Failsafe.with(RetryPolicy.builder()
                .handle(Retry.class)
                .withMaxRetries(-1)
                .withBackoff(Duration.ofMillis(200), Duration.ofSeconds(5))
                .withJitter(0.25)
                .build());
    }

    public <T> T get(Supplier<T> step) {
        T result = executor.get(attempts -> {
            try {
                return step.get();
            } catch (RuntimeException thrown) {
                Failure failure = Failure.of(thrown);
                if (!failure.isOutdatedFile() || attempts.getAttemptCount() >= ATTEMPTS_DURING_RELOAD) {
                    failed(failure);
                }
                throw new Retry();
            }
        });
        if (!logged.isEmpty()) {
            logged.clear();
            observer.accept(Optional.empty());
            // A step that returns because its thread is stopping has not shown that anything works.
            if (!stopping.getAsBoolean()) {
                LOG.info("{}: working again", subject);
            }
        }
        return result;
    }

    private void failed(Failure failure) {
        observer.accept(Optional.of(failure));
        if (logged.isEmpty() || System.nanoTime() - loggedSince > REMINDER.toNanos()) {
            logged.clear();
            loggedSince = System.nanoTime();
        }
        if (logged.add(failure.text())) {
            LOG.warn("{}: {}{}", subject, failure.text(), failure.stack());
        }
    }

    private static final class Retry extends RuntimeException {
        private static final long serialVersionUID = 1;
    }
}
