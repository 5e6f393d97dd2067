package dev.relay.source.tables;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.testing.Rig;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Keys whose JSON does not lead back to their value. */
class ArrayKeysIT {
    private static final List<String> TABLES = List.of("bounds", "documents", "jagged", "vectors", "pairs");

    @Test
    @Tag("long")
    void suchARowIsFoundAgainAndTwoWithOneKeyAreReportedUntilOneGoes() throws Exception {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create domain list as int[]; create type pair as (a int, b text);
                    create table bounds (id text[], part int, primary key (id, part)) partition by list (part);
                    create table bounds1 partition of bounds for values in (1); create table bounds2 partition of bounds for values in (2);
                    insert into bounds values ('[0:1]={a,NULL}', 1), ('[-5:-5][7:8]={{a,b}}', 1), ('{a}', 1), ('{}', 1), ('[0:0]={x}', 2);
                    create table documents (id jsonb[] primary key);
                    insert into documents values ('{{1},{2}}'), ('{"null",NULL}'), ('[3:3]={"[3]"}');
                    create table jagged (id list[] primary key); insert into jagged values ('{"[0:1]={1,2}","{3}"}');
                    create table vectors (id oidvector primary key); insert into vectors values ('1 2');
                    create table pairs (id pair[] primary key); insert into pairs values ('[0:0]={"(1,x)"}')
                    """);
            TABLES.forEach(table -> rig.primary.execute("""
                    alter table %1$s add n int, add big text; alter table %1$s alter big set storage external;
                    update %1$s set big = repeat(md5(id::text), 200)
                    """.formatted(table)));
            Mirrors.setUp(rig, TABLES);
            rig.drain().orThrow();

            // These changes are lost, so the repair looks each key up.
            TABLES.forEach(table -> rig.primary.execute("update " + table + " set n = 0"));
            rig.relay("backfill", "m", "--where", "false").orThrow();
            rig.staging.execute("delete from relay.queue_m");
            assertThat(rig.relay("verify", "m", "--repair").stdout())
                    .contains("is missing or different")
                    .doesNotContain("is not in the source");
            rig.drain().orThrow();
            assertEqual(rig);

            // The large values are read from the primary, and the partition's drop brings a sweep.
            rig.start("run");
            TABLES.forEach(table -> rig.primary.execute("update " + table + " set n = 1"));
            rig.primary.execute("drop table bounds2");
            eventually(() -> assertEqual(rig));
            rig.relay("verify", "m").orThrow();

            rig.primary.execute("insert into bounds values ('{a,NULL}', 1, 2, 'twin')");
            rig.primary.execute(
                    "insert into documents values ('{\"[1]\",\"[2]\"}', 2, 'twin'); delete from documents where id = '{{1},{2}}'");
            eventually(() -> assertThat(rig.relay("dead", "list", "m").stdout())
                    .contains("public.bounds {\"id\":[\"a\",null],\"part\":1}", "two rows have this key")
                    .doesNotContain("documents"));
            assertThat(rig.problems()).contains("dead letters");

            rig.primary.execute("delete from bounds where big = 'twin'");
            eventually(() -> {
                assertThat(rig.problems()).isEqualTo("[]");
                assertEqual(rig);
            });
        }
    }

    private static void assertEqual(Rig rig) {
        for (String table : TABLES) {
            // A change has a composite as its text.
            String id = table.equals("pairs") ? "id::text[]" : "id";
            Mirrors.assertHolds(
                    rig, table, "select to_jsonb(t.*) || jsonb_build_object('id', %s) from %s t".formatted(id, table));
        }
    }
}
