package dev.relay.sandbox;

import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPInputStream;

/**
 * A film rental shop, as in Devrim Gündüz's sample database pagila. If the variable {@code PAGILA_DIR} names a directory
 * with {@code pagila-schema.sql.gz} and {@code pagila-data.sql.gz}, it is the real one. Otherwise it is a small one with
 * the same tables and columns and generated rows, so a test must ask the database what to expect.
 */
public final class Pagila {
    private Pagila() {}

    /** Fills an empty database. */
    public static void load(Postgres server, String database) {
        String real = System.getenv().getOrDefault("PAGILA_DIR", "");
        try (Scratch scratch = Scratch.create("pagila")) {
            ProcessBuilder psql = new ProcessBuilder("psql", "-Xq", "-v", "ON_ERROR_STOP=1", server.url(database));
            for (String name : real.isEmpty()
                    ? new String[] {"rental-shop.sql"}
                    : new String[] {"pagila-schema.sql.gz", "pagila-data.sql.gz"}) {
                Path script = scratch.path().resolve(name);
                Unchecked.run(() -> {
                    try (InputStream text = real.isEmpty()
                            ? Pagila.class.getResourceAsStream(name)
                            : new GZIPInputStream(Files.newInputStream(Path.of(real, name)))) {
                        Files.copy(text, script);
                    }
                });
                psql.command().add(psql.command().size() - 1, "--file=" + script);
            }
            Shell.run(psql);
        }
    }
}
