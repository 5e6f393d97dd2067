package dev.relay.sink.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Origin;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.oplog.RandomValues;
import dev.relay.oplog.SqlServer;
import dev.relay.sandbox.TcpProxy;
import dev.relay.sink.Sink;
import dev.relay.testing.Rig;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.junit.jupiter.api.Test;

/** Several workers, other people's tables, and servers that fail. */
class SqlWorkersIT extends Mirroring {
    private static final Executor THREADS = task -> new Thread(task).start();

    private static String failure(Failure.Kind kind, ThrowingCallable work) {
        List<String> text = new ArrayList<>();
        assertThatThrownBy(work).isInstanceOfSatisfying(Failure.class, failure -> {
            assertThat(failure.kind()).as(failure.text()).isEqualTo(kind);
            text.add(failure.text());
        });
        return text.get(0);
    }

    private static List<String> setupProblems(SqlDestination at) {
        Findings findings = new Findings();
        at.check(List.of(new TableSchema("", "shop", ITEM, 0, List.of(), List.of("_id"))), findings);
        return findings.problems();
    }

    @Test
    void workersThatAllAddFieldsAtOnceEndWithEveryDocument() {
        Map<String, BsonDocument> source = new ConcurrentHashMap<>();
        IntStream.range(0, 4)
                .mapToObj(lane -> {
                    Sink own = open(destination);
                    return CompletableFuture.runAsync(() -> churn(own, lane, source), THREADS);
                })
                .toList()
                .forEach(CompletableFuture::join);
        assertHolds(List.copyOf(source.values()));
    }

    private static void churn(Sink own, int lane, Map<String, BsonDocument> source) {
        Random random = new Random(lane);
        for (int batch = 0; batch < 5; batch++) {
            List<ChangeEvent> changes = new ArrayList<>();
            for (int change = 0; change < 6; change++) {
                String id = random.nextInt(8) + "-" + lane;
                if (change > 0 && random.nextInt(4) == 0) {
                    source.remove(id);
                    changes.add(delete(new BsonString(id)));
                } else {
                    BsonDocument document = document(id)
                            .append("own" + lane + "x" + batch, new BsonInt32(change))
                            .append("shared", new RandomValues(random).value(2));
                    source.put(id, document);
                    changes.add(put(document));
                }
            }
            write(own, changes);
            write(own, changes);
        }
    }

    @Test
    void aWorkerDeletesFromChildTablesThatAnotherHasAdded() {
        write(put("{_id: 'a'}"));
        write(open(destination), List.of(put("{_id: 'a', tags: [1]}"), put("{_id: 'b', tags: [2]}")));
        write(put("{_id: 'a'}"), put("{_id: 'b', n: 1}"), delete(new BsonString("b")));
        assertHolds(List.of(document("a")));
    }

    @Test
    void aReaderNeverSeesHalfADocumentAndAFencedBatchNeverLands() throws SQLException {
        BsonDocument old = BsonDocument.parse("{_id: 'a', n: 1, tags: [1]}");
        write(put(old));
        Sink successor = open(destination);
        SqlServer other = warehouse.connect();
        try (var session = other.connection()) {
            // The batch stops at this row, after it has deleted the document's own.
            session.setAutoCommit(false);
            other.query("select _id from shop.item__tags for update");
            var frozen = CompletableFuture.runAsync(() -> write(put("{_id: 'a', n: 2, tags: [2]}")), THREADS);
            Rig.eventually(() -> assertThat(
                            warehouse.query(
                                    warehouse.isPostgres()
                                            ? "select 1 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"
                                            : "select 1 from information_schema.processlist where info like 'DELETE%item__tags%'"))
                    .isNotEmpty());
            assertHolds(List.of(old));
            successor.fence(List.of(worker));
            assertThatThrownBy(frozen::join).hasCauseInstanceOf(Failure.class);
            session.rollback();
        }
        assertHolds(List.of(old));
        write(successor, List.of(delete(new BsonString("a"))));
        failure(Failure.Kind.UNAVAILABLE, () -> write(put(old)));
        assertHolds(List.of());
    }

