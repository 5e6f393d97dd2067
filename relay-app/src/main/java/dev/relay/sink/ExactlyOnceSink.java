package dev.relay.sink;

import dev.relay.event.ChangeEvent;
import java.util.List;
import java.util.Optional;

/** A sink that can commit a receipt together with a write, and so can say later whether that write was committed. */
public interface ExactlyOnceSink extends Sink {
    /** Staging's record of which events a receipt stands for. The sink calls each method at most once in a write. */
    interface Journal {
        /** Starts to record the receipt. By now the write's rejections are complete. No receipt is used twice. */
        void prepare(String receipt);

        /** Returns once that record is on disk. The sink must not commit before, nor at all if this throws. */
        void awaitPrepared();
    }

    /** Like {@link Sink#write}, with a receipt in the same transaction as the events. */
    Optional<String> write(List<ChangeEvent> events, Rejections rejections, Journal journal);

    /** Whether a worker committed the last receipt that it prepared. It must have been fenced first. */
    boolean hasCommitted(long worker, String receipt);
}
