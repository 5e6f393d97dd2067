package dev.relay.failure;

import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends the process after an {@link Error} in any thread. Otherwise that thread alone would die, while its lease and the
 * health check lived on. Other processes take the lanes over, as they do after a kill.
 */
public final class Crash {
    private static final Logger LOG = LoggerFactory.getLogger(Crash.class);
    private static final int MAX_FRAMES = 100;

    private Crash() {}

    public static void install() {
        Thread.setDefaultUncaughtExceptionHandler(Crash::uncaught);
    }

    /** Call this with what a future or a scheduler has caught, since that never reaches the thread's own handler. */
    public static void ifError(@Nullable Throwable thrown) {
        if (thrown != null && hasError(thrown)) {
            Thread thread = Thread.currentThread();
            thread.getUncaughtExceptionHandler().uncaughtException(thread, thrown);
        }
    }

    private static synchronized void uncaught(Thread thread, Throwable thrown) {
        if (!hasError(thrown)) {
            LOG.error("the thread {} has ended with {}", thread.getName(), stack(thrown));
            return;
        }
        try {
            LOG.error("exiting, since the thread {} has failed with {}", thread.getName(), stack(thrown));
        } finally {
            // The shutdown hook would wait for the failed thread, and then report success.
            Runtime.getRuntime().halt(1);
        }
    }

    private static boolean hasError(Throwable thrown) {
        return Causes.find(thrown, Error.class).isPresent();
    }

    /** Classes and frames only, because a message may quote a row. */
    static String stack(Throwable thrown) {
        StringBuilder text = new StringBuilder();
        for (Throwable link : Causes.of(thrown)) {
            text.append(text.isEmpty() ? "" : "\nCaused by ")
                    .append(link.getClass().getName());
            Stream.of(link.getStackTrace())
                    .limit(MAX_FRAMES)
                    .forEach(frame -> text.append("\n\tat ").append(frame));
        }
        return text.toString();
    }
}
