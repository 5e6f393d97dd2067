package dev.relay.sink.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.relay.delivery.Bisection;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Column;
import dev.relay.event.JsonRow;
import dev.relay.event.Origin;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.PgType;
import dev.relay.sink.Rejections;
import dev.relay.sink.Sink;
import dev.relay.testing.Json;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Typed tables, with workers that take their turns in a chosen order. */
class SqlTableWorkersIT extends Mirroring {
    private static final PgType INTEGER = new PgType(23, "integer", 'N', ',', null);
    private static final TableSchema FIRST = schema("gone", "code");
    private static final TableSchema SECOND = schema("code int", "added");

    /** It has the key {@code id}, and then columns of text or, if they say so, of integers. */
    private static TableSchema schema(String... columns) {
        return new TableSchema(
                "c",
                "d",
                ITEM,
                1,
                Stream.concat(Stream.of("id int"), Arrays.stream(columns))
                        .map(column -> Column.of(
                                column.replace(" int", ""), 1, column.endsWith(" int") ? INTEGER : PgType.TEXT, false))
                        .toList(),
                List.of("id"));
    }

    private static ChangeEvent row(long seq, TableSchema schema, String singleQuotedJson) {
        String json = singleQuotedJson.replace('\'', '"').replace(" ", "");
        return new ChangeEvent(
                ChangeEvent.Op.CREATE,
                schema,
                "{\"id\":" + Json.parse(json).get("id") + "}",
                null,
                new JsonRow(schema, json.getBytes(UTF_8)),
                null,
                List.of(),
                new ChangeEvent.Commit(1, seq, 0),
                seq,
                false,
                List.of(),
                false,
                null);
    }

    /** Returns the reasons of those that are rejected. */
    private static List<String> send(Sink to, ChangeEvent... events) {
        Rejections rejections = new Rejections();
        new Bisection(List.of(events), false).write(to::write, rejections);
        return Stream.of(events)
                .map(rejections::reason)
                .filter(Objects::nonNull)
                .toList();
    }

    private List<String> rows(String columns) {
        return warehouse.query("select concat_ws(' ', " + columns + ") from shop.item order by id");
    }

    private List<String> columns() {
        return warehouse.query("""
                select column_name from information_schema.columns
                where table_schema = 'shop' and table_name = 'item' order by ordinal_position""");
    }

    private static List<String> setupProblems(SqlDestination at) {
        Findings findings = new Findings();
        at.check(List.of(FIRST), findings);
        return findings.problems();
    }

    @Test
    void aSlowWorkersEarlierRowsDoNotUndoASchemaChange() {
        Sink slow = open(destination);
        send(slow, row(1, FIRST, "{'id': 1, 'gone': 'a', 'code': '11'}"));
        send(sink, row(10, SECOND, "{'id': 2, 'code': 22, 'added': 'b'}"));

        assertThat(send(slow, row(2, FIRST, "{'id': 3, 'gone': 'c', 'code': 'abc'}")))
                .isEmpty();
        assertThat(columns()).containsExactly("id", "code", "added");
        assertThat(rows("id, code, added")).containsExactly("1 11", "2 22 b", "3");
        assertThat(repairs).isEmpty();
    }

    @Test
    void aSchemaThatCameAndWentDropsNothingThatALaterRowHasFilled() {
        send(sink, row(1, FIRST, "{'id': 1, 'gone': 'a', 'code': 'x'}"));
        send(sink, row(30, FIRST, "{'id': 1, 'gone': 'back', 'code': 'x'}"));
        send(open(destination), row(20, SECOND, "{'id': 2, 'code': 22, 'added': 'b'}"));

        assertThat(columns()).containsExactly("id", "gone", "code");
        assertThat(rows("id, gone, code")).containsExactly("1 back x", "2");
    }

    @Test
    void aWorkerNoticesThatAnotherHasChangedTheTable() {
        Sink other = open(destination);
        send(other, row(1, FIRST, "{'id': 1}"));
        send(sink, row(2, schema("gone", "code", "more"), "{'id': 1, 'more': 'stale'}"));
        send(other, row(3, FIRST, "{'id': 2}"));
        assertThat(columns()).containsExactly("id", "gone", "code");
    }

    @Test
    void valuesThatTheNewTypeCannotHoldMakeWayForTheCopy() {
        send(sink, row(1, FIRST, "{'id': 1, 'code': 'abc'}"));
        send(sink, row(2, SECOND, "{'id': 2, 'code': 5}"));
        assertThat(rows("id, code")).containsExactly("1", "2 5");
        assertThat(repairs).containsExactly(ITEM);
    }

    @Test
    void aChangeThatAReaderHeldUpIsFinishedByTheNextWorker() throws Exception {
        send(sink, row(1, FIRST, "{'id': 1, 'code': '11'}"));
        try (var reader = warehouse.connect().connection()) {
            reader.setAutoCommit(false);
            reader.createStatement().execute("select * from shop.item");
            assertThatThrownBy(() -> send(sink, row(5, SECOND, "{'id': 2, 'code': 22}")))
                    .hasMessageContaining("has a table locked");
        }
        sink.close();

        send(open(destination), row(2, FIRST, "{'id': 3, 'code': 'abc'}"));
        assertThat(columns()).containsExactly("id", "code", "added");
        assertThat(rows("id, code")).containsExactly("1 11", "3");
    }

    @Test
    void aBulkLoadThatMeetsItsOwnRowsReplacesThem() {
        for (String code : List.of("old", "new")) {
            assertThat(send(
                            sink,
                            IntStream.range(0, 100)
                                    .mapToObj(id -> row(id + 1, FIRST, "{'id': %d, 'code': '%s'}".formatted(id, code)))
                                    .toArray(ChangeEvent[]::new)))
                    .isEmpty();
        }
        assertThat(rows("code")).hasSize(100).containsOnly("new");
    }

