package dev.relay.sink.file;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.relay.failure.Failure;
import dev.relay.staging.ScriptCheckpoint;
import dev.relay.staging.ScriptCheckpoint.Mark;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Appends text to a script, all or nothing. A writer opens and locks the file, has staging note under its lease how far
 * it will reach, writes, syncs, and has staging note the new length. The next one cuts off what lies past that length.
 *
 * <p>A writer that freezes before the first note is refused when it wakes. One that freezes after it still has the
 * lock, so its successor puts a copy in the file's place, and leaves it to write to a file that no longer has a name.
 */
record ScriptFile(Path path, ScriptCheckpoint checkpoint, long worker) {
    private static final int BUFFER_BYTES = 1 << 20;

    /** Where the script stands after an append, but for its length. */
    record Content(
            String opening,
            long generation,
            Written written,
            @Nullable String state) {}

    /** Returns once the statements are on disk. The opening goes first, unless the file has had it. */
    void append(Content content, List<String> statements) throws IOException {
        requirePlain(path);
        boolean done = false;
        // The file is opened anew each time, so that a user can move it away.
        while (!done) {
            try (FileChannel file = FileChannel.open(path, CREATE, WRITE)) {
                if (lock(file)) {
                    done = append(file, content, statements);
                } else {
                    replaceWithCopy();
                }
            }
        }
    }

    private static boolean lock(FileChannel file) throws IOException {
        try {
            return file.tryLock() != null;
        } catch (OverlappingFileLockException heldInThisProcess) {
            return false;
        }
    }

    /** False if the file was moved meanwhile. It may have been read too early, so the statements belong in the next. */
    private boolean append(FileChannel file, Content content, List<String> statements) throws IOException {
        Mark mark = checkpoint.read();
        long start = soundLength(file, mark);
        boolean opens = start == 0 || !mark.opening().equals(content.opening());
        List<byte[]> pieces = Stream.concat(opens ? Stream.of(content.opening()) : Stream.empty(), statements.stream())
                .map(piece -> piece.getBytes(UTF_8))
                .toList();
        long end = start + pieces.stream().mapToLong(piece -> piece.length).sum();
        checkpoint.save(
                worker, new Mark(mark.opening(), start, Math.max(end, file.size()), mark.generation(), mark.written()));
        write(file, start, pieces);
        if (start == 0) {
            syncDirectoryOf(path);
        }
        if (!hasSize(end)) {
            file.truncate(start);
            return false;
        }
        List<Long> written = content.written().bounds();
        checkpoint.save(worker, new Mark(content.opening(), end, end, content.generation(), written), content.state());
        return true;
    }

    /** How much of the file to keep. Nothing is ever cut that Relay may not have written. */
    private long soundLength(FileChannel file, Mark mark) throws IOException {
        long size = file.size();
        if (size == 0) {
            return 0;
        }
        if (size < mark.length() || size > mark.reach()) {
            // A worker that has been succeeded finds the same, and must not alarm anyone.
            checkpoint.save(worker, mark);
            throw Failure.needsPerson(path + " has " + size + " bytes, where this sink wrote " + mark.length()
                    + ": it was there before, or has been changed. Move it away, and Relay begins a new one.");
        }
        return mark.length();
    }

    /** Every write call ends where a piece does, so only a kill during the kernel's copy can cut one. */
    private static void write(FileChannel file, long start, List<byte[]> pieces) throws IOException {
        try {
            OutputStream out = new BufferedOutputStream(
                    Channels.newOutputStream(file.truncate(start).position(start)), BUFFER_BYTES);
            for (byte[] piece : pieces) {
                out.write(piece);
            }
            out.flush();
            file.force(true);
        } catch (IOException failed) {
            // A disk may stay full for hours, and the script should be whole meanwhile.
            if (file.isOpen()) {
                file.truncate(start);
            }
            throw failed;
        }
    }

    private boolean hasSize(long size) throws IOException {
        try {
            return Files.size(path) == size;
        } catch (NoSuchFileException moved) {
            return false;
        }
    }

    /** The copy exists before the lease is checked, so that {@link #fence} can keep it from ever being renamed. */
    private void replaceWithCopy() throws IOException {
        Path copy = copyOf(worker);
        try (FileChannel to = FileChannel.open(copy, CREATE, WRITE, TRUNCATE_EXISTING);
                FileChannel from = FileChannel.open(path, READ)) {
            Mark mark = checkpoint.read();
            checkpoint.save(worker, mark);
            Files.setPosixFilePermissions(copy, Files.getPosixFilePermissions(path));
            long length = soundLength(from, mark);
            while (to.position() < length) {
                if (from.transferTo(to.position(), length - to.position(), to) == 0) {
                    throw new IOException("it was shortened while being copied");
                }
            }
            to.force(true);
            // A script that was moved away meanwhile must not come back.
            if (Files.exists(path)) {
                Files.move(copy, path, ATOMIC_MOVE);
                syncDirectoryOf(path);
            }
        } finally {
            Files.deleteIfExists(copy);
        }
    }

    void fence(long other) throws IOException {
        Files.deleteIfExists(copyOf(other));
    }

    private Path copyOf(long maker) {
        return Path.of(path + ".relay-" + maker);
    }

    static void requirePlain(Path path) {
        if (Files.exists(path, NOFOLLOW_LINKS) && !Files.isRegularFile(path, NOFOLLOW_LINKS)) {
            throw Failure.needsPerson(
                    path + " is a directory, a link or a device. Give the path of an ordinary file, or of none yet.");
        }
    }

    static void syncDirectoryOf(Path file) throws IOException {
        try (FileChannel directory = FileChannel.open(file.getParent(), READ)) {
            directory.force(true);
        }
    }
}
