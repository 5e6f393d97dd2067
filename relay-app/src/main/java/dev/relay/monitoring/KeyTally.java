package dev.relay.monitoring;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.UUID;

/**
 * Narrows down, in fixed memory, where two sets of keys differ. Only those keys need be looked up in the source, which
 * for a keyless table takes a whole scan each time.
 */
final class KeyTally {
    private final long[] sums = new long[1 << 16];

    void add(String key) {
        long hash = hash(key);
        sums[bucket(hash)] += hash;
    }

    void remove(String key) {
        long hash = hash(key);
        sums[bucket(hash)] -= hash;
    }

    /** Whether the keys that were added and those that were removed are the same. */
    boolean isEven() {
        return Arrays.stream(sums).allMatch(sum -> sum == 0);
    }

    /** True of every key that is in only one of the sets, and of a few others. */
    boolean isInDoubt(String key) {
        return sums[bucket(hash(key))] != 0;
    }

    private int bucket(long hash) {
        return Math.floorMod(hash, sums.length);
    }

    private static long hash(String key) {
        return UUID.nameUUIDFromBytes(key.getBytes(UTF_8)).getLeastSignificantBits();
    }
}
