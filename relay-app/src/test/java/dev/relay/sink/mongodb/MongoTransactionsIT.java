package dev.relay.sink.mongodb;

import static dev.relay.sink.mongodb.MongoMirrorIT.BIG;
import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.mongodb.ReadConcern;
import com.mongodb.TransactionOptions;
import com.mongodb.client.ClientSession;
import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.bson.BsonDocument;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class MongoTransactionsIT {
    private final Rig rig = new Rig();
    private final Target mongo = new Target(rig);

    @AfterEach
    void close() throws IOException {
        rig.close();
    }

    @Test
    void aSnapshotReaderNeverSeesPartOfATransactionNotEvenOfARejectedOne() {
        rig.primary.execute("""
                create table accounts (id int primary key, amount int, note text); create table entries (like accounts including all);
                insert into accounts select n, 0 from generate_series(1, 10) n
                """);
        mongo.command("{create: 'entries', validator: {note: {$ne: 'secret'}}}");
        rig.setUp(Target.mirror("p", "transactions: true"));
        RelayProcess relay = rig.start("run", "--workers", "2");
        eventually(() -> assertThat(mongo.read("accounts")).hasSize(10));

        CompletableFuture<Void> writer = CompletableFuture.runAsync(() -> {
            for (int id = 1; id <= 60; id++) {
                rig.primary.execute((id % 20 == 0 ? "truncate entries; update accounts set amount = 0;" : "")
                        + "update accounts set amount = amount + 1; insert into entries values (%d, -10)"
                                .formatted(id));
            }
        });
        Set<Integer> balances = new HashSet<>();
        await().atMost(Rig.PATIENCE.multipliedBy(2))
                .pollInterval(Duration.ofMillis(1))
                .until(() -> {
                    balances.add(balance());
                    return mongo.collection("entries").countDocuments(BsonDocument.parse("{_id: 60}")) == 1;
                });
        assertThat(balances).containsOnly(0);
        writer.join();

        rig.primary.execute("update accounts set amount = amount + 1; insert into entries values (61, -10, 'secret')");
        eventually(() -> assertThat(rig.problems())
                .contains("refuses the source transaction", "validator", "transactions: false"));
        assertThat(balance()).isZero();
        assertThat(mongo.deadLetters()).isEmpty();
        assertThat(relay.log()).doesNotContain("secret");

        mongo.command("{collMod: 'entries', validator: {}}");
        eventually(() -> assertThat(mongo.read("entries")).hasSize(2));

        rig.primary.execute("insert into entries select n, 1, repeat('x', 5000000) from generate_series(100, 116) n");
        eventually(() -> assertThat(rig.problems()).contains("too large to keep whole"));
        assertThat(mongo.collection("entries").countDocuments()).isEqualTo(2);
    }

    private static int sum(List<BsonDocument> rows) {
        return rows.stream().mapToInt(row -> row.getInt32("amount").getValue()).sum();
    }

    private int balance() {
        try (ClientSession session = Target.CLIENT.startSession()) {
            return session.withTransaction(
                    () -> sum(mongo.collection("accounts").find(session).into(new ArrayList<>()))
                            + sum(mongo.collection("entries").find(session).into(new ArrayList<>())),
                    TransactionOptions.builder()
                            .readConcern(ReadConcern.SNAPSHOT)
                            .build());
        }
    }

    /** The second sink does not keep transactions whole, so it gets each move alone, and never again after a later one. */
    @Test
    void aRepeatedBatchShowsNoOlderStateAndSwapsNoKeysBack() {
        rig.primary.execute("""
                create table t (id int primary key, big text, seat int);
                insert into t values (1, 'one' || %1$s, 1), (2, 'two' || %1$s, 2)
                """.formatted(BIG));
        mongo.command("{createIndexes: 't', indexes: [{key: {seat: 1}, name: 'seat', unique: true}]}");
        rig.setUp("p: {source: {type: tables, url: \"$PRIMARY\"}, sinks: [%s, %s]}"
                .formatted(Target.sink("transactions: true"), Target.sink("name: loose, collection: loose")));
        rig.staging.execute("""
                create table delivered (like relay.queue_p);
                create function keep() returns trigger language plpgsql as $$
                  begin insert into public.delivered select old.*; return null; end $$;
                create trigger keep after delete on relay.queue_p for each row when (old.xid <> 0) execute function keep()
                """);
        rig.primary.execute(
                "update t set id = 3 where id = 1; update t set id = 1 where id = 2; update t set id = 2 where id = 3");
        rig.primary.execute(
                "update t set seat = 0 where id = 1; update t set seat = 2 where id = 2; update t set seat = 1 where id = 1");
        rig.drain().orThrow();
        assertThat(List.of(rows("t"), rows("loose"))).containsOnly("1 two 1, 2 one 2");

        rig.staging.execute("""
                insert into relay.queue_p overriding system value select * from delivered where lsn = (select min(lsn) from delivered);
                update relay.sinks set checkpoints = array_fill(0, '{64}') where name = 'mongodb'
                """);
        rig.drain().orThrow();

        assertThat(rig.staging.number("select count(*) - count(distinct relay_seq) from delivered"))
                .as("the rows that were delivered twice")
                .isEqualTo(6);
        assertThat(List.of(rows("t"), rows("loose"))).containsOnly("1 two 1, 2 one 2");
    }

    private String rows(String collection) {
        return String.join(
                ", ",
                mongo.read(collection).stream()
                        .map(row -> row.getInt32("_id").getValue() + " "
                                + row.getString("big").getValue().substring(0, 3) + " "
                                + row.getInt32("seat").getValue())
                        .toList());
    }
}
