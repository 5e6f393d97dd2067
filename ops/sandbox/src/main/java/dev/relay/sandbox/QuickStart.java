package dev.relay.sandbox;

import java.nio.file.Path;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Starting JVMs is most of what a test of the packaged Relay costs. None lives long enough for the optimising compiler
 * to pay for itself, and one saves its loaded classes for the later ones. It serves one installation.
 */
public final class QuickStart {
    private final Path classes = Scratch.create("classes").path().resolve("classes.jsa");
    private @Nullable ChildProcess saver;

    /**
     * Starts a process with the options that suit its turn.
     *
     * @param maySave the process is a typical one, and will exit by itself
     * @param start starts it with these {@code JAVA_OPTS}
     */
    public synchronized <P extends ChildProcess> P start(boolean maySave, Function<String, P> start) {
        boolean saves = saver == null && maySave;
        String sharing = saves
                ? " -Xlog:disable -XX:ArchiveClassesAtExit=" + classes
                : saver == null || saver.isAlive() ? "" : " -XX:SharedArchiveFile=" + classes;
        P process = start.apply("-XX:TieredStopAtLevel=1" + sharing);
        saver = saves ? process : saver;
        return process;
    }
}
