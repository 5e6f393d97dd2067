package dev.relay.faults;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.TopicReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * A table that is mirrored whole, and its writer. Rows are updated beside a large value, deleted, and given new keys.
 * A trigger notes each row's history, against which the topic is checked.
 */
final class Stock {
    static final String TOPIC = "stock";

    private static final int ROWS_IN_USE = 40;
    private static final long STEPS_PER_ROW = 100_000;
    private static final String DELETED = "deleted";

    private static final String TABLES = """
            create table stock (id bigint primary key, version bigint not null, tags int[], manual text);
            create table stock_history (id bigint, version bigint, content text);
            create function note_stock() returns trigger language plpgsql as $$
            begin
                if tg_op = 'DELETE' or new.id <> old.id then
                    insert into stock_history values (old.id, old.version + 1, 'deleted');
                end if;
                if tg_op <> 'DELETE' then
                    insert into stock_history values (new.id, new.version, array_to_json(new.tags));
                end if;
                return null;
            end $$;
            create trigger note after insert or update or delete on stock for each row execute function note_stock();
            alter table stock alter manual set storage external;
            insert into stock select id, 1, '{0}', repeat(md5(id::text), 100) from generate_series(1, %d) id
            """.formatted(ROWS_IN_USE);

    /** Some rows in use change. The oldest falls out of use: it is deleted, given a new key, or left. A new one takes its place. */
    private static final String WRITE = """
            update stock set version = version + 1, tags = array[version + 1, %2$d] where id > %1$d and id %% 8 = %2$d;
            delete from stock where id = %1$d and id %% 4 = 0;
            update stock set id = -id, version = 1 where id = %1$d and id %% 8 = 1;
            insert into stock values (%3$d, 1, '{0}', repeat(md5('%3$d'), 100)) on conflict do nothing
            """;

    private final PostgresService primary;
    private final AtomicLong committed = new AtomicLong();
    private volatile boolean stopping;

    Stock(PostgresService primary) {
        this.primary = primary;
        primary.execute(TABLES);
    }

    /** Each of these transactions inserts a row. */
    long committed() {
        return committed.get();
    }

    /** Returns what stops the writer. */
    Runnable write(long seed, Duration pause) {
        CompletableFuture<Void> writer = Waiting.inBackground(() -> {
            Random random = new Random(seed);
            for (long oldest = 1; !stopping; oldest++) {
                try (Connection connection = primary.connect();
                        Statement write = connection.createStatement()) {
                    write.execute(WRITE.formatted(oldest, random.nextInt(8), oldest + ROWS_IN_USE));
                    committed.incrementAndGet();
                } catch (SQLException error) {
                    Writers.requireOutage(error);
                }
                Waiting.pause(pause);
            }
        });
        return () -> {
            stopping = true;
            writer.join();
        };
    }

    /** After a gap, a repair skips the versions that were missed, so only each key's last record is checked. */
    Tally check(TopicReader topic, boolean afterGaps) {
        List<Change> changes;
        try (topic) {
            changes = topic.readToEnd().stream().map(Change::of).toList();
        }
        Tally tally = afterGaps ? checkLast(changes) : checkEach(changes);
        Set<Long> kept = steps("select id, version, content from stock_history").stream()
                .map(Row::account)
                .collect(toSet());
        for (Change change : changes) {
            // A probe that a failover has lost must be removed.
            boolean isProbe = change.id <= Probes.FIRST_KEY && (!afterGaps || kept.contains(change.id));
            if (change.op().equals("t") || (isProbe && change.isRemoval())) {
                tally.add(Finding.EMPTIED, change);
            } else if (isProbe && change.op().equals("r") && !afterGaps) {
                tally.add(Finding.COPIED_AGAIN, change);
            }
        }
        return tally;
    }

    /** A record on the topic. A tombstone's envelope is missing. */
    private record Change(int partition, long id, JsonNode envelope) {
        static Change of(ConsumerRecord<byte[], byte[]> record) {
            return new Change(
                    record.partition(), RowJson.parse(record.key()).path("id").asLong(), RowJson.parse(record.value()));
        }

        String op() {
            return envelope.path("op").asText();
        }

        boolean isRemoval() {
            return !envelope.path("after").isObject();
        }

        Row after() {
            JsonNode after = envelope.path("after");
            return step(
                    after.path("id").asLong(),
                    after.path("version").asLong(),
                    after.path("tags").toString());
        }
    }

    /** Each change is checked as the ledger's rows are, with the row's id for an account. */
    private Tally checkEach(List<Change> changes) {
        List<Row> history = steps("select id, version, content from stock_history");
        Map<Long, Long> deletedAt = history.stream()
                .filter(step -> step.content().equals(DELETED))
                .collect(toMap(Row::account, Row::version));
        Checker checker = new Checker(history);
        for (Change change : changes) {
            if (!change.envelope.isMissingNode()) {
                Row row = change.isRemoval()
                        ? step(change.id, deletedAt.getOrDefault(change.id, 0L), DELETED)
                        : change.after();
                checker.accept(new Arrival(
                        change.partition, Long.toString(change.id), Long.toString(row.id()), row, row.version()));
            }
        }
        return checker.finish();
    }

    private Tally checkLast(List<Change> changes) {
        Map<String, String> mirror = new HashMap<>();
        changes.forEach(change -> mirror.compute(
                "" + change.id,
                (id, old) -> change.isRemoval() ? null : change.after().toString()));
        Tally tally = new Tally();
        Checker.compare(
                steps("select id, version, array_to_json(tags) from stock").stream()
                        .collect(toMap(row -> "" + row.account(), Row::toString)),
                mirror,
                tally);
        return tally;
    }

    private List<Row> steps(String sql) {
        return primary.rows(Cluster.DATABASE, sql).stream()
                .map(step -> step(Long.parseLong(step.get(0)), Long.parseLong(step.get(1)), step.get(2)))
                .toList();
    }

    private static Row step(long id, long version, String content) {
        return new Row(id * STEPS_PER_ROW + version, id, version, content);
    }
}
