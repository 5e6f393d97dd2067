package dev.relay.sink.file;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.SYNC;

import dev.relay.failure.Failure;
import dev.relay.staging.ScriptCheckpoint;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.UUID;

/**
 * A one-line file beside the script, whose token staging holds too. It tells a script that was moved away from one
 * that is on another machine's disk.
 *
 * @param owner the capture's name and the sink's
 */
record Marker(Path script, String owner, ScriptCheckpoint checkpoint) {
    private Path path() {
        return Path.of(script + ".relay");
    }

    /** Throws unless this process sees the place that was written to so far. Returns false if there is none yet. */
    boolean check() throws IOException {
        Optional<String> expected = checkpoint.token();
        Optional<String> found = token();
        if (expected.isPresent() && !expected.equals(found)) {
            throw Failure.needsPerson("this process does not see the file that was written so far: " + path()
                    + (found.isEmpty() ? " is missing" : " is another")
                    + ". Run it with the same volume and working directory. If that place is lost for good, write the line \""
                    + expected.get() + "\" to that file, and run: relay recover " + checkpoint.pipeline() + " --force");
        }
        if (found.isPresent() && !found.get().startsWith(owner + "/")) {
            throw Failure.needsPerson(script + " belongs to another sink or pipeline. Choose another path or, if that"
                    + " one has gone, move the script away and delete " + path() + ".");
        }
        return expected.isPresent();
    }

    /** Like {@link #check}, but the first writer makes its place the one. */
    void claim() throws IOException {
        if (check()) {
            return;
        }
        Files.createDirectories(script.getParent());
        if (token().isEmpty()) {
            Files.writeString(path(), owner + "/" + UUID.randomUUID() + "\n", CREATE, APPEND, SYNC);
        }
        ScriptFile.syncDirectoryOf(script);
        token().filter(token -> token.startsWith(owner + "/")).ifPresent(checkpoint::offerToken);
        check();
    }

    /** The first line, so that two who add one at once agree. */
    private Optional<String> token() throws IOException {
        try {
            return new String(Files.readAllBytes(path()), UTF_8)
                    .lines()
                    .map(String::strip)
                    .filter(line -> !line.isEmpty())
                    .findFirst();
        } catch (NoSuchFileException missing) {
            return Optional.empty();
        }
    }
}
