package dev.relay.sink.kafka;

import static dev.relay.encoding.RowDigest.hash;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A hash table in temporary files, so that the heap does not grow with a topic's keys. Each entry is in one group, and
 * a group can be listed without reading the others. One thread.
 */
final class DiskMap implements AutoCloseable {
    // An entry is these fields, then its value, then its key. Address 0 means none.
    private static final int NEXT_IN_BUCKET = 0;
    private static final int NEXT_IN_GROUP = 1;
    private static final int HASH = 2;
    private static final int GROUP = 3;
    private static final int VALUE = 4;

    /** The group of an entry whose key has moved to another group, and so to another entry. */
    private static final int REPLACED = -1;

    /** What the map has for a key. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Entry(int group, long[] value) {}

    private final int valueLength;
    private final ScratchFile entries = new ScratchFile();
    private final ScratchFile buckets = new ScratchFile();
    private final Map<Integer, Long> newestOfGroup = new HashMap<>();
    private long bucketCount = 1 << 10;
    private long keyCount;
    private long end = 1;

    DiskMap(int valueLength) {
        this.valueLength = valueLength;
    }

    @Nullable
    Entry get(byte[] key) {
        long at = find(key, hash(key));
        return at == 0 ? null : new Entry((int) entries.get(at + GROUP), value(at));
    }

    /** Sets a key's entry, unless it has a value that is to be kept. A group is 0 or more. */
    void put(byte[] key, Entry entry, Predicate<long[]> keeps) {
        long hash = hash(key);
        long at = find(key, hash);
        if (at == 0) {
            if (++keyCount > bucketCount) {
                rehash();
            }
            at = append(key, hash, entry.group());
        } else if (keeps.test(value(at))) {
            return;
        } else if (entries.get(at + GROUP) != entry.group()) {
            entries.set(at + GROUP, REPLACED);
            at = append(key, hash, entry.group());
        }
        for (int index = 0; index < valueLength; index++) {
            entries.set(at + VALUE + index, entry.value()[index]);
        }
    }

    /** The action may change the map. Keys that join the group meanwhile are left out. */
    void forEach(int group, BiConsumer<byte[], long[]> action) {
        for (long at = newestOfGroup.getOrDefault(group, 0L); at != 0; at = entries.get(at + NEXT_IN_GROUP)) {
            if (entries.get(at + GROUP) == group) {
                action.accept(key(at), value(at));
            }
        }
    }

    private long find(byte[] key, long hash) {
        long at = buckets.get(Math.floorMod(hash, bucketCount));
        // A key's newer entry comes before any that it has replaced.
        while (at != 0 && !(entries.get(at + HASH) == hash && Arrays.equals(key(at), key))) {
            at = entries.get(at + NEXT_IN_BUCKET);
        }
        return at;
    }

    private long append(byte[] key, long hash, int group) {
        long at = end;
        entries.set(at + NEXT_IN_GROUP, newestOfGroup.getOrDefault(group, 0L));
        entries.set(at + HASH, hash);
        entries.set(at + GROUP, group);
        end = entries.setBytes(at + VALUE + valueLength, key);
        newestOfGroup.put(group, at);
        link(at);
        return at;
    }

    private void link(long at) {
        long bucket = Math.floorMod(entries.get(at + HASH), bucketCount);
        entries.set(at + NEXT_IN_BUCKET, buckets.get(bucket));
        buckets.set(bucket, at);
    }

    private void rehash() {
        for (long bucket = 0; bucket < bucketCount; bucket++) {
            buckets.set(bucket, 0);
        }
        bucketCount *= 2;
        for (long at = 1; at < end; at = entries.afterBytes(at + VALUE + valueLength)) {
            if (entries.get(at + GROUP) != REPLACED) {
                link(at);
            }
        }
    }

    private long[] value(long at) {
        long[] value = new long[valueLength];
        Arrays.setAll(value, index -> entries.get(at + VALUE + index));
        return value;
    }

    private byte[] key(long at) {
        return entries.getBytes(at + VALUE + valueLength);
    }

    @Override
    public void close() {
        entries.close();
        buckets.close();
    }
}
