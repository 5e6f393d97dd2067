package dev.relay.sink.kafka;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.relay.failure.Failure;
import dev.relay.failure.FileFailures;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An array of longs, all 0 at first, that grows in a temporary file. The file has no name, so a crash leaves nothing. */
final class ScratchFile implements AutoCloseable {
    private static final int SEGMENT_BYTES = 4 << 20;
    private static final int SEGMENT_LONGS = SEGMENT_BYTES / Long.BYTES;

    private final List<ByteBuffer> segments = new ArrayList<>();
    private @Nullable FileChannel file;

    long get(long index) {
        return segment(index).getLong((int) (index % SEGMENT_LONGS) * Long.BYTES);
    }

    void set(long index, long value) {
        segment(index).putLong((int) (index % SEGMENT_LONGS) * Long.BYTES, value);
    }

    /** Writes the length and then the bytes, and returns the index after them. */
    long setBytes(long index, byte[] bytes) {
        set(index, bytes.length);
        ByteBuffer padded = ByteBuffer.wrap(Arrays.copyOf(bytes, longs(bytes.length) * Long.BYTES));
        long at = index + 1;
        while (padded.hasRemaining()) {
            set(at++, padded.getLong());
        }
        return at;
    }

    byte[] getBytes(long index) {
        int length = (int) get(index);
        ByteBuffer padded = ByteBuffer.allocate(longs(length) * Long.BYTES);
        for (long at = index + 1; padded.hasRemaining(); at++) {
            padded.putLong(get(at));
        }
        return Arrays.copyOf(padded.array(), length);
    }

    /** The index after the bytes that are at this one. */
    long afterBytes(long index) {
        return index + 1 + longs((int) get(index));
    }

    private static int longs(int bytes) {
        return (bytes + Long.BYTES - 1) / Long.BYTES;
    }

    private ByteBuffer segment(long index) {
        int segment = (int) (index / SEGMENT_LONGS);
        while (segment >= segments.size()) {
            grow();
        }
        return segments.get(segment);
    }

    private void grow() {
        try {
            if (file == null) {
                file = FileChannel.open(Files.createTempFile("relay", ".keys"), READ, WRITE, DELETE_ON_CLOSE);
            }
            long start = (long) segments.size() * SEGMENT_BYTES;
            // Writing the zeros finds a full disk now. A write to a mapped hole would find it with a crash.
            ByteBuffer zeros = ByteBuffer.allocate(64 << 10);
            for (long at = start; at < start + SEGMENT_BYTES; ) {
                at += file.write(zeros.clear(), at);
            }
            segments.add(file.map(FileChannel.MapMode.READ_WRITE, start, SEGMENT_BYTES));
        } catch (IOException failed) {
            throw Failure.needsPerson(
                    FileFailures.of("cannot keep a topic's keys in " + System.getProperty("java.io.tmpdir"), failed)
                                    .text()
                            + ". Make room there, or add -Djava.io.tmpdir=DIRECTORY to JAVA_OPTS.");
        }
    }

    @Override
    public void close() {
        segments.clear();
        try (FileChannel closing = file) {
            file = null;
            if (closing != null) {
                // The mappings would hold the disk space until they are collected.
                closing.truncate(0);
            }
        } catch (IOException ignored) {
            // The space is freed with the mappings, or with the process.
        }
    }
}
