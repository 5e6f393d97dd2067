package dev.relay.oplog;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import dev.relay.failure.FileFailures;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributeView;
import org.apache.commons.io.function.IORunnable;

/** A file that gets its name only once it is complete. Until then, whatever had the name is untouched. */
final class PendingFile implements AutoCloseable {
    private final Path name;
    private final Path target;
    private final Path draft;
    private final OutputStream out;

    PendingFile(Path name) {
        this.name = name;
        try {
            // A device or a named pipe must be written to, never replaced.
            boolean special = Files.exists(name) && !Files.isRegularFile(name);
            target = Files.isRegularFile(name) ? name.toRealPath() : name;
            draft = special
                    ? target
                    : target.resolveSibling(
                            target.getFileName() + "." + ProcessHandle.current().pid() + ".partial");
            out = Files.newOutputStream(draft);
            if (!special) {
                draft.toFile().deleteOnExit();
                keepPermissions();
            }
        } catch (IOException e) {
            throw FileFailures.of("cannot write " + name, e);
        }
    }

    OutputStream stream() {
        return out;
    }

    void write(byte[] content) {
        attempt(() -> out.write(content));
    }

    void complete() {
        attempt(() -> {
            out.close();
            if (!draft.equals(target)) {
                Files.move(draft, target, ATOMIC_MOVE);
            }
        });
    }

    @Override
    public void close() {
        attempt(() -> {
            out.close();
            if (!draft.equals(target)) {
                Files.deleteIfExists(draft);
            }
        });
    }

    private void keepPermissions() throws IOException {
        if (Files.exists(target) && Files.getFileAttributeView(target, PosixFileAttributeView.class) != null) {
            Files.setPosixFilePermissions(draft, Files.getPosixFilePermissions(target));
        }
    }

    private void attempt(IORunnable step) {
        FileFailures.run("cannot write " + name, step);
    }
}
