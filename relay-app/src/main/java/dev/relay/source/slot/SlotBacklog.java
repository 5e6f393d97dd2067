package dev.relay.source.slot;

import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Registration;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Finds how long a slot's oldest change has waited. The slot's lag cannot say, since it counts other tables' WAL too.
 * A slot that passes a WAL position holds nothing from before that position was current, which is cheap to see. Only
 * if it does not is its first transaction decoded, for the commit time.
 */
final class SlotBacklog {
    /** A reader that keeps up confirms the present position within this time. */
    private static final Duration CONFIRMATION = Duration.ofSeconds(1);

    /** The pause after decoding is this many times as long as the decoding, which bounds what a repeated status costs the primary. */
    private static final int REST = 50;

    private static final Duration LONGEST_REST = Duration.ofMinutes(2);

    /** Reading the slot itself would keep it from its reader, and would wait for synchronized_standby_slots. A copy does neither. */
    private static final String COPY = """
            select slot_name, set_config('statement_timeout', '8s', true)
            from pg_copy_logical_replication_slot(%s, 'peek_relay_' || pg_backend_pid(), true)
            """;

    /** With SQL_ASCII the server converts nothing, so no row can fail that. The server drops the copy after an error. */
    private static final String FIRST_MESSAGE = """
            set local client_encoding = 'SQL_ASCII';
            select data, (1000 * extract(epoch from clock_timestamp()))::int8
            from pg_logical_slot_peek_binary_changes(%1$s, null, 1, 'proto_version', '1', 'publication_names', %2$s) limit 1;
            set local client_encoding = 'UTF8';
            select pg_drop_replication_slot(%1$s)
            """;

    /** A WAL position, and a time by which the primary had reached it. */
    private record Mark(long lsn, Instant at) {}

    private final Pipeline pipeline;
    private final Database primary;
    private final Database staging;

    /** No change that was committed before this still waits. */
    private Instant clear = Instant.EPOCH;

    /** The oldest remembered position that the slot has not passed. */
    private Mark pending = new Mark(0, Instant.EPOCH);

    /** The commit time of the first change, and where the slot stood when that was decoded. */
    private @Nullable Mark first;

    private @Nullable Failure undecodable;
    private Instant restsUntil = Instant.EPOCH;

    SlotBacklog(Pipeline pipeline, Database primary, Database staging) {
        this.pipeline = pipeline;
        this.primary = primary;
        this.staging = staging;
    }

    synchronized Optional<Duration> ageOver(Duration limit, Registration registration) {
        Instant now = Instant.now();
        String name = registration.capture();
        Slot slot = Slot.find(primary, name).orElse(null);
        // Either is a problem already, and there may be no end to the WAL to decode.
        if (slot == null || slot.lost() || slot.walHeld() > pipeline.maxWalHeld()) {
            return Optional.empty();
        }
        Mark present = new Mark(slot.confirmedLsn() + slot.lag(), now);
        // A mirror may have staged more than its slot remembers, as after a restart of the primary.
        long passed = Math.max(slot.confirmedLsn(), staged());
        if (passed >= pending.lsn()) {
            clearUpTo(pending.at());
            pending = present;
        }
        boolean known = first != null && first.lsn() == passed;
        if (!known && over(limit, clear).isPresent()) {
            if (passed >= present.lsn() || (slot.active() && soonPasses(name, present))) {
                clearUpTo(now);
                pending = present;
            } else if (now.isAfter(restsUntil)) {
                decode(name, passed, passed > slot.confirmedLsn());
            }
        }
        if (first == null && undecodable != null && over(limit, clear).isPresent()) {
            if (!slot.active()
                    || over(limit, pending.at()).isPresent()
                    || obstacle(registration, false).isPresent()) {
                throw undecodable.about("capture stands still, and Relay cannot see whether changes wait in the slot");
            }
        }
        return Optional.ofNullable(first).flatMap(change -> over(limit, change.at()));
    }

    private static Optional<Duration> over(Duration limit, Instant since) {
        return Optional.of(Duration.between(since, Instant.now())).filter(age -> age.compareTo(limit) > 0);
    }

    private void clearUpTo(Instant moment) {
        if (moment.isAfter(clear)) {
            clear = moment;
            first = null;
            undecodable = null;
        }
    }

    private long staged() {
        return CaptureWriter.position(staging, pipeline.name()).map(Lsn::parse).orElse(0L);
    }

    private boolean soonPasses(String name, Mark mark) {
        return Waits.until(
                CONFIRMATION,
                () -> Slot.find(primary, name)
                        .filter(slot -> slot.confirmedLsn() >= mark.lsn())
                        .isPresent());
    }

    private void decode(String name, long from, boolean advances) {
        Instant start = Instant.now();
        try {
            Optional<Instant> commit = primary.read(connection -> firstCommit(connection, name, advances ? from : 0));
            clearUpTo(commit.orElse(start));
            first = commit.map(at -> new Mark(from, at)).orElse(null);
            undecodable = null;
        } catch (Failure failure) {
            first = null;
            undecodable = failure;
        }
        Duration rest = Duration.between(start, Instant.now()).multipliedBy(REST);
        restsUntil = Instant.now().plus(rest.compareTo(LONGEST_REST) < 0 ? rest : LONGEST_REST);
    }

    /** The time is by this machine's clock. */
    private static Optional<Instant> firstCommit(Connection connection, String name, long from) throws SQLException {
        String copy = Sql.literal(Sql.value(connection, COPY.formatted(Sql.literal(name))));
        Sql.execute(connection, """
                select pg_replication_slot_advance(slot_name, '0/0'::pg_lsn + %1$d) from pg_replication_slots
                where slot_name = %2$s and confirmed_flush_lsn - '0/0' < %1$d
                """.formatted(from, copy));
        try (Statement statement = connection.createStatement()) {
            statement.execute(FIRST_MESSAGE.formatted(copy, Sql.literal(name)));
            statement.getMoreResults();
            ResultSet row = statement.getResultSet();
            return row.next() && PgOutput.decode(ByteBuffer.wrap(row.getBytes(1))) instanceof Message.Begin begin
                    ? Optional.of(Instant.now()
                            .minusMillis(row.getLong(2) - begin.commit().millis()))
                    : Optional.empty();
        }
    }

    synchronized Optional<String> obstacle(Registration registration, boolean overdue) {
        return AwaitedStandbys.obstacle(primary, registration.capture(), overdue ? pending.lsn() : 0);
    }
}
