package dev.relay.sandbox;

import static java.util.stream.Collectors.joining;

import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/** PostgreSQL driven by initdb and pg_ctl, which works alike on this machine and in a container. */
final class PgCtlPostgres implements Postgres {
    private static final String DEFAULTS = """
            listen_addresses = '127.0.0.1'
            unix_socket_directories = ''
            wal_level = logical
            max_connections = 300
            max_replication_slots = 100
            max_wal_senders = 100
            max_logical_replication_workers = 100
            max_worker_processes = 120
            wal_retrieve_retry_interval = 200ms
            timezone = 'UTC'
            # A crashed server loses nothing without fsync; only a crashed machine would.
            fsync = off
            """;

    private final PostgresHost host;
    private final int port = Ports.free();
    private final AtomicInteger databases;
    private boolean closed;

    private PgCtlPostgres(PostgresHost host, AtomicInteger databases) {
        this.host = host;
        this.databases = databases;
    }

    static PgCtlPostgres create(PostgresHost host, Map<String, String> settings) {
        PgCtlPostgres server = new PgCtlPostgres(host, new AtomicInteger());
        Cleanup.atExit(server);
        server.initialise(settings);
        server.start();
        return server;
    }

    private synchronized void initialise(Map<String, String> settings) {
        String overrides = settings.entrySet().stream()
                .map(setting -> setting.getKey() + " = '" + setting.getValue().replace("'", "''") + "'\n")
                .collect(joining());
        host.run("""
                printf %s "$2" > password
                initdb -D data -U "$1" --pwfile=password -A scram-sha-256 -E UTF8 --locale=C --no-sync
                printf %s "$3" >> data/postgresql.conf
                """, SUPERUSER, PASSWORD, DEFAULTS + "port = " + port + "\n" + overrides);
        if (Integer.parseInt(host.run("cat data/PG_VERSION").strip()) >= 18) {
            // From 18 on, this and no longer max_replication_slots limits the number of subscriptions.
            host.run("echo 'max_active_replication_origins = 100' >> data/postgresql.conf");
        }
    }

    /** A server without data yet, which is to become a standby of this one. */
    PgCtlPostgres sibling(PostgresHost otherHost) {
        PgCtlPostgres server = new PgCtlPostgres(otherHost, databases);
        Cleanup.atExit(server);
        return server;
    }

    /** Both servers must be on this machine. Files change during the copy; replay mends that, so tar may complain. */
    synchronized void copyDataOf(PgCtlPostgres source) {
        host.run("""
                mkdir -p -m 700 data
                find data -mindepth 1 -delete
                tar -C "$1/data" -cf - --exclude='postmaster.*' --exclude='pg_replslot/*' --exclude=pg_internal.init \\
                    --exclude='pg_wal/????????????????????????' --exclude='pg_wal/*.partial' . | tar -C data -xf -
                echo "port = $2" >> data/postgresql.conf
                """, source.host.run("pwd").strip(), Integer.toString(port));
    }

    synchronized void makeStandby(String backupLabel, String settings) {
        host.run("""
                printf %s "$1" > data/backup_label
                printf %s "$2" >> data/postgresql.auto.conf
                touch data/standby.signal
                """, backupLabel, settings);
    }

    synchronized void promote() {
        host.run("pg_ctl -D data promote");
    }

    @Override
    public int port() {
        return port;
    }

    @Override
    public synchronized void start() {
        host.run("pg_ctl -D data status || pg_ctl -D data -l log -t 120 start || { tail -n 20 log; exit 1; }");
    }

    @Override
    public void stop() {
        shutDown("fast");
    }

    @Override
    public void crash() {
        shutDown("immediate");
    }

    private synchronized void shutDown(String mode) {
        host.run("if pg_ctl -D data status; then pg_ctl -D data -m \"$1\" stop; fi", mode);
    }

    @Override
    public synchronized void backUp() {
        stop();
        host.run("rm -rf backup; cp -Rp data backup");
        start();
    }

    @Override
    public synchronized void restore() {
        host.run("test -d backup || { echo 'Call backUp() before restore().'; exit 1; }");
        crash();
        host.run("rm -rf data; cp -Rp backup data");
        start();
    }

    @Override
    public synchronized void requireTls(Certificate certificate) {
        stop();
        host.run("""
                cd data
                umask 077
                printf %s "$1" > server.crt
                printf %s "$2" > server.key
                printf '%s\\n' 'ssl = on' "ssl_ca_file = 'server.crt'" >> postgresql.conf
                printf 'hostssl all %s\\n' 'certified all trust clientcert=verify-ca' 'all all scram-sha-256' > pg_hba.conf
                """, certificate.pem(), certificate.keyPem());
        start();
    }

    @Override
    public String createDatabase() {
        String name = "db" + databases.incrementAndGet();
        execute("postgres", "create database " + name);
        return name;
    }

    @Override
    public String log() {
        return host.run("cat log");
    }

    @Override
    public long pid() {
        return Long.parseLong(host.run("head -n 1 data/postmaster.pid").strip());
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            try (host) {
                crash();
            }
        }
    }
}
