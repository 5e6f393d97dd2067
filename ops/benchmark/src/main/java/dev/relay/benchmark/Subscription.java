package dev.relay.benchmark;

import java.time.Duration;
import java.time.Instant;

/** The one subscription of a staging database, which copies the outbox. Closing drops both. */
final class Subscription implements AutoCloseable {
    private static final Duration OFTEN = Duration.ofMillis(5);

    final Database staging;
    private final String oid;
    private final String name;

    Subscription(Database staging) {
        this.staging = staging;
        this.oid = staging.value("""
                select s.oid from pg_subscription s join pg_database d on d.oid = subdbid
                where datname = current_database()""");
        this.name = staging.value("select quote_ident(subname) from pg_subscription where oid = " + oid);
    }

    /** As fast as a subscription gets: no index, no constraint, no parsing of JSON. */
    static Subscription bare(Servers servers, Outbox outbox, String publication) {
        Database staging = new Database(servers.staging());
        staging.execute("create table outbox (id uuid, aggregatetype text, aggregateid text, type text, payload text)");
        // For a publication that marks the end of its rows.
        staging.execute("create table finish ()");
        staging.execute("""
                create subscription bare_%s connection '%s' publication %s
                with (copy_data = false, streaming = off, enabled = false)
                """.formatted(staging.name(), outbox.database.url(), publication));
        return new Subscription(staging);
    }

    void disable() {
        staging.execute("alter subscription " + name + " disable");
        staging.await("not exists (select from pg_stat_subscription where pid > 0 and subid = " + oid + ")", OFTEN);
    }

    /** For staging a backlog before the clock starts. With no worker running, each transaction would wait for the disk. */
    void skipTheDisk() {
        staging.execute("alter subscription " + name + " set (synchronous_commit = off)");
    }

    /** Stages the rows up to an LSN, while no worker runs. */
    void stage(String lsn) {
        skipTheDisk();
        enable();
        awaitApplied(lsn);
    }

    /** Enables the subscription and returns when it applied its first rows. */
    Instant enable() {
        String before = staging.value("select " + applied());
        staging.execute("alter subscription " + name + " enable");
        staging.await(applied() + " > '" + before + "'", OFTEN);
        return Instant.now();
    }

    void awaitApplied(String lsn) {
        staging.await(applied() + " > '" + lsn + "'", Duration.ofMillis(25));
    }

    /** The CPU time so far of its apply worker. */
    Duration applyCpu() {
        return Usage.cpu(Long.parseLong(staging.value("select pid from pg_stat_subscription where subid = " + oid)));
    }

    /** The same of its WAL sender. */
    Duration senderCpu(Database primary) {
        return Usage.cpu(Long.parseLong(
                primary.value("select active_pid from pg_replication_slots where slot_name = '" + name + "'")));
    }

    private String applied() {
        return "coalesce(pg_replication_origin_progress('pg_" + oid + "', false), '0/0')";
    }

    @Override
    public void close() {
        staging.execute("drop subscription " + name);
        staging.close();
    }
}
