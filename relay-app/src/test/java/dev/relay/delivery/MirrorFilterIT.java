package dev.relay.delivery;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.testing.ByKey;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One mirror with a sink for each form of {@code where}. The tables differ only in their replica identity. */
class MirrorFilterIT {
    private static final String GERMAN = "after::jsonb ->> 'c' = 'DE'";
    private static final Map<String, String> FILTERS = Map.ofEntries(
            Map.entry("plain", GERMAN),
            Map.entry("coalesced", "coalesce(after, before)::jsonb ->> 'c' = 'DE'"),
            Map.entry("nullable", "after is null or " + GERMAN),
            Map.entry("either", GERMAN + " or before::jsonb ->> 'c' = 'DE'"),
            Map.entry("generated", "after::jsonb ->> 'low' = 'de'"),
            Map.entry("toasted", "after::jsonb ->> 'big' like 'x%'"),
            Map.entry("table", "table_name = 'a' and " + GERMAN),
            Map.entry("named", "concat(schema_name, '.', table_name) = 'public.a' and " + GERMAN),
            Map.entry("undeleted", "op <> 'd' and " + GERMAN),
            Map.entry("removals", "after is null"),
            Map.entry("transition", "before::jsonb ->> 'c' = 'DE' and after::jsonb ->> 'c' = 'US'"),
            Map.entry("keys", "(key::jsonb ->> 'id')::numeric < 3"));

    private static Rig rig;
    private static List<JsonNode> peeked;

    @BeforeAll
    static void deliver() {
        rig = new Rig(15);
        rig.primary.execute("""
                create table a (id numeric primary key, c text, big text, low text generated always as (lower(c)) stored);
                create table b (id numeric primary key, c text, big text); alter table b replica identity full;
                create table emptied (id int primary key, c text);
                create function noise() returns text return (select string_agg(md5(n::text), '') from generate_series(1, 200) n);
                insert into a select n, case when n <= 5 then 'DE' else 'US' end, repeat('x', n % 2) || noise() from generate_series(1, 9) n;
                insert into b select id, c, big from a;
                """);
        rig.setUp("""
                p:
                  source: {type: tables, url: "$PRIMARY"}
                  sinks:
                    - {type: mongodb, url: "$MONGO", database: $TOPIC, collection: "{table}", where: "%s"}
                """.formatted(GERMAN)
                + FILTERS.entrySet().stream()
                        .map(filter ->
                                "    - {type: kafka, name: %1$s, brokers: \"$BROKERS\", topic: $TOPIC.%1$s, where: \"%2$s\"}\n"
                                        .formatted(filter.getKey(), filter.getValue()))
                        .collect(Collectors.joining())
                        .replace("topic: $TOPIC.", "topic: \"$TOPIC.{table}.")
                        .replace(", where", "\", where"));
        rig.drain().orThrow();
        for (String table : List.of("a", "b")) {
            rig.primary.execute("""
                    delete from T where id in (1, 9);
                    update T set c = 'US' where id = 2;
                    update T set c = 'DE' where id = 6;
                    update T set id = 3.0 where id = 3;
                    update T set id = 4.0, c = 'US' where id = 4;
                    update T set id = 17, c = 'DE' where id = 7;
                    update T set big = 'y' || noise() where id = 5;
                    insert into T (id, c) values (20, 'US');
                    """.replace("T", table));
        }
        rig.primary.execute("insert into emptied values (1, 'DE'); truncate emptied");
        rig.drain().orThrow();
        // These stand for a row that an earlier release left downstream, and that a backfill now meets.
        rig.relay("backfill", "p", "--table", "a", "--where", "id = 8", "--sink", "plain")
                .orThrow();
        peeked = rig.relay("peek", "p")
                .orThrow()
                .stdout()
                .lines()
                .map(Json::parse)
                .toList();
    }

    @AfterAll
    static void close() throws IOException {
        rig.close();
    }

    private static List<Published> records(String table, String sink) {
        return rig.published(rig.topic + "." + table + "." + sink);
    }

    private static List<String> ops(String table, String sink) {
        return records(table, sink).stream()
                .filter(record -> record.value() != null)
                .map(record -> record.json().get("op").asText() + " " + record.key())
                .toList();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            plain     | a b | c = 'DE'
            coalesced | a b | c = 'DE'
            nullable  | a b | c = 'DE'
            either    | a b | c = 'DE'
            generated | a   | c = 'DE'
            toasted   | a b | big like 'x%'
            table     | a   | c = 'DE'
            named     | a   | c = 'DE'
            keys      | a b | id < 3
            """)
    void aTopicReadByKeyHasExactlyTheRowsThatMatch(String sink, String tables, String oracle) {
        for (String table : tables.split(" ", -1)) {
            assertThat(ByKey.rows(records(table, sink)))
                    .as(table)
                    .containsExactlyInAnyOrderElementsOf(
                            rig.primary.json("select to_jsonb(t) from " + table + " t where " + oracle));
        }
    }

    @Test
    void aCollectionHasExactlyTheRowsThatMatchWithTheirToastValues() {
        for (String table : List.of("a", "b")) {
            assertThat(SharedServers.mongo()
                            .client()
                            .getDatabase(rig.topic)
                            .getCollection(table)
                            .find()
                            .map(row -> row.get("id") + " " + row.get("c") + " " + row.get("big"))
                            .into(new ArrayList<>()))
                    .containsExactlyInAnyOrderElementsOf(
                            rig.primary.column("select concat_ws(' ', id, c, big) from " + table + " where c = 'DE'"));
        }
    }

    @Test
    void theValuesOfARowThatDoesNotMatchNeverReachTheSink() {
        assertThat(records("b", "plain"))
                .filteredOn(record -> record.value() != null
                        && record.json().get("op").asText().equals("d"))
                .isNotEmpty()
                .noneMatch(record -> record.value().contains("US"));
    }

    @Test
    void aFirstCopyOrAnInsertThatDoesNotMatchSendsNothing() {
        assertThat(records("a", "plain")).map(Published::key).doesNotContain("{\"id\":8}", "{\"id\":20}");
    }

    @Test
    void aConditionOnTheTableOrTheOpStillChoosesChanges() {
        assertThat(rig.staging.number("select count(*) from relay.dead_letters"))
                .isZero();
        assertThat(records("b", "table")).isEmpty();
        assertThat(records("b", "named")).isEmpty();
        assertThat(ops("a", "undeleted")).isNotEmpty().noneMatch(op -> op.startsWith("d"));
    }

    @Test
    void aConditionForDeletesAloneGetsEachOfThemAndNothingElse() {
        assertThat(ops("a", "removals"))
                .containsExactlyInAnyOrder(
                        "d {\"id\":1}", "d {\"id\":9}", "d {\"id\":3}", "d {\"id\":4}", "d {\"id\":7}");
    }

    @Test
    void aConditionOnATransitionGetsThatUpdateAlone() {
        assertThat(ops("b", "transition")).containsExactly("u {\"id\":2}");
    }

    @Test
    void aTruncatePasses() {
        assertThat(ops("emptied", "plain")).contains("t null");
        assertThat(ops("emptied", "keys")).contains("t null");
    }

    @Test
    void peekShowsTheDeleteForABackfilledRowThatDoesNotMatch() {
        assertThat(peeked)
                .map(line -> line.at("/value/op").asText() + " " + line.at("/value/before"))
                .containsExactly("d {\"id\":8}");
    }
}
