package dev.relay.delivery;

import dev.relay.event.ChangeEvent;
import dev.relay.sink.Rejections;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;

/**
 * Writes a batch, and finds the events that the sink's server refuses. A refusal undoes a whole write and names no
 * event, so one counts as rejected only when it is refused alone. After a refusal the rest of the batch goes in smaller
 * pieces, which grow again as they succeed.
 */
public record Bisection(List<ChangeEvent> events, boolean keepsTransactions) {
    /** {@code sink} is a {@link Sink#write}. */
    public void write(BiFunction<List<ChangeEvent>, Rejections, Optional<String>> sink, Rejections rejections) {
        int size = events.size();
        int from = 0;
        while (from < events.size()) {
            int to = endOfPiece(from, size);
            List<ChangeEvent> piece = rejections.passing(events.subList(from, to));
            Optional<String> refusal = piece.isEmpty() ? Optional.empty() : sink.apply(piece, rejections);
            if (refusal.isEmpty()) {
                size = Math.min(events.size(), 2 * size);
                from = to;
            } else if (to == endOfPiece(from, 1)) {
                rejections.add(events.get(from), refusal.get());
                from = to;
            } else {
                size = Math.max(1, Math.min(size, to - from) / 4);
            }
        }
    }

    /** Where a piece of about this size ends. It never cuts a source transaction that is to be kept whole. */
    private int endOfPiece(int from, int size) {
        int to = from + 1;
        while (to < events.size()
                && !goesAlone(events.get(from))
                && !goesAlone(events.get(to))
                && (to - from < size || continuesTransaction(to))) {
            to++;
        }
        return to;
    }

    private boolean goesAlone(ChangeEvent event) {
        return event.isBarrier() && !isInKeptTransaction(event);
    }

    private boolean continuesTransaction(int index) {
        ChangeEvent event = events.get(index);
        return isInKeptTransaction(event)
                && event.commit().equals(events.get(index - 1).commit());
    }

    private boolean isInKeptTransaction(ChangeEvent event) {
        return keepsTransactions && event.commit().xid() != 0;
    }
}
