package dev.relay.sink.mongodb;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.List;
import org.bson.BsonDocument;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Schema changes that leave little or no trace in the catalog by the time that capture looks. */
class UnwatchedChangesIT {
    private static final List<String> TABLES =
            List.of("recomputed", "renumbered", "stamped", "scratch", "reloaded", "rekeyed", "away");

    @Test
    @Tag("long")
    void theMirrorEndsUpEqualAllTheSame() throws IOException {
        try (Rig rig = new Rig()) {
            TABLES.forEach(table -> rig.primary.execute(
                    "create table %1$s (id int primary key, n int); insert into %1$s values (1, 10), (2, 20)"
                            .formatted(table)));
            rig.primary.execute("""
                    create type mood as enum ('sad', 'glad'); create domain moods as mood[];
                    create table felt (id int primary key, was moods); insert into felt values (1, '{sad}');
                    create table keyed (id mood primary key); insert into keyed values ('sad');
                    create table parted (id int primary key, n int) partition by range (id);
                    create table low partition of parted for values from (0) to (100);
                    create table high partition of parted for values from (100) to (200)
                    """);
            rig.configure(Target.mirror("p", "").replace("\"$PRIMARY\"", "\"$PRIMARY\", exclude: [hidden, low]"));
            assertThat(rig.relay("setup").orThrow().stderr()).contains("low, which keeps nothing back");

            rig.primary.execute("""
                    alter table recomputed alter n type int using n + 1;
                    alter table renumbered alter id type int using id + 10;
                    alter table stamped add token text default md5(random()::text); alter table stamped alter token drop default;
                    alter table scratch add was int; update scratch set was = n; alter table scratch drop was;
                    alter table reloaded drop constraint reloaded_pkey; insert into reloaded values (3, 30); alter table reloaded add primary key (id);
                    alter table rekeyed drop constraint rekeyed_pkey, add primary key (n); delete from rekeyed where id = 1;
                    alter table rekeyed drop constraint rekeyed_pkey, add primary key (id);
                    alter table away rename to hidden; delete from hidden where id = 1; alter table hidden rename to away;
                    alter type mood rename value 'sad' to 'blue';
                    alter table parted detach partition high; insert into high values (101, 1);
                    alter table parted attach partition high for values from (100) to (200);
                    create table heap (n int); alter table heap replica identity full; insert into heap values (1)
                    """);
            // The stream has an update of a keyless row that no copy has brought yet.
            rig.primary.psql(rig.relay("setup", "--print", "primary").orThrow().stdout());
            rig.primary.execute("update heap set n = n");
            rig.drain().orThrow();

            TABLES.forEach(table -> assertMirrored(rig, table));
            List.of("parted", "heap", "felt", "keyed").forEach(table -> assertMirrored(rig, table));
            rig.relay("status").orThrow();
        }
    }

    private static void assertMirrored(Rig rig, String table) {
        List<BsonDocument> documents = new Target(rig).read(table);
        documents.forEach(document -> document.remove("_id"));
        assertThat(documents)
                .as(table)
                .containsExactlyInAnyOrderElementsOf(Target.documents(rig.primary
                        .column("select to_jsonb(t.*) from " + table + " t")
                        .toArray(String[]::new)));
    }
}
