package dev.relay.faults;

import dev.relay.faults.Fault.Kind;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;

/** The faults of a run, in rounds. Those of one round overlap. */
record Plan(List<List<Fault>> rounds) {
    private static final int FAULTS_PER_LONG_ONE = 20;
    private static final List<Kind> LONG_KINDS =
            Stream.of(Kind.values()).filter(Kind::outlastsLease).toList();

    static Plan ofOneRound(Fault... faults) {
        return new Plan(List.of(List.of(faults)));
    }

    /** The first deck has each short kind once, so that even a run of 21 faults meets them all. */
    static Plan random(long seed, int faults) {
        Random random = new Random(seed);
        Deque<Kind> deck = shuffled(kind -> kind.outlastsLease() ? 0 : 1, random);
        List<List<Fault>> rounds = new ArrayList<>();
        int roundEnd = 0;
        int taken = 0;
        for (int index = 0; index < faults; index++) {
            boolean isLong = index % FAULTS_PER_LONG_ONE == 0;
            if (index == roundEnd || isLong) {
                rounds.add(new ArrayList<>());
                roundEnd = index + 3 + random.nextInt(6);
            }
            if (deck.isEmpty()) {
                deck = shuffled(kind -> kind.weight, random);
            }
            taken = isLong ? random.nextInt(Worker.COUNT) : taken;
            // Short faults leave alone the worker that a long one has taken.
            int other = (taken + 1 + random.nextInt(Worker.COUNT - 1)) % Worker.COUNT;
            rounds.get(rounds.size() - 1)
                    .add(new Fault(
                            isLong ? LONG_KINDS.get(index / FAULTS_PER_LONG_ONE % LONG_KINDS.size()) : deck.remove(),
                            isLong ? taken : other,
                            Duration.ofMillis(isLong ? 0 : random.nextInt(2_000)),
                            Duration.ofMillis(200 + random.nextInt(1_800))));
        }
        return new Plan(rounds);
    }

    private static Deque<Kind> shuffled(ToIntFunction<Kind> copies, Random random) {
        List<Kind> deck = new ArrayList<>();
        for (Kind kind : Kind.values()) {
            deck.addAll(Collections.nCopies(copies.applyAsInt(kind), kind));
        }
        Collections.shuffle(deck, random);
        return new ArrayDeque<>(deck);
    }

    List<Fault> faults() {
        return rounds.stream().flatMap(List::stream).toList();
    }
}
