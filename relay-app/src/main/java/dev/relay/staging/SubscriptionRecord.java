package dev.relay.staging;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.util.List;
import java.util.Optional;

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

    /** Staging has no such table until setup has upgraded it, and status must work before that. */
    public boolean isAvailable() {
        return staging.jdbc(
                        connection -> Sql.value(connection, "select to_regclass('relay.subscriptions') is not null"))
                .equals("t");
    }

    public State state() {
        return staging.query(handle -> handle.select(
                        "select supervisors <> '{}', fast, stops_on_error, failed, disabled_by_hand from relay.subscription_state(?)",
                        pipeline)
                .map((row, context) -> new State(
                        row.getBoolean(1), row.getBoolean(2), row.getBoolean(3), row.getBoolean(4), row.getBoolean(5)))
                .one());
    }

    /** A lease for {@link #supervise}. */
    public long join(Presence presence) {
        return presence.hold();
    }

    /** Keeps the subscription fast and running. Returns false once the lease has expired. */
    public boolean supervise(long lease) {
        return staging.query(handle -> handle.select(
                        "select relay.is_alive(?), relay.supervise_subscription(?, ?)", lease, pipeline, lease)
                .mapTo(boolean.class)
                .one());
    }

    public void leave(Presence presence, long lease) {
        presence.release(lease);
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
        staging.query(handle -> handle.execute("""
                insert into relay.subscriptions as s (pipeline, checked_seq) values (?, ?)
                on conflict (pipeline) do update set checked_seq = greatest(s.checked_seq, excluded.checked_seq)
                """, pipeline, seq));
    }

    /** Empty until one has been recorded. */
    public Optional<String> publicationVersion() {
        return staging.query(
                handle -> handle.select("select publication from relay.subscriptions where pipeline = ?", pipeline)
                        .mapTo(String.class)
                        .findOne());
    }

    public void recordPublicationVersion(String version) {
        staging.query(handle -> handle.execute("""
                insert into relay.subscriptions (pipeline, publication) values (?, ?)
                on conflict (pipeline) do update set publication = excluded.publication
                """, pipeline, version));
    }

    /** Empty until they have been recorded. */
    public Optional<List<Long>> partitions() {
        return staging.query(handle -> handle.select(
                        "select partitions from relay.subscriptions where pipeline = ? and partitions is not null",
                        pipeline)
                .map((row, context) -> List.of((Long[]) row.getArray(1).getArray()))
                .findOne());
    }

    public void recordPartitions(List<Long> oids) {
        staging.query(handle -> handle.execute(
                """
                insert into relay.subscriptions (pipeline, partitions) values (?, ?)
                on conflict (pipeline) do update set partitions = excluded.partitions
                """, pipeline, oids.stream().mapToLong(oid -> oid).toArray()));
    }
}
