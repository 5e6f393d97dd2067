package dev.relay.source.tables;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.sql.Connection;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** DDL that changes rows with no word in the stream, made while no process runs. */
class HiddenChangesIT {
    private static final String PLAIN =
            "create table $ (id int primary key, n int); insert into $ values (1, 10), (101, 20);";
    private static final String PARTED = """
            create table $ (id int primary key, n int) partition by range (id);
            create table $_low partition of $ for values from (0) to (100);
            create table $_high partition of $ for values from (100) to (200);
            insert into $ values (1, 10), (101, 20);
            """;

    private record Case(String table, String creation, String change) {}

    private static final List<Case> CASES = List.of(
            new Case(
                    "defaulted",
                    PARTED,
                    "alter table $ add tier text default 'free'; alter table $ alter tier drop default"),
            new Case(
                    "stamped",
                    PARTED,
                    "alter table $ add t text default md5(random()::text); alter table $ alter t drop default"),
            new Case("scaled", PLAIN, "alter table $ alter n type bigint using n * 100"),
            new Case("scaled_parts", PARTED, "alter table $ alter n type int using n * 100"),
            new Case("renumbered", PLAIN, "alter table $ alter id type bigint using id + 100"),
            new Case("rekeyed", PLAIN, "alter table $ drop constraint $_pkey, add primary key (id, n)"),
            new Case("dropped", PARTED, "insert into $ values (2, 0); drop table $_low"),
            new Case("daily", """
                    create table $ (id int, k text, primary key (k, id)) partition by range (id);
                    do 'begin for n in 0..39 loop
                        execute format(''create table $_%s partition of $ for values from (%s) to (%s)'', n, 300 * n, 300 * n + 300);
                    end loop; end';
                    insert into $ select n, 'k' || n % 3 from generate_series(0, 11999, 7) n""", "drop table $_0, $_1, $_2, $_3, $_4, $_5, $_6"),
            new Case(
                    "loosened",
                    "create table $ (id varchar(3) primary key, n int, big text); insert into $ values ('a', 1, "
                            + TablesIT.BIG + ")",
                    "update $ set n = 2; alter table $ alter id type text"),
            new Case("emptied", PARTED, "truncate $; insert into $ values (3, 0), (103, 0); truncate $_low"),
            new Case("fleeting", PARTED, """
                    create table $_top partition of $ for values from (200) to (300);
                    insert into $ values (201, 0); drop table $_top"""),
            new Case("unseen", PARTED, """
                    create table $_top partition of $ for values from (200) to (300); insert into $ values (201, 0); commit;
                    truncate $_top"""),
            new Case(
                    "renamed_back",
                    PLAIN,
                    "alter table $ rename n to m; update $ set m = 0; alter table $ rename m to n"),
            new Case("renamed_new", PLAIN, "alter table $ add a int; update $ set a = 1; alter table $ rename a to b"),
            new Case("relabelled", """
                    create type mood as enum ('sad'); create domain felt as mood;
                    create table $ (id felt primary key, n int); insert into $ values ('sad', 1)""", """
                    alter type mood rename value 'sad' to 'blue'; update $ set n = 2;
                    alter type mood rename value 'blue' to 'sad'"""),
            new Case("deduplicated", PLAIN, """
                    alter table $ replica identity full, drop constraint $_pkey;
                    insert into $ values (1, 11); delete from $ where n = 11;
                    alter table $ add primary key (id), replica identity default"""));

