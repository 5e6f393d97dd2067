package dev.relay.faults;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/**
 * Sessions that write to the ledger at a steady rate. The accounts in use drift upwards, so that at every moment some
 * get their last event: a stale record that later events covered up would go unseen.
 */
final class Writers {
    private static final int SESSIONS = 4;
    private static final int ACCOUNTS_IN_USE = 500;
    private static final int EVENTS_PER_ACCOUNT = 20;

    /** An account's row stays locked until the commit, so its versions are in commit order. */
    private static final String WRITE = """
            with wanted as (select id, count(*) as events from unnest(?) id group by id),
            bumped as (insert into accounts select id, events from wanted order by id
                       on conflict (id) do update set version = accounts.version + excluded.version
                       returning id, version)
            insert into ledger (account, version, amount, note)
            select id, step, round((random() * 1000)::numeric, 4), left(md5(random()::text), 12) || ' "é\\'
            from bumped join wanted using (id), generate_series(version - events + 1, version) step
            order by step
            """;

    private final PostgresService primary;
    private final AtomicLong committed = new AtomicLong();
    private final AtomicLong rolledBack = new AtomicLong();
    private final List<CompletableFuture<Void>> sessions = new ArrayList<>();
    private double eventsPerSecond;
    private long start;
    private volatile long stopAt = Long.MAX_VALUE;

    Writers(PostgresService primary) {
        this.primary = primary;
    }

    void start(long seed, double rate) {
        eventsPerSecond = rate;
        start = System.nanoTime();
        new Random(seed)
                .longs(SESSIONS)
                .forEach(own -> sessions.add(Waiting.inBackground(() -> write(new Random(own)))));
    }

    long committed() {
        return committed.get();
    }

    long rolledBack() {
        return rolledBack.get();
    }

    /** Throws what ended a session, if one has ended. */
    void requireWriting() {
        sessions.forEach(session -> session.getNow(null));
    }

    /** Writes at full speed until at least so many events are committed, then stops. */
    void finish(long events) {
        stopAt = events;
        sessions.forEach(CompletableFuture::join);
    }

    private void write(Random random) {
        while (committed.get() < stopAt) {
            try (Connection connection = primary.connect();
                    PreparedStatement insert = connection.prepareStatement(WRITE)) {
                connection.setAutoCommit(false);
                while (committed.get() < stopAt) {
                    if (isAhead()) {
                        Waiting.pause(Duration.ofMillis(5));
                    } else {
                        transact(connection, insert, random);
                    }
                }
            } catch (SQLException error) {
                requireOutage(error);
                Waiting.pause(Duration.ofMillis(100));
            }
        }
    }

    /** These two classes of state mean a lost connection and a server that is stopping or starting. */
    static void requireOutage(SQLException error) {
        if (Stream.of("08", "57P").noneMatch(String.valueOf(error.getSQLState())::startsWith)) {
            throw new IllegalStateException("A writer failed: " + error.getMessage(), error);
        }
    }

    private boolean isAhead() {
        return stopAt == Long.MAX_VALUE && committed.get() > eventsPerSecond * (System.nanoTime() - start) / 1e9;
    }

    private void transact(Connection connection, PreparedStatement insert, Random random) throws SQLException {
        int events = random.nextInt(300) == 0 ? 2_000 : random.nextInt(3) == 0 ? 1 : 2 + random.nextInt(40);
        long lowest = committed.get() / EVENTS_PER_ACCOUNT;
        insert.setObject(
                1, random.longs(events, lowest, lowest + ACCOUNTS_IN_USE).toArray());
        insert.executeUpdate();
        // Others overtake a transaction that lingers.
        if (random.nextInt(10) == 0) {
            Waiting.pause(Duration.ofMillis(random.nextInt(30) == 0 ? 400 : 10));
        }
        if (random.nextInt(10) == 0) {
            connection.rollback();
            rolledBack.addAndGet(events);
        } else {
            connection.commit();
            committed.addAndGet(events);
        }
    }
}