    @Test
    void aFencedWorkerWhoseSessionSurvivesCannotWrite() {
        write(put("{_id: 'a'}"));
        warehouse.run("delete from relay_mirror.workers");
        assertThat(failure(Failure.Kind.UNAVAILABLE, () -> write(put("{_id: 'b'}"))))
                .contains("has fenced this worker");
        assertHolds(List.of(document("a")));
    }

    @Test
    void aTableThatRelayDidNotCreateIsNeverTouched() {
        warehouse.run("""
                create schema shop; create table shop.item (_id char(1)); insert into shop.item values ('a');
                create table shop.item__tags (_id char(1)); insert into shop.item__tags values ('a')""");
        String refusal = "shop.item is where the collection \"shop.item\" belongs, but Relay did not create it";
        assertThat(setupProblems(destination)).singleElement().asString().contains(refusal);
        write(removal(""));
        assertThat(failure(Failure.Kind.NEEDS_PERSON, () -> write(put("{_id: 'a'}"))))
                .contains(refusal);
        sink.close();
        assertThat(warehouse.query("select _id from shop.item")).containsExactly("a");

        warehouse.run("drop table shop.item");
        Sink second = open(destination);
        write(second, List.of(put("{_id: 'a', tags: ['t']}")));
        assertThat(warehouse.query("select value from shop.item__tags_2")).containsExactly("t");
        write(second, List.of(removal("")));
        assertThat(warehouse.query("select _id from shop.item__tags")).containsExactly("a");

        warehouse.run("drop table shop.item; create table shop.item (_id char(1)); insert into shop.item values ('z')");
        assertThat(failure(Failure.Kind.NEEDS_PERSON, () -> write(second, List.of(removal("")))))
                .contains("shop.item is not the table that Relay created");
        assertThat(warehouse.query("select _id from shop.item")).containsExactly("z");
    }

    @Test
    void aCollectionBelongsToOnePipelineUntilItIsHandedOver() {
        write(put("{_id: 'a'}"));
        SqlDestination other = destination(warehouse.url(), new Origin("q", "relay_q_2", 1));
        assertThat(setupProblems(destination)).isEmpty();
        assertThat(setupProblems(other)).singleElement().asString().contains("for the pipeline p.");
        String refusal;
        try (Sink intruder = open(other)) {
            refusal = failure(Failure.Kind.NEEDS_PERSON, () -> write(intruder, List.of(removal(""))));
        }
        assertHolds(List.of(document("a")));
        warehouse.run(refusal.substring(refusal.indexOf("UPDATE")));
        write(open(other), List.of(put("{_id: 'b'}")));
        assertThat(warehouse.query("select _id from shop.item")).containsExactlyInAnyOrder("a", "b");
        assertThat(repairs).containsExactly(ITEM);
        failure(Failure.Kind.NEEDS_PERSON, () -> write(put("{_id: 'c'}")));
    }

    @Test
    void aPipelineThatIsSetUpAgainAsksForOneRepairAndFencesItsFormerWorkers() {
        write(put("{_id: 'old'}"));
        SqlDestination again = destination(warehouse.url(), new Origin("p", ORIGIN.capture(), 2));
        write(open(again), List.of(put("{_id: 'a'}")));
        write(open(again), List.of(put("{_id: 'b'}")));
        failure(Failure.Kind.UNAVAILABLE, () -> write(put("{_id: 'stale'}")));
        assertHolds(List.of(document("old"), document("a"), document("b")));
        assertThat(repairs).containsExactly(ITEM);
    }

    @Test
    void whatIsMissingAfterACrashOrADropIsMadeAgain() {
        BsonDocument document = BsonDocument.parse("{_id: 'a', n: 1, mine: 2, tags: [1]}");
        write(put("{_id: 'a', n: 1, tags: [1]}"));
        warehouse.run("drop table shop.item__tags; alter table shop.item drop column n, add column mine int");
        assertThat(failure(Failure.Kind.NEEDS_PERSON, () -> write(put("{_id: 'a', tags: [1]}"))))
                .contains("item__tags");
        write(open(destination), List.of(put(document)));
        assertHolds(List.of(document));
        assertThat(warehouse.query("select count(mine) from shop.item")).containsExactly("0");
    }

