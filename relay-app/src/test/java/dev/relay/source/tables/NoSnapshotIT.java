package dev.relay.source.tables;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.testing.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NoSnapshotIT {
    private static final String PIPELINE = """
            m:
              source: {type: tables, url: "$PRIMARY", snapshot: never, exclude: [%s], tables: {item: {where: n < 5}}}
              sinks:
                - {type: kafka, brokers: "$BROKERS", topic: $TOPIC}
            """;

    @Test
    void onlyRowsWrittenAfterSetupAreSentUntilABackfillAsksForTheRest() throws IOException {
        try (Rig rig = Replayed.rig(18)) {
            rig.primary.execute("""
                    create table item (id int primary key, n int);
                    create table included (id int primary key, n int);
                    create table bag (n int); alter table bag replica identity full;
                    insert into item values (1, 0), (2, 0), (3, 0), (4, 9); insert into included values (1, 0); insert into bag values (0);
                    """);
            rig.setUp(PIPELINE.formatted("included"));
            rig.primary.execute("""
                    update item set n = 1 where id = 2; insert into bag values (0); update item set n = 9 where id > 2;
                    create table created (id int primary key, n int); insert into created values (1, 2);
                    """);
            rig.kafka.createTopic(rig.topic + ".new", 1, Map.of());
            rig.setUp(PIPELINE.formatted("")
                    + "    - {type: kafka, name: added, brokers: \"$BROKERS\", topic: $TOPIC.new}\n");
            rig.primary.execute("insert into included values (2, 3)");
            rig.drain().orThrow();

            assertThat(sent(rig, rig.topic))
                    .containsExactlyInAnyOrder(
                            "item u {\"id\":2,\"n\":1}",
                            "item d null",
                            "bag c {\"n\":0}",
                            "created r {\"id\":1,\"n\":2}",
                            "included c {\"id\":2,\"n\":3}");
            assertThat(sent(rig, rig.topic + ".new")).noneMatch(row -> row.matches("(item|included|bag) r .*"));
            // The row that was never sent has the number 1.
            assertThat(rig.published()).anyMatch(record -> record.key().endsWith("-2\"}"));

            rig.relay("backfill", "m").orThrow();
            rig.drain().orThrow();
            assertThat(new Replayed(rig.published()).rows("public.item"))
                    .containsExactlyInAnyOrderElementsOf(
                            rig.primary.json("select to_jsonb(item) from item where n < 5"));
            Replayed.assertMirrored(rig, "public.included", "public.bag", "public.created");
        }
    }

    @Test
    void anUpdateThatLeavesALargeValueAloneBringsTheWholeRowThatTheSinkNeverHad(@TempDir Path directory)
            throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create table item (id int primary key, n int, body text);
                    insert into item select id, 0, string_agg(md5(id || '.' || n), '')
                        from generate_series(1, 2) id, generate_series(1, 300) n group by id;
                    """);
            Path script = directory.resolve("changes.js");
            rig.setUp("""
                    m:
                      source: {type: tables, url: "$PRIMARY", snapshot: never}
                      sinks: [{type: file, format: mongo, database: shop, path: "%s"}]
                    """.formatted(script));
            rig.primary.execute("update item set n = 1 where id = 1; update item set id = 3 where id = 2");
            rig.drain().orThrow();

            List<String> lines = Files.readAllLines(script);
            assertThat(rig.primary.column("select body from item"))
                    .hasSize(2)
                    .allSatisfy(body ->
                            assertThat(lines).anyMatch(line -> line.contains("replaceOne") && line.contains(body)));
        }
    }

    private static List<String> sent(Rig rig, String topic) {
        return rig.published(topic).stream()
                .filter(record -> record.value() != null)
                .map(record -> record.json())
                .map(event -> event.at("/source/table").asText() + " "
                        + event.get("op").asText() + " " + event.get("after"))
                .toList();
    }
}
