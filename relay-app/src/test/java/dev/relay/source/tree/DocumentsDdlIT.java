package dev.relay.source.tree;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.sql.Connection;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Documents while their tables are altered, renamed, replaced and truncated. */
class DocumentsDdlIT {
    private final Rig rig = new Rig();
    private final DocumentTopic topic = new DocumentTopic(rig);

    DocumentsDdlIT() {
        rig.primary.execute(Ads.TABLES);
    }

    @AfterEach
    void close() throws IOException {
        topic.close();
        rig.close();
    }

    private List<Published> change(String sql) {
        rig.primary.execute(sql);
        return topic.awaitEqual(Ads.ORACLE);
    }

    @Test
    void documentsFollowDdlAndTruncatesAtEveryLevel() {
        rig.setUp(Ads.PIPELINE).start("run");
        topic.awaitEqual(Ads.ORACLE);

        assertThat(change("alter table sellers add column city text"))
                .extracting(Published::key)
                .containsOnly("{\"id\":1}", "{\"id\":2}", "{\"id\":3}");
        assertThat(change("alter table sellers rename iban to account; update sellers set name = name || '!'"))
                .noneMatch(record -> record.value().contains("DE0"));
        change("alter table photos alter url type text using upper(url); alter table ads add price int default 3");
        change("drop table old_photos");
        change("truncate photos");
        assertThat(change("truncate sellers"))
                .extracting(Published::key)
                .containsOnly("{\"id\":1}", "{\"id\":2}", "{\"id\":3}");
        change("insert into sellers values (2, 'Bo')");
        change("insert into photos values (102, 3, 'c.jpg')");

        rig.primary.execute("alter table ads drop column seller_id");
        eventually(() -> assertThat(rig.problems()).contains("no document is sent", "\\\"seller_id\\\""));
        change("alter table ads add column seller_id bigint default 2; delete from photos");
        assertThat(change("truncate ads")).extracting(Published::value).containsOnlyNulls();
        change("insert into ads (id) values (1); update sellers set name = 'Cy'");
        eventually(() -> assertThat(rig.problems()).isEqualTo("[]"));
    }

    @Test
    @Tag("long")
    void ddlOnAColumnThatNoDocumentHoldsSendsNothing() {
        rig.setUp(Ads.PIPELINE.replace("exclude_columns: [iban]", "columns: [id, name]"))
                .start("run");
        topic.awaitEqual(Ads.ORACLE);

        for (String ddl : List.of(
                "alter iban type varchar(9) using lower(iban)",
                "rename iban to account",
                "drop account",
                "add iban float8 default random()")) {
            String recorded = "select state from relay.mirrored where table_name = 'sellers'";
            String before = rig.staging.value(recorded);
            rig.primary.execute("alter table sellers " + ddl);
            eventually(() -> assertThat(rig.staging.value(recorded)).isNotEqualTo(before));
            assertThat(topic.awaitEqual(Ads.ORACLE)).as(ddl).isEmpty();
        }
        assertThat(change("update sellers set name = 'Cy' where id = 2"))
                .extracting(Published::key)
                .containsExactly("{\"id\":3}");
        change("alter table sellers alter name type text using upper(name)");
    }

    @Test
    @Tag("long")
    void aMatchMeansTheColumnThatHasItsNameOrElseTheLastThatHadIt() {
        rig.setUp(Ads.PIPELINE).start("run");
        topic.awaitEqual(Ads.ORACLE);

        change("""
                alter table ads add wide bigint; update ads set wide = 3 - seller_id;
                alter table ads rename seller_id to narrow; alter table ads rename wide to seller_id
                """);
        change("update sellers set name = 'Cy' where id = 2");
        change("alter table ads rename seller_id to wide; alter table ads rename narrow to seller_id");
        rig.primary.execute("alter table ads rename seller_id to owner_id");
        topic.awaitEqual(Ads.ORACLE.replace("a.seller_id", "a.owner_id"));

        rig.primary.execute("alter table ads drop owner_id");
        eventually(() -> assertThat(rig.problems()).contains("no document is sent", "\\\"seller_id\\\""));
    }

    @Test
    @Tag("long")
    void aRenamedColumnStaysHiddenInATableThatReplacesItsOwn() {
        rig.setUp(Ads.PIPELINE).start("run");
        topic.awaitEqual(Ads.ORACLE);
        change("alter table sellers rename iban to account; alter table sellers add iban text, add city text");

        assertThat(change("""
                        create table copy as select account, iban, id, name || '!' as name from sellers;
                        alter table copy add primary key (id); drop table sellers; alter table copy rename to sellers
                        """)).isNotEmpty().noneMatch(record -> record.value().contains("DE0"));
    }

    @Test
    @Tag("long")
    void aRenamedTableIsLoggedAtOnceAndCaughtUpWhenItIsBack() {
        RelayProcess run = rig.setUp(Ads.PIPELINE).start("run");
        topic.awaitEqual(Ads.ORACLE);

        rig.primary.execute("alter table sellers rename to vendors");
        eventually(() -> assertThat(run.log()).contains("no document is sent", "has no table public.sellers"));
        rig.primary.execute("delete from vendors where id = 1; update ads set title = 'Couch' where id = 3");

        change("alter table vendors rename to sellers");
        change("update sellers set name = 'Cy'");
        assertThat(run.log()).contains("ads: the tables fit the file again");
    }

    @Test
    @Tag("long")
    void rowsThatGoWhileTheirTableIsNotPublishedLeaveTheirDocuments() throws Exception {
        rig.setUp(Ads.PIPELINE.replaceFirst(" *seller:.*\n", "")).drain().orThrow();
        // The lock keeps the new embed's table out of the publication, but not from being read.
        try (Connection migration = rig.primary.begin("lock sellers in share update exclusive mode")) {
            assertThat(rig.configure(Ads.PIPELINE).relay("setup").stderr()).contains("publishing public.sellers");
            rig.start("run");
            eventually(() -> assertThat(rig.published())
                    .anyMatch(record -> record.value().contains("Ada")));
            rig.primary.execute("delete from sellers where id = 1");
            migration.commit();
        }
        topic.awaitEqual(Ads.ORACLE);

        // The links are then as they would be if the rows went while their table was being copied.
        eventually(() -> assertThat(rig.staging.number("""
                select (select count(*) from relay.copies where not finished) + (select events from relay.backlog)""")).isZero());
        assertThat(rig.staging.column("""
                delete from relay.links using relay.tree_levels where id = level and place like '%seller%' returning level""")).isNotEmpty();
        change("alter publication %s drop table sellers; delete from sellers"
                .formatted(rig.primary.value("select pubname from pg_publication")));
    }
}
