package dev.relay.faults;

import dev.relay.faults.Fault.Kind;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.function.Predicate;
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

    /** The first deck has each of the short kinds once, so that even a short run meets them all. */
    static Plan random(long seed, int faults, Predicate<Kind> possible) {
        Random random = new Random(seed);
        Deque<Kind> deck =
                shuffled(kind -> kind.outlastsLease() || kind.isMajor() || !possible.test(kind) ? 0 : 1, random);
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
                deck = shuffled(kind -> possible.test(kind) ? kind.weight : 0, random);
            }
            taken = isLong ? random.nextInt(Worker.COUNT) : taken;
            // Short faults leave alone the worker that a long one has taken.
            int other = (taken + 1 + random.nextInt(Worker.COUNT - 1)) % Worker.COUNT;
            rounds.get(rounds.size() - 1)
                    .add(new Fault(
                            isLong ? LONG_KINDS.get(index / FAULTS_PER_LONG_ONE % LONG_KINDS.size()) : deck.remove(),
                            isLong ? taken : other,
                            Duration.ofMillis(isLong ? 0 : random.nextInt(2_000)),
                            length(random)));
        }
        return new Plan(rounds);
    }

    /** Gives each major fault a round of its own, except that every fourth switchover joins a round of short faults. */
    Plan with(long seed, List<Kind> major) {
        Random random = new Random(seed);
        List<List<Fault>> all = new ArrayList<>();
        rounds.forEach(round -> all.add(new ArrayList<>(round)));
        int switchovers = 0;
        for (Kind kind : major) {
            Fault fault = new Fault(kind, 0, Duration.ZERO, length(random));
            List<List<Fault>> open = all.stream()
                    .filter(round -> round.stream()
                            .noneMatch(other ->
                                    other.kind().outlastsLease() || other.kind().isMajor()))
                    .toList();
            if (kind.isSwitchover() && ++switchovers % 4 == 0 && !open.isEmpty()) {
                open.get(random.nextInt(open.size())).add(fault);
            } else {
                all.add(random.nextInt(all.size() + 1), List.of(fault));
            }
        }
        return new Plan(all);
    }

    private static Duration length(Random random) {
        return Duration.ofMillis(200 + random.nextInt(1_800));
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