    @ParameterizedTest
    @ValueSource(ints = {15, 18})
    @Tag("long")
    void aCompactedTopicEndsUpEqualWithNoPerson(int version) throws IOException {
        try (Rig rig = new Rig(version)) {
            CASES.forEach(each -> rig.primary.execute(each.creation().replace("$", each.table())));
            rig.primary.execute("""
                    create type pair as (a int); create table composite (id int primary key, p pair[]);
                    insert into composite values (1, array[row(1)::pair]);
                    create table widened (id varchar(3) primary key, name varchar(5)); insert into widened values (1, 'a')
                    """);
            Mirrors.setUp(rig, CASES.stream().map(Case::table).toList());
            CASES.forEach(each -> rig.primary.execute(each.change().replace("$", each.table())));
            rig.primary.execute(
                    "alter type pair add attribute b int; alter table widened alter id type varchar(9), alter name type text");

            rig.drain().orThrow();

            CASES.forEach(each -> Mirrors.assertEqual(rig, each.table()));
            Mirrors.assertHolds(rig, "composite", "select json_build_object('id', id, 'p', p::text[]) from composite");
            assertThat(Mirrors.records(rig, "widened"))
                    .as("no value changed, so nothing is sent again")
                    .hasSize(1);
            assertThat(Mirrors.records(rig, "renumbered"))
                    .filteredOn(record -> record.value() == null)
                    .extracting(Published::key)
                    .containsExactly("{\"id\":1}");
            rig.relay("status").orThrow();
        }
    }

    @Test
    void aCopyThatWaitsForATransactionMakesThePipelineUnhealthy() throws Exception {
        try (Rig rig = new Rig()) {
            rig.primary.execute(PLAIN.replace("$", "t") + "create table other (n int)");
            Mirrors.setUp(rig, List.of("t"));
            rig.drain().orThrow();
            try (Connection writing = rig.primary.begin("insert into other values (1)")) {
                rig.primary.execute("alter table t alter n type int using n + 1");
                rig.start("run");

                eventually(() -> assertThat(rig.problems()).contains("sinks lack rows of public.t", "end the oldest"));
                writing.rollback();
            }
            eventually(() -> Mirrors.assertEqual(rig, "t"));
            rig.relay("status").orThrow();
        }
    }

    @Test
    void aMirrorThatIsSetUpAgainDeletesTheRowsThatWentMeanwhile() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute(PLAIN.replace("$", "t"));
            Mirrors.setUp(rig, List.of("t"));
            rig.drain().orThrow();
            rig.relay("teardown", "m").orThrow();
            rig.primary.execute("delete from t where id = 1");

            rig.relay("setup").orThrow();
            rig.drain().orThrow();

            Mirrors.assertEqual(rig, "t");
        }
    }

    @Test
    void aTablesRecordInFormat1CausesNoNewSnapshot() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute(
                    "create type mood as enum ('sad'); create table t (id mood primary key); insert into t values ('sad')");
            Mirrors.setUp(rig, List.of("t"));
            JsonNode format1 = rig.staging.json("""
                            update relay.mirrored
                            set state = state::jsonb #- '{attributes,0,versions}' #- '{attributes,0,notNull}' #- '{attributes,0,defaultSql}'
                            returning state""").get(0);

            rig.drain().orThrow();

            assertThat(format1.fieldNames())
                    .toIterable()
                    .containsExactlyInAnyOrder(
                            "oid",
                            "name",
                            "attributes",
                            "key",
                            "partitioned",
                            "positions",
                            "file",
                            "partitions",
                            "piecewise",
                            "members",
                            "entry",
                            "unfit");
            assertThat(format1.at("/attributes/0").fieldNames())
                    .toIterable()
                    .containsExactlyInAnyOrder(
                            "name", "position", "type", "modifier", "computed", "filled", "version", "labels");
            assertThat(format1.at("/attributes/0/labels"))
                    .isEqualTo(rig.primary
                            .json("select json_object_agg(oid, enumlabel) from pg_enum")
                            .get(0));
            assertThat(Mirrors.records(rig, "t")).as("nothing is copied again").hasSize(1);
        }
    }

    @Test
    void anOldRowHasNoValueThatItsPartitionDidNotSend() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute(PARTED.replace("$", "t")
                    + "alter table t replica identity full; alter table t_high replica identity full");
            Mirrors.setUp(rig, List.of("t"));
            rig.primary.execute("delete from t");

            rig.drain().orThrow();

            assertThat(Mirrors.records(rig, "t"))
                    .filteredOn(record ->
                            record.value() != null && record.json().get("after").isNull())
                    .extracting(record -> record.json().get("before"))
                    .containsExactly(Json.parse("{\"id\":1}"), Json.parse("{\"id\":101,\"n\":20}"));
        }
    }
}
