package dev.relay.faults.schemas;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.faults.schemas.Setting.Role;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.Unchecked;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.awaitility.Awaitility;

/** One round's databases and roles: the primary, its twin that has no Relay, and staging. */
final class Site implements AutoCloseable {
    private static final String UNUSUAL_SETTINGS = """
            alter database %1$s set timezone = 'Asia/Kathmandu';
            alter database %1$s set intervalstyle = sql_standard;
            alter database %1$s set datestyle = 'SQL, DMY';
            alter database %1$s set bytea_output = escape;
            alter database %1$s set extra_float_digits = -2
            """;

    final String name;
    final Setting setting;

    /** Superusers' sessions. */
    final Sql primary;

    final Sql staging;

    private final Servers.Pair servers;
    private final String owner;
    private final String worker;

    Site(String name, Setting setting, Servers.Pair servers) {
        this.name = name;
        this.setting = setting;
        this.servers = servers;
        this.owner = "relay_setup_" + name;
        this.worker = setting.role() == Role.LESSER ? "relay_run_" + name : owner;
        String login = " login password '" + Postgres.PASSWORD + "' ";
        administer("create role " + owner + login
                + (setting.role() == Role.SUPERUSER ? "superuser" : "replication in role app, pg_read_all_stats"));
        servers.staging().execute("postgres", "create role " + owner + login + "superuser");
        servers.staging().execute("postgres", "create database " + name);
        createSource(name);
        createSource(twin());
        primary = connect(servers.primary(), name, "set search_path = public, ext");
        staging = connect(servers.staging(), name, "");
        if (setting.role() == Role.LESSER) {
            staging.rows("create role " + worker + login);
            primary.rows("""
                    create role %1$s %2$s replication in role pg_read_all_stats;
                    alter default privileges for role app grant usage on schemas to %1$s;
                    alter default privileges for role app grant select on tables to %1$s
                    """.formatted(worker, login));
        }
    }

    private void createSource(String database) {
        administer("create database " + database + " owner app template template0"
                + (setting.icu() ? " locale_provider icu icu_locale 'en-US'" : ""));
        StringBuilder sql = new StringBuilder("create schema ext; grant usage on schema ext to public;");
        Setting.EXTENSIONS.forEach(extension -> sql.append(
                "create extension %s schema %s;".formatted(extension, setting.isOnPath(extension) ? "public" : "ext")));
        sql.append(Unchecked.get(() -> {
            try (InputStream functions = requireNonNull(Site.class.getResourceAsStream("repack.sql"))) {
                return new String(functions.readAllBytes(), UTF_8);
            }
        }));
        servers.primary()
                .execute(database, sql + (setting.unusualSettings() ? UNUSUAL_SETTINGS.formatted(database) : ""));
    }

    private void administer(String sql) {
        servers.primary().execute("postgres", sql);
    }

    private static Sql connect(Postgres server, String database, String settings) {
        return new Sql(Unchecked.get(() -> server.connect(database)), settings);
    }

    String twin() {
        return name + "_twin";
    }

    /** A superuser's new session on the primary's server. */
    Sql connect(String database, String settings) {
        return connect(servers.primary(), database, settings);
    }

    Map<String, String> environment(boolean forSetup) {
        String role = forSetup ? owner : worker;
        return Map.of(
                "PRIMARY_URL", servers.primary().url(name, role, Postgres.PASSWORD),
                "STAGING_URL", servers.staging().url(name, role, Postgres.PASSWORD));
    }

    String subscriptionUrl() {
        return servers.primary().url(name, worker, Postgres.PASSWORD);
    }

    /** The manual has these repeated whenever setup or recover makes a queue. */
    void grantOnStaging() {
        if (setting.role() == Role.LESSER) {
            for (String schema : staging.column(
                    "select quote_ident(nspname) from pg_namespace where nspname !~ '^(pg_|information_schema)'")) {
                staging.rows("""
                        grant usage on schema %1$s to %2$s;
                        grant select, insert, update, delete on all tables in schema %1$s to %2$s
                        """.formatted(schema, worker));
            }
        }
    }

    /** PostgreSQL sends no virtual column, and before version 18 no generated column at all. */
    boolean replicates(SourceTable.Attribute column) {
        return column.generated().isEmpty() || (column.generated().equals("s") && setting.postgres() >= 18);
    }

    @Override
    public void close() {
        for (String subscription : staging.column("""
                select quote_ident(subname) from pg_subscription s join pg_database d on d.oid = subdbid
                where datname = current_database()
                """)) {
            List.of(
                            "alter subscription %s disable",
                            "alter subscription %s set (slot_name = none)", "drop subscription %s")
                    .forEach(sql -> staging.rows(sql.formatted(subscription)));
        }
        Awaitility.await("the slots are free")
                .atMost(Duration.ofMinutes(1))
                .until(() -> primary.rows("""
                        select pg_terminate_backend(active_pid) from pg_replication_slots
                        where database = current_database() and active
                        """).isEmpty());
        staging.close();
        primary.close();
        servers.staging().execute("postgres", "drop database " + name + " with (force)");
        List.of(name, twin()).forEach(database -> administer("drop database " + database + " with (force)"));
    }
}
