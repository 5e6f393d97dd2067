package dev.relay.benchmark;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Unchecked;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** What a process has taken so far. */
record Timing(Duration elapsed, Duration cpu, long peakRssBytes) {
    private static final Duration PATIENCE = Duration.ofMinutes(5);

    double seconds() {
        return elapsed.toNanos() / 1e9;
    }

    double cpuSeconds() {
        return cpu.toNanos() / 1e9;
    }

    double peakRssMegabytes() {
        return peakRssBytes / 1e6;
    }

    Timing plus(Timing next) {
        return new Timing(elapsed.plus(next.elapsed), cpu.plus(next.cpu), Math.max(peakRssBytes, next.peakRssBytes));
    }

    Timing since(Timing earlier) {
        return new Timing(elapsed.minus(earlier.elapsed), cpu.minus(earlier.cpu), peakRssBytes);
    }

    /** Starts a process and samples it, since Linux forgets its figures when it ends. Closing kills it. */
    static final class Watch implements AutoCloseable {
        final ChildProcess process;
        private final long began = System.nanoTime();
        private Duration cpu = Duration.ZERO;
        private long peakRss;

        Watch(Supplier<ChildProcess> start) {
            process = start.get();
        }

        /** Returns once the condition holds or the process has ended. */
        Timing until(BooleanSupplier condition) {
            while (sample() && !condition.getAsBoolean()) {
                if (System.nanoTime() - began > PATIENCE.toNanos()) {
                    throw new IllegalStateException(
                            "Not done after %d minutes.%n%s".formatted(PATIENCE.toMinutes(), process.log()));
                }
                Unchecked.run(() -> Thread.sleep(20));
            }
            return new Timing(Duration.ofNanos(System.nanoTime() - began), cpu, peakRss);
        }

        Timing untilExit(int code) {
            Timing timing = until(() -> false);
            if (process.awaitExit() != code) {
                throw new IllegalStateException(
                        "Exit code %d.%n%s".formatted(process.awaitExit(), process.stdout() + process.log()));
            }
            return timing;
        }

        private boolean sample() {
            try {
                peakRss = Usage.peakRssBytes(process);
                cpu = Usage.cpu(process.pid());
                return true;
            } catch (RuntimeException ended) {
                return false;
            }
        }

        @Override
        public void close() {
            process.close();
        }
    }
}
