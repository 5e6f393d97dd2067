package dev.relay.faults.schemas;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;

/** Random choices that a seed fixes. */
final class Dice {
    private final Random random;

    Dice(long seed) {
        // Random gives nearly the same first numbers for consecutive seeds, so the seed is mixed first.
        random = new Random(new SplittableRandom(seed).nextLong());
    }

    boolean percent(int chance) {
        return random.nextInt(100) < chance;
    }

    /** Both bounds are included. */
    int between(int least, int most) {
        return random.nextInt(least, most + 1);
    }

    <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    <T> List<T> shuffled(List<T> items) {
        List<T> copy = new ArrayList<>(items);
        Collections.shuffle(copy, random);
        return copy;
    }
}
