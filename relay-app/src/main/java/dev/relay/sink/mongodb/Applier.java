package dev.relay.sink.mongodb;

import dev.relay.event.EventShape;
import dev.relay.event.LogShape;
import dev.relay.event.Origin;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Applies the pieces of one batch, each in a transaction. Throws the driver's exceptions. */
final class Applier {
    private static final String NOTHING_TO_MOVE =
            "the row's key changed, and the collection has no document to take its"
                    + " large values from. Run relay verify --repair, or backfill it";

    private final MongoSinkConfig config;
    private final Origin origin;
    private final Session session;
    /** Under {@code keep: latest}. */
    private final @Nullable LogShape latestOf;

    private final Moves moves;
    private final List<Step> steps;
    private @Nullable Applied position;

    Applier(MongoSinkConfig config, EventShape shape, Session session, List<Step> batch) {
        this.config = config;
        this.origin = shape.origin();
        this.session = session;
        this.latestOf = config.latest() && shape instanceof LogShape log ? log : null;
        Applied applied = config.transactions() ? Applied.read(session, origin, config.name()) : null;
        this.position = applied;
        this.steps = applied == null
                ? batch
                : batch.stream().dropWhile(applied::covers).toList();
        this.moves = new Moves(
                session,
                origin,
                config.name(),
                !config.transactions()
                        && batch.size() > 1
                        && batch.stream().anyMatch(step -> step.write().kind() == Write.Kind.MOVE));
        moves.prepare();
    }

    /** Those of the batch that are still to be applied. */
    List<Step> steps() {
        return steps;
    }

    /** Where a piece of about this size ends. It never cuts a source transaction that is to be kept whole. */
    int endOfPiece(int from, int size) {
        int to = from + 1;
        while (to < steps.size()
                && !emptiesInParts(steps.get(from))
                && !emptiesInParts(steps.get(to))
                && (to - from < size
                        || (config.transactions() && steps.get(to).sharesTransactionWith(steps.get(to - 1))))) {
            to++;
        }
        return to;
    }

    /** No transaction could delete a large collection. */
    private boolean emptiesInParts(Step step) {
        return step.write().kind() == Write.Kind.TRUNCATE
                && (!config.transactions() || step.commit().xid() == 0);
    }

    /** Returns null once a majority holds the piece. */
    @Nullable
    Refusal apply(List<Step> piece) {
        if (piece.isEmpty()) {
            return null;
        }
        if (emptiesInParts(piece.get(0))) {
            session.empty(
                    piece.get(0).write().collection(), piece.get(0).write().document());
        }
        Refusal refusal = attempt(piece, Bulk.Manner.INSERTING);
        if (isDuplicate(refusal) && piece.stream().anyMatch(Step::fresh)) {
            refusal = attempt(piece, Bulk.Manner.UPSERTING);
        }
        // Otherwise the pieces shrink until they are in order.
        return isDuplicate(refusal) && config.transactions() ? attempt(piece, Bulk.Manner.ONE_BY_ONE) : refusal;
    }

    private static boolean isDuplicate(@Nullable Refusal refusal) {
        return refusal != null && refusal.cause() == Refusal.Cause.DUPLICATE;
    }

    private @Nullable Refusal attempt(List<Step> piece, Bulk.Manner manner) {
        Applied next = position == null ? null : position.after(piece);
        long start = System.nanoTime();
        try {
            session.atomically(() -> {
                send(latestOf == null ? piece : Replays.admitted(session, latestOf, piece), new Bulk(session, manner));
                if (next != null) {
                    next.store(session, origin, config.name());
                }
            });
            position = next;
            return null;
        } catch (RuntimeException error) {
            return Refusal.of(error, Duration.ofNanos(System.nanoTime() - start))
                    .orElseThrow(() -> error);
        }
    }

    private void send(List<Step> piece, Bulk bulk) {
        for (Step step : piece) {
            if (step.write().kind() != Write.Kind.MOVE) {
                bulk.add(step.write(), step.fresh());
                continue;
            }
            bulk.send();
            Write whole = moves.resolve(step);
            if (whole != null) {
                bulk.add(whole, false);
            } else if (!config.transactions()) {
                // With transactions nothing is ever left out, so the row is one that a copy has yet to bring.
                throw new Unwritable(NOTHING_TO_MOVE);
            }
        }
        bulk.send();
    }
}
