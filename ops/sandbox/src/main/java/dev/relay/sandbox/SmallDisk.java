package dev.relay.sandbox;

import java.util.Optional;

/**
 * A tmpfs under the tables of a local PostgreSQL, which can be filled. The WAL stays where it was, as it does on a
 * server with a disk for each. Moving the tables there, and back on closing, restarts the server.
 */
public final class SmallDisk implements AutoCloseable {
    private final Postgres server;
    private final String data;

    public SmallDisk(Postgres server) {
        this.server = server;
        data = Rows.value(server, "show data_directory");
        server.stop();
        Cleanup.atExit(() -> run("! mountpoint -q \"$1/base\" || umount -l \"$1/base\"", data));
        run("""
                cd "$1"
                mv base base.moved
                mkdir base
                mount -t tmpfs -o size=4g tmpfs base
                cp -a base.moved/. base
                rm -r base.moved
                """, data);
        server.start();
    }

    /** Why this user cannot have one on this machine, if that is so. */
    public static Optional<String> obstacle() {
        try (Scratch directory = Scratch.create("mount")) {
            run(
                    "mount -t tmpfs -o size=1m tmpfs \"$1\"; umount \"$1\"",
                    directory.path().toString());
            return Optional.empty();
        } catch (IllegalStateException refused) {
            return Optional.of("this user cannot mount a tmpfs: "
                    + String.valueOf(refused.getMessage()).lines().findFirst().orElse(""));
        }
    }

    /** Shrinks the disk to what it holds. The kernel refuses if a file has grown meanwhile, so this tries again. */
    public void fill() {
        run("""
                for try in $(seq 100); do
                    mount -o remount,size=$(df -k --output=used "$1/base" | tail -n 1 | tr -d ' ')k "$1/base" && exit
                done
                exit 1
                """, data);
    }

    public void enlarge() {
        run("mount -o remount,size=4g \"$1/base\"", data);
    }

    @Override
    public void close() {
        server.stop();
        run("""
                cd "$1"
                cp -a base base.moved
                umount base
                rmdir base
                mv base.moved base
                """, data);
        server.start();
    }

    private static void run(String script, String directory) {
        Shell.run(new ProcessBuilder(Shell.command(script, directory)));
    }
}
