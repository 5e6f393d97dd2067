package dev.relay.source.tree;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoCollection;
import dev.relay.sandbox.Pagila;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.SearchServer;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.regex.Pattern;
import org.bson.Document;
import org.bson.json.JsonMode;
import org.bson.json.JsonWriterSettings;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The films of a rental shop, in three kinds of sink at once. */
@Tag("long")
class FilmDocumentsIT {
    private static final Duration PATIENCE = Duration.ofMinutes(4);

    private static final String PIPELINE = """
            films:
              source:
                type: documents
                url: "$PRIMARY"
                table: film
                embed:
                  language: {table: language, match: {language_id: language_id}}
                  categories:
                    table: category
                    through: {table: film_category, match: {film_id: film_id}}
                    match: {category_id: category_id}
                    many: true
                  actors:
                    table: actor
                    through: {table: film_actor, match: {film_id: film_id}}
                    match: {actor_id: actor_id}
                    many: true
                    order_by: [last_name]
                  inventory: {table: inventory, match: {film_id: film_id}, many: true}
              sinks:
                - {type: kafka, brokers: "$BROKERS", topic: $TOPIC}
                - {type: mongodb, url: "$MONGO", database: $TOPIC}
                - {%s, index: $TOPIC}
            """;

    private static final String ORACLE = """
            select jsonb_build_object('film_id', film_id), to_jsonb(f) || jsonb_build_object(
                'language', (select to_jsonb(l) from language l where l.language_id = f.language_id),
                'categories', (select coalesce(jsonb_agg(to_jsonb(c) order by category_id), '[]')
                               from film_category x join category c using (category_id) where x.film_id = f.film_id),
                'actors', (select coalesce(jsonb_agg(to_jsonb(a) order by last_name, actor_id), '[]')
                           from film_actor x join actor a using (actor_id) where x.film_id = f.film_id),
                'inventory', (select coalesce(jsonb_agg(to_jsonb(i) order by inventory_id), '[]')
                              from inventory i where i.film_id = f.film_id))
            from film f
            """;

    /** Each # is a random number up to 15. */
    private static final List<String> WRITES = List.of(
            "update film set rental_rate = #.99, language_id = 1 + # % 2 where film_id = #",
            "update language set name = 'Tongue #' where language_id = 2",
            "update category set name = 'Genre #' where category_id = #",
            "update actor set last_name = 'Name #' where actor_id = #",
            "insert into film_actor (actor_id, film_id) values (#, #) on conflict do nothing",
            "delete from film_actor where film_id = # and actor_id % 3 = 0",
            "insert into film_category (category_id, film_id) values (#, #) on conflict do nothing",
            "delete from film_category where film_id = #",
            "update inventory set film_id = # where inventory_id = #",
            "insert into inventory (film_id, store_id) select #, min(store_id) from store",
            "insert into film (title, language_id, fulltext) values ('New #', 1, 'new')",
            "delete from film where title = 'New #'");

    @Test
    void filmsEqualSqlInEverySinkAfterWritesAtEveryLevelUnderKills() throws IOException {
        SearchServer search = SharedServers.openSearch();
        try (Rig rig = new Rig();
                DocumentTopic topic = new DocumentTopic(rig);
                MongoClient mongo = SharedServers.mongo().client()) {
            Pagila.load(rig.primary.server(), rig.primary.name());
            rig.setUp(PIPELINE.formatted(search.sinkSettings()));
            Random random = new Random(17);
            RelayProcess run = rig.start("run");
            for (int round = 0; round < 3; round++) {
                long delivered = delivered(rig);
                // The kill comes in the middle of the writes, once this process has delivered some of them.
                await().atMost(PATIENCE)
                        .pollInterval(Duration.ofMillis(500))
                        .pollInSameThread()
                        .untilAsserted(() -> {
                            write(rig, random);
                            assertThat(delivered(rig)).isGreaterThan(delivered);
                        });
                write(rig, random);
                run.kill();
                write(rig, random);
                run = rig.start("run");
            }
            RelayProcess drain = rig.start("run", "--until-empty");
            assertThat(drain.awaitExit(PATIENCE)).as(drain.log()).isZero();

            topic.awaitEqual(ORACLE);
            Map<String, JsonNode> films =
                    rig.primary.json("select film from (" + ORACLE + ") pairs (key, film)").stream()
                            .collect(toMap(film -> film.get("film_id").asText(), film -> film));
            assertThat(search.documents(rig.topic)).isEqualTo(films);
            MongoCollection<Document> collection = mongo.getDatabase(rig.topic).getCollection("film");
            assertThat(collection.find().map(FilmDocumentsIT::asJson).into(new ArrayList<>()))
                    .containsExactlyInAnyOrderElementsOf(films.values().stream()
                            .map(FilmDocumentsIT::withMillis)
                            .toList());
            assertThat(rig.relay("verify", "films").orThrow().stdout()).contains("no row differs");
        }
    }

    private static long delivered(Rig rig) {
        return rig.staging.number("select min(relay.checkpoint(pipeline, name)) from relay.sinks");
    }

    private static void write(Rig rig, Random random) {
        String sql = String.join(";\n", WRITES);
        rig.primary.execute(
                Pattern.compile("#").matcher(sql).replaceAll(place -> String.valueOf(1 + random.nextInt(15))));
    }

    /** A timestamp must be a date in MongoDB at every level, or it would not come out as a number here. */
    private static JsonNode asJson(Document film) {
        film.keySet().removeIf(name -> name.startsWith("_"));
        return Json.parse(film.toJson(JsonWriterSettings.builder()
                .outputMode(JsonMode.RELAXED)
                .dateTimeConverter((millis, out) -> out.writeNumber(millis.toString()))
                .decimal128Converter((number, out) -> out.writeNumber(number.toString()))
                .build()));
    }

    private static JsonNode withMillis(JsonNode film) {
        return Json.parse(Pattern.compile("(?<=\"last_update\":)\"([^\"]+)\"")
                .matcher(film.toString())
                .replaceAll(time -> String.valueOf(Instant.parse(time.group(1)).toEpochMilli())));
    }
}