    @Test
    void anAnalystsLongTransactionHoldsUpOnlyNewColumns() throws SQLException {
        write(put("{_id: 'a', n: 1}"));
        SqlServer analyst = warehouse.connect();
        try (var session = analyst.connection()) {
            session.setAutoCommit(false);
            analyst.query("select n from shop.item");
            write(removal(""), put("{_id: 'b', n: 0.5}"));
            assertThat(failure(Failure.Kind.UNAVAILABLE, () -> write(put("{_id: 'b', added: 1}"))))
                    .contains("long transaction");
            sink.close();
            session.rollback();
        }
        BsonDocument document = BsonDocument.parse("{_id: 'b', added: 1}");
        write(open(destination), List.of(put(document)));
        assertHolds(List.of(document));
    }

    @Test
    void aDocumentThatAnAddedConstraintRefusesIsTheOnlyOneRejected() {
        write(put("{_id: 'a', n: 1}"));
        warehouse.run("alter table shop.item add constraint small check (n < 10)");
        Map<Integer, String> rejected = rejected(
                sink,
                List.of(
                        put("{_id: 'a', n: 2}"),
                        put("{_id: 'b', n: 3}"),
                        put("{_id: 'a', n: 99}"),
                        put("{_id: 'c', n: 4}")));
        assertThat(rejected).containsOnlyKeys(2);
        // Status shows what comes before the colon. The server's own words may quote the row.
        assertThat(rejected.get(2))
                .startsWith("the SQL server refuses the document: ")
                .contains("small");
        assertThat(warehouse.query("select round(n) from shop.item order by _id"))
                .containsExactly("2", "3", "4");
    }

    @Test
    void aServerThatIsDownIsAnOutageAndNoReasonToRefuseSetup() {
        try (TcpProxy link = TcpProxy.to(warehouse.port())) {
            SqlDestination remote = destination(link.route(warehouse.url()), ORIGIN);
            Sink cutOff = open(remote);
            link.refuse();
            assertThat(failure(Failure.Kind.UNAVAILABLE, () -> write(cutOff, List.of(put("{_id: 'payload'}")))))
                    .doesNotContain("payload", "sandbox-secret");
            assertThat(failure(Failure.Kind.UNAVAILABLE, () -> open(remote))).contains("the sink sql (127.0.0.1:");
            assertThat(setupProblems(remote)).isEmpty();
        }
    }

    @Test
    void setupRefusesAWrongPasswordOrMissingRightsAndItsFixesSuffice() {
        sink.close();
        String user = "u" + UUID.randomUUID().toString().substring(0, 8);
        warehouse.run(
                warehouse.isPostgres()
                        ? "drop schema relay_mirror cascade; create user " + user + " password 'hush-hush'"
                        : "drop schema relay_mirror; create user " + user + " identified by 'hush-hush'");
        assertThat(setupProblems(destination(warehouse.url(user, "hush-wrong"), ORIGIN)))
                .singleElement()
                .asString()
                .contains("refused the login")
                .doesNotContain("hush");
        SqlDestination limited = destination(warehouse.url(user, "hush-hush"), ORIGIN);
        for (int schema = 0; schema < (warehouse.isPostgres() ? 1 : 2); schema++) {
            String problem = setupProblems(limited).get(0);
            warehouse.run(problem.substring(problem.indexOf("GRANT")));
        }
        assertThat(setupProblems(limited)).isEmpty();
        Sink own = open(limited);
        write(own, List.of(put("{_id: 'a'}"), indexes("n:{n: 1}"), put("{_id: 'a', n: 1}"), indexes(), removal("")));
        write(own, List.of(put("{_id: 'b'}")));
        own.fence(List.of(worker));
        assertHolds(List.of(document("b")));
    }
}
