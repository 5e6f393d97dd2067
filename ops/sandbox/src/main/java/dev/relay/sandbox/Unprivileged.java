package dev.relay.sandbox;

import java.nio.file.Path;
import java.util.List;

/** Runs the servers that refuse to run as root: as the user nobody if this is root, and otherwise as this user. */
final class Unprivileged {
    private static final boolean ROOT =
            Shell.run(new ProcessBuilder("id", "-u")).strip().equals("0");
    private static final String NOBODY = "65534";

    private Unprivileged() {}

    /** Makes that user the owner of a directory and of all in it. */
    static void give(Path directory) {
        if (ROOT) {
            Shell.run(new ProcessBuilder("chown", "-R", NOBODY, directory.toString()));
        }
    }

    static ProcessBuilder program(List<String> command, Path directory) {
        ProcessBuilder program = new ProcessBuilder().directory(directory.toFile());
        if (ROOT) {
            program.command().addAll(List.of("setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"));
        }
        program.command().addAll(command);
        return program;
    }
}
