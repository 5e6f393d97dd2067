package dev.relay.oplog;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.relay.failure.FileFailures;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.function.Consumer;
import java.util.function.ObjIntConsumer;
import org.apache.commons.io.IOUtils;
import org.bson.BsonDocument;
import org.jspecify.annotations.Nullable;

/** A queue of records, each with a number as its tag. Past a megabyte they go to a temporary file, to bound memory. */
final class Spool implements AutoCloseable {
    private static final int MEMORY_BYTES = 1 << 20;
    private static final String ATTEMPT = "cannot use a temporary file in " + System.getProperty("java.io.tmpdir");

    private final ByteArrayOutputStream latest = new ByteArrayOutputStream();
    private @Nullable FileChannel file;
    private long count;

    long count() {
        return count;
    }

    void add(byte[] bytes, int tag) {
        latest.writeBytes(ByteBuffer.allocate(2 * Integer.BYTES)
                .putInt(tag)
                .putInt(bytes.length)
                .array());
        latest.writeBytes(bytes);
        count++;
        if (latest.size() > MEMORY_BYTES) {
            FileFailures.run(ATTEMPT, () -> {
                if (file == null) {
                    file = FileChannel.open(Files.createTempFile("relay-", ".spool"), READ, WRITE, DELETE_ON_CLOSE);
                }
                latest.writeTo(Channels.newOutputStream(file));
                latest.reset();
            });
        }
    }

    void add(BsonDocument document) {
        add(BsonEntries.encode(document), 0);
    }

    void drainDocuments(Consumer<BsonDocument> handler) {
        drain((bytes, tag) -> handler.accept(BsonEntries.decode(bytes)));
    }

    /** Hands over the records in order, and leaves the spool empty. */
    void drain(ObjIntConsumer<byte[]> handler) {
        FileFailures.run(ATTEMPT, () -> {
            InputStream in = new ByteArrayInputStream(latest.toByteArray());
            if (file != null) {
                in = new SequenceInputStream(
                        new BufferedInputStream(Channels.newInputStream(file.position(0)), 1 << 16), in);
            }
            DataInputStream records = new DataInputStream(in);
            for (long i = 0; i < count; i++) {
                int tag = records.readInt();
                handler.accept(records.readNBytes(records.readInt()), tag);
            }
        });
        close();
    }

    /** Discards the records. The spool can be used again. */
    @Override
    public void close() {
        latest.reset();
        count = 0;
        FileFailures.run(ATTEMPT, () -> IOUtils.close(file));
        file = null;
    }
}
