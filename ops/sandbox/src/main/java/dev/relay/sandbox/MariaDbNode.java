package dev.relay.sandbox;

import java.nio.file.Path;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.images.builder.Transferable;

final class MariaDbNode implements MariaDb {
    private final int port = Ports.free();
    private final Daemon daemon;

    MariaDbNode(@Nullable Certificate certificate) {
        List<String> options = new ArrayList<>(List.of(
                "--port=" + port,
                "--bind-address=127.0.0.1",
                "--skip-name-resolve",
                // A crashed server loses nothing without these syncs; only a crashed machine would.
                "--debug-no-sync",
                "--innodb-flush-log-at-trx-commit=2"));
        Map<String, String> files = new HashMap<>();
        if (certificate != null) {
            options.addAll(List.of("--ssl-cert=" + certificate.file(), "--ssl-key=" + certificate.keyFile()));
            files.put(certificate.file().toString(), certificate.pem());
            files.put(certificate.keyFile().toString(), certificate.keyPem());
        }
        daemon = Docker.answers() ? startContainer(options, files) : startLocal(options);
        daemon.await("MariaDB", () -> {
            try (Connection connection = connect()) {
                return connection.isValid(0);
            }
        });
    }

    private static Daemon startContainer(List<String> options, Map<String, String> files) {
        GenericContainer<?> container = Docker.container("mariadb:10.11")
                .withEnv("MARIADB_ROOT_PASSWORD", PASSWORD)
                .withCommand(options.toArray(String[]::new));
        files.forEach((path, text) -> container.withCopyToContainer(Transferable.of(text), path));
        return Daemon.of(container);
    }

    private static Daemon startLocal(List<String> options) {
        Scratch directory = Scratch.create("mariadb");
        String data = "--datadir=" + directory.path().resolve("data");
        Shell.run(Daemon.program("mariadb-install-db", List.of(data, "--skip-test-db", "--skip-name-resolve")));
        Path setup = directory.write("setup.sql", """
                CREATE OR REPLACE USER %1$s@'127.0.0.1' IDENTIFIED BY '%2$s';
                GRANT ALL ON *.* TO %1$s@'127.0.0.1' WITH GRANT OPTION;
                """.formatted(SUPERUSER, PASSWORD));
        options.addAll(List.of(
                data,
                "--init-file=" + setup,
                "--socket=" + directory.path().resolve("socket"),
                "--user=" + System.getProperty("user.name")));
        return Daemon.of(Daemon.program("mariadbd", options), directory);
    }

    @Override
    public int port() {
        return port;
    }

    @Override
    public void close() {
        daemon.stop().run();
    }
}