    @Test
    void aRowThatAUsersUniqueIndexRefusesIsRejectedAndOverwritesNoOther() {
        TableSchema schema = schema("code int");
        send(sink, row(1, schema, "{'id': 1, 'code': 7}"));
        warehouse.run("create unique index mine on shop.item (code)");

        List<String> reasons =
                send(sink, row(2, schema, "{'id': 2, 'code': 7}"), row(3, schema, "{'id': 3, 'code': 8}"));
        assertThat(reasons).singleElement().asString().containsIgnoringCase("duplicate");
        assertThat(rows("id, code")).containsExactly("1 7", "3 8");
    }

    @Test
    void namesThatTheServerCannotTellApartGetColumnsOfTheirOwn() {
        send(sink, row(1, schema("a", "A", "😀"), "{'id': 1, 'a': 'lower', 'A': 'upper', '😀': 'face'}"));
        assertThat(rows(warehouse.isPostgres() ? "a, \"A\", \"😀\"" : "a, A_2, `_`"))
                .containsExactly("lower upper face");
    }

    @Test
    void someoneElsesTableIsRefusedAndLeftAsItIs() {
        warehouse.run("create schema shop; create table shop.item (id int); insert into shop.item values (9)");
        assertThat(setupProblems(destination)).singleElement().asString().contains("shop.item that Relay did not make");
        assertThatThrownBy(() -> send(sink, ChangeEvent.removal(FIRST, "", ChangeEvent.Commit.NONE)))
                .isInstanceOf(Failure.class)
                .hasMessageContaining("did not make");
        assertThat(rows("id")).containsExactly("9");
    }

    @Test
    void aTableThatTookThePlaceOfRelaysIsRefused() {
        send(sink, row(1, FIRST, "{'id': 1}"));
        warehouse.run("drop table shop.item; create table shop.item (id int primary key, gone text, code text)");
        assertThatThrownBy(() -> send(open(destination), row(2, FIRST, "{'id': 2}")))
                .hasMessageContaining("did not make");
    }

    @Test
    void anotherPipelinesTableIsRefusedUntilItIsHandedOver() {
        send(sink, row(1, FIRST, "{'id': 1}"));
        SqlDestination other = destination(warehouse.url(), new Origin("q", "relay_q_2", 1));
        String problem = setupProblems(other).get(0);
        assertThat(problem).contains("for the pipeline p");

        warehouse.run(problem.substring(problem.indexOf("UPDATE")));
        send(open(other), row(1, FIRST, "{'id': 2}"));
        assertThat(rows("id")).containsExactly("1", "2");
        assertThat(repairs).containsExactly(ITEM);
    }

    @Test
    void aChangedRowKeepsTheRowsThatAUsersForeignKeyTiesToIt() {
        send(sink, row(1, FIRST, "{'id': 1, 'code': 'a'}"), row(2, FIRST, "{'id': 2, 'code': 'a'}"));
        warehouse.run("""
                create table shop.part (id int, foreign key (id) references shop.item (id) on delete cascade);
                create table shop.sale (id int, foreign key (id) references shop.item (id));
                insert into shop.part values (1); insert into shop.sale values (2)""");

        assertThat(send(sink, row(3, FIRST, "{'id': 1, 'code': 'b'}"))).isEmpty();
        assertThat(warehouse.query("select id from shop.part")).containsExactly("1");
        assertThat(send(sink, row(4, FIRST, "{'id': 2, 'code': 'c'}"))).isEmpty();
        assertThat(rows("id, code")).containsExactly("1 b", "2 c");
        warehouse.run("drop table shop.part, shop.sale");
    }

    /** A trigger raises the error that the server has for a full disk. */
    @Test
    void aFullDiskIsAFailureAndRejectsNoRow() {
        send(sink, row(1, FIRST, "{'id': 1}"));
        warehouse.run(warehouse.isPostgres() ? """
            create function shop.full() returns trigger language plpgsql as 'begin raise disk_full; end';
            create trigger no_room before insert on shop.item for each row execute function shop.full()""" : """
            create trigger shop.no_room before insert on shop.item for each row
            signal sqlstate 'HY000' set mysql_errno = 1114, message_text = 'The table is full'""");
        assertThatThrownBy(() -> send(sink, row(2, FIRST, "{'id': 2}")))
                .isInstanceOf(Failure.class)
                .hasMessageContaining("full");
    }

    @Test
    void aMissingRightIsAFailureAndTheGrantsThatSetupPrintsAreEnough() {
        String user = "typed" + (worker >> 33);
        sink.close();
        warehouse.run(
                warehouse.isPostgres()
                        ? "drop schema relay_mirror cascade; create user " + user + " password 'hush'"
                        : "drop schema relay_mirror; create user " + user + " identified by 'hush'");
        SqlDestination limited = destination(warehouse.url(user, "hush"), ORIGIN);
        for (int schema = 0; schema < (warehouse.isPostgres() ? 1 : 2); schema++) {
            String problem = setupProblems(limited).get(0);
            warehouse.run(problem.substring(problem.indexOf("GRANT")));
        }
        Sink own = open(limited);
        send(own, row(1, FIRST, "{'id': 1}"), row(2, FIRST, "{'id': 2}"));
        send(own, row(3, SECOND, "{'id': 1, 'code': 5}"));
        assertThat(rows("id, code")).containsExactly("1 5", "2");

        warehouse.run("revoke insert on " + (warehouse.isPostgres() ? "shop.item" : "shop.*") + " from " + user);
        assertThatThrownBy(() -> send(open(limited), row(4, SECOND, "{'id': 3}")))
                .isInstanceOf(Failure.class)
                .hasMessageContaining("denied");
    }
}
