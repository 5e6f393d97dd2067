package dev.relay.sandbox;

import java.nio.file.Path;

/** This machine, with the PostgreSQL build that Maven fetched, or with another. */
final class LocalPostgresHost implements PostgresHost {
    private final Path programs;
    private final Scratch directory = Scratch.create("postgres");

    LocalPostgresHost(int majorVersion) {
        this(PostgresBinaries.install(majorVersion).resolve("bin"));
    }

    LocalPostgresHost(Path programs) {
        this.programs = programs;
        Unprivileged.give(directory.path());
    }

    @Override
    public String run(String script, String... arguments) {
        ProcessBuilder process = Unprivileged.program(Shell.command(script, arguments), directory.path());
        // The user's PGPORT, PGTZ and the like would override the configuration file.
        process.environment().keySet().removeIf(name -> name.startsWith("PG"));
        process.environment().put("PATH", programs + ":" + System.getenv("PATH"));
        process.environment().put("LC_ALL", "C");
        // A subscription looks there for a client certificate, and fails if it may not look.
        process.environment().put("HOME", directory.path().toString());
        return Shell.run(process);
    }

    @Override
    public void close() {
        directory.close();
    }
}
