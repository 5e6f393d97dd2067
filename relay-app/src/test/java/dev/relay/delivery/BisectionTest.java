package dev.relay.delivery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.event.ChangeEvent;
import dev.relay.event.TableSchema;
import dev.relay.postgres.TableName;
import dev.relay.sink.Rejections;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class BisectionTest {
    private static final TableSchema TABLE = TableSchema.ofCollection(new TableName("shop", "item"));

    /** A delete or, with an empty key, a truncate. */
    private static ChangeEvent event(long seq, String key, long xid) {
        ChangeEvent.Op op = key.isEmpty() ? ChangeEvent.Op.TRUNCATE : ChangeEvent.Op.DELETE;
        ChangeEvent.Commit commit = new ChangeEvent.Commit(xid, xid, 0);
        return new ChangeEvent(op, TABLE, key, null, null, null, List.of(), commit, seq, false, List.of(), false);
    }

    /** The writes that a server accepts, if it refuses any that has a bad event, or more than so many. */
    private static List<List<Long>> accepted(Bisection batch, Set<Long> bad, int most, Rejections rejections) {
        List<List<Long>> accepted = new ArrayList<>();
        batch.write(
                (piece, unused) -> {
                    List<Long> seqs = piece.stream().map(ChangeEvent::seq).toList();
                    if (seqs.size() > most || seqs.stream().anyMatch(bad::contains)) {
                        return Optional.of("refused");
                    }
                    accepted.add(seqs);
                    return Optional.empty();
                },
                rejections);
        return accepted;
    }

    @Test
    void eachKeyIsWrittenOnceAndInOrderUpToItsFirstBadEvent() {
        Random random = new Random(1);
        for (int round = 0; round < 200; round++) {
            List<ChangeEvent> events = IntStream.range(0, 1 + random.nextInt(80))
                    .mapToObj(seq -> event(seq, "k" + random.nextInt(20), 0))
                    .toList();
            Set<Long> bad =
                    new HashSet<>(random.longs(random.nextInt(6), 0, 80).boxed().toList());
            List<Long> written = new ArrayList<>();
            List<ChangeEvent> rejected = new ArrayList<>();
            Set<String> parked = new HashSet<>();
            for (ChangeEvent event : events) {
                if (bad.contains(event.seq()) && parked.add(event.key())) {
                    rejected.add(event);
                } else if (!parked.contains(event.key())) {
                    written.add(event.seq());
                }
            }

            Rejections rejections = new Rejections();
            List<List<Long>> writes = accepted(new Bisection(events, false), bad, events.size(), rejections);

            assertThat(writes.stream().flatMap(List::stream).toList()).isEqualTo(written);
            assertThat(events.stream()
                            .filter(event -> rejections.reason(event) != null)
                            .toList())
                    .isEqualTo(rejected);
        }
    }

    @Test
    void aTruncateIsWrittenAlone() {
        List<ChangeEvent> events = List.of(event(0, "a", 7), event(1, "", 7), event(2, "a", 7), event(3, "b", 8));

        assertThat(accepted(new Bisection(events, false), Set.of(), 4, new Rejections()))
                .containsExactly(List.of(0L), List.of(1L), List.of(2L, 3L));
    }

    @Test
    void aTransactionThatIsKeptWholeIsNeverCut() {
        List<ChangeEvent> events =
                List.of(event(0, "a", 7), event(1, "", 7), event(2, "a", 7), event(3, "b", 8), event(4, "c", 8));

        assertThat(accepted(new Bisection(events, true), Set.of(), 3, new Rejections()))
                .containsExactly(List.of(0L, 1L, 2L), List.of(3L, 4L));
    }
}
