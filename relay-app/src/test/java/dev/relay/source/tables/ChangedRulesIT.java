package dev.relay.source.tables;

import static dev.relay.source.tables.RulesIT.createTopics;
import static dev.relay.source.tables.RulesIT.pipeline;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.testing.Db;
import dev.relay.testing.Rig;
import dev.relay.testing.Secrets;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class ChangedRulesIT {
    @Test
    @Tag("long")
    void changedRulesOrAChangedKeyCorrectTheSinks() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute(Secrets.HASHED + """
                    create table a (id int primary key, email text, n int); create table b (id int primary key, n int);
                    insert into a select n, 'a' || n, n from generate_series(1, 6) n; insert into b values (1, 1);
                    """);
            createTopics(rig, "a", "b");
            rig.setUp(pipeline("pepper", "a: {where: n <= 4}\nb: {mask: {id: hash}}"));
            rig.setUp(pipeline(
                    "salt", "a: {where: n > 2, mask: {email: hash}, exclude_columns: [n]}\nb: {mask: {id: hash}}"));
            rig.drain().orThrow();
            Mirrors.assertHolds(
                    rig, "a", "select to_jsonb(t) from (select id, hashed(email, 'salt') email from a where n > 2) t");
            Mirrors.assertHolds(rig, "b", "select to_jsonb(t) from (select hashed(id, 'salt') id, n from b) t");

            rig.setUp(pipeline("salt", "a: {where: 12 / n > 0}"));
            rig.primary.execute("update a set n = 0 where id = 1; update a set n = 7 where id = 2");
            rig.drain();
            assertThat(rig.relay("dead", "list", "m").stdout()).contains("SQLSTATE 22012");
            rig.primary.execute("update a set n = 1 where id = 1");
            rig.drain().orThrow();
            assertThat(rig.status().get("dead_letters").asInt()).isZero();
            Mirrors.assertEqual(rig, "a");
            Mirrors.assertEqual(rig, "b");
        }
    }

    @Test
    @Tag("long")
    void newRulesAlsoCorrectSinksWithTypedColumns() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute(Secrets.HASHED + """
                    create table a (id int primary key, ssn text not null, pin int not null default 5, born date, n int);
                    create table b (id int primary key, n int);
                    insert into a select n, 'SECRET', n, '2001-02-03', n from generate_series(1, 4) n; insert into b values (1, 1);
                    """);
            createTopics(rig, "a", "b");
            Db warehouse = Db.on(rig.primary.server());
            String sinks = "{table}\", format: debezium}\n    - {type: sql, url: \"" + warehouse.url() + "\"}";
            rig.setUp(pipeline("pepper", "a: {}").replace("{table}\"}", sinks));
            rig.drain().orThrow();
            String rules =
                    "a: {exclude_columns: [ssn], mask: {pin: hash, born: redact}, where: n > 1}\nb: {mask: {id: hash}}";
            rig.setUp(pipeline("pepper", rules).replace("{table}\"}", sinks));
            rig.primary.execute("update a set n = 0 where id = 2; insert into b values (2, 2)");
            rig.drain().orThrow();

            Map.of(
                            "a",
                                    "select to_jsonb(t) from (select id, hashed(pin) pin, '***' born, n from a where n > 1) t",
                            "b", "select to_jsonb(t) from (select hashed(id) id, n from b) t")
                    .forEach((table, query) -> {
                        Mirrors.assertHolds(rig, table, query);
                        assertThat(warehouse.json("select to_jsonb(t) from " + table + " t"))
                                .containsExactlyInAnyOrderElementsOf(rig.primary.json(query));
                    });
            rig.relay("verify", "m").orThrow();
        }
    }
}
