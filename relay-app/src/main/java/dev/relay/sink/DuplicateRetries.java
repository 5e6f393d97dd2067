package dev.relay.sink;

import java.time.Duration;

/**
 * Says when to retry the rows that a unique index has refused. Rows are not ordered against each other, so a value that
 * passes from one to another may only have arrived too early. The pause grows for as long as any is refused.
 */
public final class DuplicateRetries {
    private static final long SHORTEST_PAUSE = Duration.ofSeconds(2).toNanos();
    private static final long LONGEST_PAUSE = Duration.ofMinutes(10).toNanos();

    private long pause = SHORTEST_PAUSE;
    private long last = System.nanoTime();
    private boolean asked;
    private boolean due;

    /** Begins a round of questions, which all get one answer. */
    public void nextRound() {
        long now = System.nanoTime();
        if (!asked || due) {
            pause = asked ? Math.min(2 * pause, LONGEST_PAUSE) : SHORTEST_PAUSE;
            last = now;
        }
        due = now - last >= pause;
        asked = false;
    }

    public boolean isDue() {
        asked = true;
        return due;
    }
}
