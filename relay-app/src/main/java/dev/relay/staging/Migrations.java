package dev.relay.staging;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import java.util.List;
import java.util.Optional;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.function.Uncheck;

/**
 * Creates and upgrades Relay's own schema in staging. {@code relay.format} is the only record of its version, so a DBA
 * can run the same SQL by hand.
 */
public record Migrations(Database staging) {
    /** The files in migrations/, in order. Their number is the format version. */
    static final List<String> SCRIPTS = List.of("V1__staging.sql", "V2__supervision_and_repair.sql");

    private static final int VERSION = SCRIPTS.size();

    /** The format that staging is in, or 0 before the first setup. Refuses one that this release cannot work on. */
    public int version() {
        if (staging.holds("to_regclass('relay.format') is null")) {
            return 0;
        }
        if (isTooNew()) {
            throw Failure.needsPerson(tooNew());
        }
        return Integer.parseInt(staging.value("select version from relay.format"));
    }

    /** Why this release must not start. Empty if it may, or if staging cannot say. */
    public Optional<String> objection() {
        return BestEffort.get(this::isTooNew).filter(tooNew -> tooNew).map(unused -> tooNew());
    }

    private boolean isTooNew() {
        return staging.holds("readable_from > " + VERSION + " from relay.format");
    }

    private String tooNew() {
        return staging + " was upgraded by a newer Relay. Run that release.";
    }

    /** Refuses a database that cannot be staging. */
    public Server usableServer() {
        Server server = Server.usable(staging);
        if (!staging.value("show server_encoding").equals("UTF8")) {
            throw Failure.needsPerson(staging + " cannot hold all text. Use a database created with ENCODING 'UTF8'.");
        }
        return server;
    }

    public boolean isCurrent() {
        return version() >= VERSION;
    }

    public void requireCurrent() {
        int version = version();
        if (version == 0) {
            throw Failure.needsPerson(staging + " is not set up yet, so nothing is captured. Run relay setup.");
        }
        if (version < VERSION) {
            throw Failure.needsPerson(staging + " was set up by an earlier release. Run relay setup to upgrade it.");
        }
    }

    /** One transaction, under the {@link SetupLock}. It is repeated if it deadlocks with a process of the release before. */
    public void migrate() {
        if (!isCurrent()) {
            staging.retryOnContention(() -> {
                staging.execute(pendingSql());
                return true;
            });
        }
    }

    /** What {@link #migrate} would run, for psql. */
    public String script() {
        return isCurrent() ? "" : "begin;\n" + pendingSql() + "commit;\n";
    }

    private String pendingSql() {
        // Even with IF NOT EXISTS, the statement would need the right to create schemas.
        boolean hasSchema = staging.exists("select from pg_namespace where nspname = 'relay'");
        return SCRIPTS.stream()
                .skip(version())
                .map(Migrations::read)
                .collect(joining("\n", hasSchema ? "" : "create schema if not exists relay;\n\n", ""));
    }

    private static String read(String script) {
        return Uncheck.get(() -> IOUtils.resourceToString("/migrations/" + script, UTF_8));
    }
}
