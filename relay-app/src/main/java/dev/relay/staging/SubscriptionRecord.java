package dev.relay.staging;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A log pipeline's row in {@code relay.subscriptions}, and the functions that keep it. The migration explains them. */
public record SubscriptionRecord(Database staging, String pipeline) {
    /**
     * How the subscription restarts.
     *
     * @param supervised a live process enables it again after an error
     * @param fast it does not wait for the disk
     * @param failed it has disabled itself after an error
     */
    public record State(
            boolean supervised, boolean fast, boolean stopsOnError, boolean failed, boolean disabledByHand) {
        public static final State UNKNOWN = new State(false, false, false, false, false);
    }

    /**
     * How far the subscription has got.
     *
     * @param applied where its last transaction ends; null if setup's role may not read that
     * @param running it has an apply worker
     * @param receiving that is connected to some primary
     */
    public record Position(@Nullable Long applied, boolean enabled, boolean running, boolean receiving) {}

    /** What a step of supervision found. */
    public enum Supervision {
        FINE,
        /** The subscription is disabled after an error, and waits for a step that may restart it. */
        FAILED,
        LEASE_LOST
    }

    /** Staging has no such table until setup has upgraded it, and status must work before that. */
    public boolean isAvailable() {
        return staging.holds("to_regclass('relay.subscriptions') is not null");
    }

    public State state() {
        return staging.one("""
                select supervisors <> '{}', fast, stops_on_error, failed, disabled_by_hand from relay.subscription_state(?)
                """, State.class, pipeline);
    }

    /** Keeps the subscription fast and running. */
    public Supervision supervise(long lease, boolean mayRestart) {
        return staging.rows(
                        """
                        select case when not relay.is_alive(?) then 'LEASE_LOST'
                                    when relay.supervise_subscription(?, ?, ?) then 'FINE'
                                    when (relay.subscription_state(?)).failed then 'FAILED' else 'FINE' end
                        """, row -> Supervision.valueOf(row.getString(1)), lease, pipeline, lease, mayRestart, pipeline)
                .get(0);
    }

    public Position position() {
        return staging.one("""
                        select relay.applied_lsn(p.name), state.enabled, state.apply_pid is not null,
                               exists (select from pg_stat_subscription where pid = state.apply_pid and received_lsn is not null)
                        from relay.pipelines p, relay.subscription_state(p.name) state where p.name = ?
                        """, Position.class, pipeline);
    }

    /** Returns false if it already was so, or if this role may not change it. */
    public boolean setEnabled(boolean enabled) {
        return staging.one("select relay.switch_subscription(?, ?)", boolean.class, pipeline, enabled);
    }

    /** Takes a subscription that is stopped, and past this LSN, back to it. */
    public void rewind(long lsn) {
        staging.update("select relay.rewind_subscription(?, ?)", pipeline, lsn);
    }

    public void leave(Heartbeat heartbeat, long lease) {
        heartbeat.release(lease);
        staging.execute(releaseSql(pipeline));
    }

    /** It commits as it goes, so it must run outside any transaction. */
    public static String releaseSql(String pipeline) {
        return "call relay.release_subscription(%s);\n".formatted(Sql.literal(pipeline));
    }

    /** Keeps supervisors away from the subscription until the transaction ends. */
    public static String lockSql(String capture) {
        return "select pg_advisory_xact_lock(hashtext('relay'), hashtext(%s));\n".formatted(Sql.literal(capture));
    }

    /** Notes that the rows up to this {@code relay_seq} were written under the recorded column types. */
    public void recordChecked(long seq) {
        staging.update("""
                insert into relay.subscriptions as s (pipeline, checked_seq) values (?, ?)
                on conflict (pipeline) do update set checked_seq = greatest(s.checked_seq, excluded.checked_seq)
                """, pipeline, seq);
    }

    /** Empty until one has been recorded. */
    public Optional<String> publicationVersion() {
        return staging.find("select publication from relay.subscriptions where pipeline = ?", String.class, pipeline);
    }

    public void recordPublicationVersion(String version) {
        staging.update("""
                insert into relay.subscriptions (pipeline, publication) values (?, ?)
                on conflict (pipeline) do update set publication = excluded.publication
                """, pipeline, version);
    }

    /** Empty until they have been recorded. */
    public Optional<List<Long>> partitions() {
        return staging.find(
                "select partitions from relay.subscriptions where pipeline = ? and partitions is not null",
                row -> Sql.longs(row.getArray(1)),
                pipeline);
    }

    public void recordPartitions(List<Long> oids) {
        staging.update("""
                insert into relay.subscriptions (pipeline, partitions) values (?, ?)
                on conflict (pipeline) do update set partitions = excluded.partitions
                """, pipeline, oids.stream().mapToLong(oid -> oid).toArray());
    }
}
