package dev.relay.failure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.ChildProcess;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CrashIT {
    @ParameterizedTest
    @ValueSource(strings = {"step", "future"})
    void anErrorInARetriedStepEndsTheProcessWithItsStackAndWithoutItsMessage(String place) {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        try (ChildProcess process = new ChildProcess(new ProcessBuilder(
                java, "-cp", System.getProperty("java.class.path"), FailingWorker.class.getName(), place))) {
            assertThat(process.awaitExit()).isOne();
            assertThat(process.log())
                    .contains("thread worker", "java.lang.AssertionError", "FailingWorker.fail(")
                    .contains("Caused by java.lang.IllegalStateException")
                    .doesNotContain("secret");
        }
    }

    /** Like {@code relay run}, it has a main thread that only waits, and a shutdown hook that reports success. */
    static final class FailingWorker {
        private FailingWorker() {}

        public static void main(String[] place) {
            Crash.install();
            Runtime.getRuntime()
                    .addShutdownHook(new Thread(() -> Runtime.getRuntime().halt(0)));
            Threads.start(
                    "worker",
                    () -> new Retrier("p", () -> false, failure -> {})
                            .get(() -> place[0].equals("step")
                                    ? fail()
                                    : CompletableFuture.supplyAsync(FailingWorker::fail)
                                            .join()));
            Waits.sleep(Duration.ofSeconds(30));
        }

        private static boolean fail() {
            throw new AssertionError("a secret row", new IllegalStateException("a secret value"));
        }
    }
}
