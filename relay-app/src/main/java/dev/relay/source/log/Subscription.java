package dev.relay.source.log;

import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.Sql;
import dev.relay.staging.SubscriptionRecord;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A log's subscription, and the SQL that makes and removes it. Its publication and its slot have the same name. */
record Subscription(String name) {
    /** The text form of values, for releases that let a subscription choose it. PgText covers the others. */
    private static final String OPTIONS =
            "-c timezone=UTC -c datestyle=ISO -c intervalstyle=postgres -c bytea_output=hex -c extra_float_digits=3";

    /** A failed statement is logged whole, password and all. This prevents that, for a role that may. */
    private static final String KEEP_OUT_OF_LOG = """
            select set_config(name, value, true)
            from (values ('log_statement', 'none'), ('log_min_error_statement', 'panic'), ('log_min_duration_statement', '-1')) quiet (name, value)
            where has_parameter_privilege(name, 'set');
            """;

    /** With a variable, the statement is for psql, and takes the password from there. */
    String subscribeSql(
            PostgresUrl primary, boolean failover, Durability durability, @Nullable String passwordVariable) {
        // Streaming would stage a large transaction beside others, out of commit order.
        String options =
                " publication %s\n    with (create_slot = false, copy_data = false, streaming = off, synchronous_commit = local%s)"
                        .formatted(name, failover ? ", failover = true" : "");
        // CREATE logs in itself, and need not be delayed. No apply worker starts before the commit.
        return withConnection("create subscription " + name, primary, OPTIONS, options, passwordVariable)
                + connectSql(primary, durability, passwordVariable)
                + """
                do $$ begin
                    if not exists (select from pg_subscription_rel r join pg_subscription s on s.oid = r.srsubid where s.subname = '%s') then
                        raise undefined_object using message = 'the subscription finds no publication: make it on the primary first, and check subscription_url';
                    end if;
                end $$;
                """.formatted(name);
    }

    /** A process that supervises the subscription puts it back in the fast mode. */
    String reconnectSql(PostgresUrl primary, Durability durability, @Nullable String passwordVariable) {
        return SubscriptionRecord.lockSql(name)
                + connectSql(primary, durability, passwordVariable)
                + "alter subscription %1$s set (synchronous_commit = local);\nalter subscription %1$s enable;\n"
                        .formatted(name);
    }

    private String connectSql(PostgresUrl primary, Durability durability, @Nullable String passwordVariable) {
        return withConnection(
                        "alter subscription " + name,
                        primary,
                        OPTIONS + " " + durability.option(),
                        "",
                        passwordVariable)
                + StoredLogin.recordSql(name, primary, passwordVariable);
    }

    private static String withConnection(
            String before,
            PostgresUrl primary,
            String sessionOptions,
            String after,
            @Nullable String passwordVariable) {
        // The subscription's own name is what pg_stat_replication should show.
        PostgresUrl url = primary.with("options", sessionOptions).with("application_name", null);
        if (passwordVariable == null || !url.parameters().containsKey("password")) {
            return KEEP_OUT_OF_LOG
                    + "%s connection %s%s;\n"
                            .formatted(
                                    before,
                                    Sql.literal((passwordVariable == null ? url : url.with("sslpassword", null))
                                            .conninfo()),
                                    after);
        }
        return KEEP_OUT_OF_LOG
                + """
                select %s || quote_literal(%s
                    || regexp_replace(encode(convert_to(:'%s', 'UTF8'), 'hex'), '..', E'%%\\\\&', 'g'))
                    || %s \\gexec
                """.formatted(
                                Sql.literal(before + " connection "),
                                Sql.literal(url.with("password", null)
                                                .with("sslpassword", null)
                                                .conninfo() + "&password="),
                                passwordVariable,
                                Sql.literal(after));
    }

    /** The address that the subscription has stored. Empty unless this role may read it, which by default takes a superuser. */
    Optional<PostgresUrl> storedUrl(Database staging) {
        if (!staging.one("select has_column_privilege('pg_subscription', 'subconninfo', 'select')", boolean.class)) {
            return Optional.empty();
        }
        try {
            return staging.find("select subconninfo from pg_subscription where subname = ?", String.class, name)
                    .map(PostgresUrl::parse);
        } catch (IllegalArgumentException writtenByHand) {
            return Optional.empty();
        }
    }

    /** Leaves the slot, so that it works while the primary is away. */
    void drop(Database staging) {
        boolean exists = staging.exists("""
                select from pg_subscription
                where subname = ? and subdbid = (select oid from pg_database where datname = current_database())
                """, name);
        if (exists) {
            staging.transaction(handle -> Sql.execute(
                    handle.getConnection(),
                    SubscriptionRecord.lockSql(name)
                            + "alter subscription %1$s disable; alter subscription %1$s set (slot_name = none)"
                                    .formatted(name)));
            staging.execute("drop subscription " + name);
        }
    }
}
