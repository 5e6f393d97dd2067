package dev.relay.source.tree;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Documents under a changed file, a gap and the commands. */
class DocumentsLifecycleIT {
    private final Rig rig = new Rig();
    private final DocumentTopic topic = new DocumentTopic(rig);

    DocumentsLifecycleIT() {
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
    void aChangedTreeReachesEveryDocument() {
        rig.setUp(Ads.PIPELINE).drain().orThrow();

        rig.setUp(Ads.PIPELINE
                .replace("table: ads", "table: ads\n    where: title <> 'Sofa'")
                .replace("seller: {", "owner: {")
                .replace("exclude_columns: [iban]", "columns: [name]")
                .replaceFirst(" *photos:.*\n", ""));
        rig.primary.execute("update sellers set name = 'Ada L.' where id = 1");
        rig.start("run");

        topic.awaitEqual("""
                select jsonb_build_object('id', id), to_jsonb(a) || jsonb_build_object(
                    'owner', (select jsonb_build_object('name', name) from sellers s where s.id = a.seller_id))
                from ads a where title <> 'Sofa'
                """);
        assertThat(rig.staging.number("select count(*) from relay.links")).isEqualTo(3 + 2);
    }

    @Test
    void peekBackfillVerifyAndTeardownWorkOnWholeDocuments() throws Exception {
        rig.setUp(Ads.PIPELINE);
        assertThat(rig.relay("peek", "ads", "-n", "1").orThrow().stdout()).contains("Ada", "a.jpg");
        RelayProcess run = rig.start("run");
        topic.awaitEqual(Ads.ORACLE);
        assertThat(rig.relay("verify", "ads").orThrow().stdout()).contains("no row differs");

        assertThat(rig.relay("backfill", "ads", "--where", "seller_id = 1")
                        .orThrow()
                        .stdout())
                .contains("2 rows");
        List<Published> again = topic.awaitEqual(Ads.ORACLE);
        assertThat(again).extracting(Published::key).containsExactly("{\"id\":1}", "{\"id\":2}");

        try (KafkaProducer<String, String> other = new KafkaProducer<>(
                Map.of("bootstrap.servers", rig.kafka.brokers()), new StringSerializer(), new StringSerializer())) {
            Published first = again.get(0);
            other.send(new ProducerRecord<>(
                            rig.topic,
                            null,
                            first.key(),
                            first.value().replace("Ada", "Eve"),
                            first.raw().headers()))
                    .get();
        }
        assertThat(rig.relay("verify", "ads", "--repair").stdout()).contains("{\"id\":1} is missing or different");
        topic.awaitEqual(Ads.ORACLE);

        run.close();
        eventually(() -> rig.relay("teardown", "ads", "--force").orThrow());
        assertThat(rig.staging.number("select count(*) from relay.links")).isZero();
    }

    @Test
    void recoverSendsOnlyTheDocumentsThatDifferAndRenewsTheLinks() {
        RelayProcess first = rig.setUp(Ads.PIPELINE).start("run");
        topic.awaitEqual(Ads.ORACLE);
        first.terminate();
        eventually(
                () -> rig.primary.execute(
                        "select pg_drop_replication_slot(slot_name) from pg_replication_slots where database = current_database()"));
        rig.primary.execute("update photos set ad_id = 3 where id = 1; delete from ads where id = 4");

        rig.relay("recover", "ads").orThrow();
        rig.start("run");

        assertThat(topic.awaitEqual(Ads.ORACLE))
                .extracting(Published::key)
                .containsExactlyInAnyOrder("{\"id\":1}", "{\"id\":3}", "{\"id\":4}");
        assertThat(change("delete from photos where id = 1"))
                .extracting(Published::key)
                .containsExactly("{\"id\":3}");
    }

    @Test
    void aDocumentThatCannotBeBuiltIsADeadLetterUntilAChangeMendsIt() {
        rig.primary.execute("insert into photos values (2, 1, 'second.jpg'), (3, 3, repeat('x', 34000000))");
        rig.setUp(Ads.PIPELINE.replace(", many: true", "")).start("run");
        eventually(() -> assertThat(rig.relay("dead", "list", "ads").stdout())
                .contains("matches several rows", "larger than the limit of 32"));

        rig.primary.execute("delete from photos where id in (2, 3)");

        topic.awaitEqual(Ads.ORACLE.replace("coalesce(jsonb_agg(to_jsonb(p) order by p.id), '[]')", "to_jsonb(p)"));
        assertThat(rig.staging.number("select count(*) from relay.dead_letters"))
                .isZero();
    }

    @Test
    void doctorNamesEachMissingIndexAndRefusesWhatCannotWork() {
        rig.primary.execute("""
                drop index photos_ad_id_idx;
                create table visits (ad_id int); create table stars (id int primary key, ad_id int, weight real)
                """);
        RelayProcess.Result advice = rig.configure(Ads.PIPELINE.replace(
                        "seller: {table: sellers, match: {seller_id: id}, exclude_columns: [iban]}",
                        "stars: {table: stars, match: {id: ad_id}, many: true}"))
                .relay("doctor");
        assertThat(advice.stdout() + advice.stderr())
                .contains("CREATE INDEX ON public.photos (ad_id)", "CREATE INDEX CONCURRENTLY ON public.stars (ad_id)");

        Map.of(
                        "table: photo, match: {id: ad_id}",
                        "Did you mean \"public.photos\"",
                        "table: visits, match: {id: ad_id}",
                        "Give it a primary key",
                        "table: photos, match: {id: ad}",
                        "source.embed.photos.match names the column \"ad\"",
                        "table: photos, match: {id: url}",
                        "compares id (integer) with url (text)",
                        "table: stars, match: {id: weight}",
                        "type real",
                        "table: photos, match: {id: ad_id}, mask: {uri: redact}",
                        "names the column \"uri\"",
                        "table: photos, match: {id: ad_id}, where: title = ''",
                        "source.embed.photos.where fails",
                        "table: photos, match: {id: ad_id}, where: url < now()::text",
                        "where reads now",
                        "table: photos, match: {id: ad_id}, where: id in (select id from ads)",
                        "where reads the table public.ads")
                .forEach((embed, message) -> {
                    RelayProcess.Result setup = rig.configure(
                                    Ads.PIPELINE.replace("table: photos, match: {id: ad_id}", embed))
                            .relay("setup");
                    assertThat(setup.exitCode()).as(embed).isOne();
                    assertThat(setup.stderr()).contains(message);
                });
        assertThat(rig.configure(Ads.PIPELINE.replace("table: ads", "table: ads\n    mask: {id: redact}"))
                        .relay("setup")
                        .stderr())
                .contains("cannot be left out, masked");
        String deep = "{table: ads, match: {id: id}, embed: {a: ".repeat(10) + "{table: ads, match: {id: id}}"
                + "}}".repeat(10);
        assertThat(rig.configure(Ads.PIPELINE.replace("{table: photos, match: {id: ad_id}, many: true}", deep))
                        .relay("setup")
                        .stderr())
                .contains("is too deep");
    }

    @Test
    void anOrdinaryChangeOvertakesAFanOutWhichOutlastsAKill() {
        rig.primary.execute("insert into ads select n, 2, 'bulk' from generate_series(1000, 3999) n");
        RelayProcess run = rig.setUp(Ads.PIPELINE).start("run");
        topic.awaitEqual(Ads.ORACLE);
        run.close();
        run = rig.setUp(Ads.PIPELINE.replace("  sinks:", "  max_rate: 500\n  sinks:"))
                .start("run");

        rig.primary.execute("update sellers set name = 'Bo B.' where id = 2");
        List<Published> sent = new ArrayList<>();
        eventually(
                () -> assertThat(sent.addAll(topic.poll()) ? sent : List.of()).isNotEmpty());
        rig.primary.execute("update ads set title = 'urgent' where id = 1");
        eventually(() -> {
            sent.addAll(topic.poll());
            assertThat(sent).anyMatch(record -> record.value().contains("urgent"));
        });
        assertThat(sent).hasSizeLessThan(2000);
        assertThat(rig.status().path("backlog").asLong()).isPositive();

        run.kill();
        rig.primary.execute("update sellers set name = 'Bo C.' where id = 2");
        rig.setUp(Ads.PIPELINE).start("run");
        topic.awaitEqual(Ads.ORACLE);
    }

    @Test
    @Tag("long")
    void aRowThatGoesBeforeItsLinkIsCopiedStillLeavesItsDocument() {
        rig.setUp(Ads.PIPELINE).drain().orThrow();
        // This is how staging stands when a copy of the photos has yet to reach the row.
        rig.staging.execute("""
                delete from relay.links where level in (select id from relay.tree_levels where place like '%photos%');
                insert into relay.copies (pipeline, schema_name, table_name, done, empty_first, replay, estimate)
                values ('ads', 'public', 'photos', '{}', false, false, 0)
                """);
        rig.primary.execute("delete from photos where id = 1");

        rig.start("run");

        topic.awaitEqual(Ads.ORACLE);
    }
}
