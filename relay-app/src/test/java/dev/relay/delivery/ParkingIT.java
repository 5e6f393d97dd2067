package dev.relay.delivery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import org.junit.jupiter.api.Test;

/** What happens to an event on its way into the dead letters. */
class ParkingIT {
    @Test
    void theFollowersOfAParkedKeyAreNotEnrichedUntilTheyAreRetried() throws Exception {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create table child (k int, n int, note text); create index on child (k);
                    insert into child select 1, n, repeat('x', 1000) from generate_series(1, 5000) n;
                    insert into child select n, 1, 'small' from generate_series(2, 9999) n; analyze child;
                    """);
            rig.withLog("""
                    p:
                      source: {type: log, url: "$PRIMARY", table: log, key: [k]}
                      enrich: {children: {query: select * from child, match: {k: k}, many: true}}
                      sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC}]
                    """);
            rig.primary.execute(
                    "insert into log (k) select 1 from generate_series(1, 100); insert into log (k) values (2)");
            rig.drain();
            assertThat(rig.published()).map(Published::key).containsExactly("2");

            // A lookup of any key would now fail, and stop the pipeline.
            rig.primary.execute(
                    "alter table child rename to away; insert into log (k) select 1 from generate_series(1, 200)");
            rig.awaitBacklog(200);
            var run = rig.start("run");
            rig.awaitBacklog(0);
            assertThat(rig.staging.number("select count(*) from relay.dead_letters"))
                    .isEqualTo(300);
            assertThat(run.log()).doesNotContain("does not exist");

            rig.primary.execute("alter table away rename to child; delete from child where n > 2");
            rig.relay("dead", "retry", "p", "--all").orThrow();
            assertThat(rig.awaitPublished(301))
                    .filteredOn(record -> record.key().equals("1"))
                    .map(record -> record.json().get("children").size())
                    .hasSize(300)
                    .containsOnly(2);
        }
    }

    @Test
    void aMirrorsHeavyKeyHoldsNoOtherUpAndIsFreedByARowThatFits() throws Exception {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create table parent (id int primary key, n int); create table child (id int, note text);
                    insert into child select 1, repeat('x', 1000) from generate_series(1, 5000);
                    """);
            rig.setUp("""
                    p:
                      source: {type: tables, url: "$PRIMARY", include: [public.parent]}
                      enrich: {children: {query: select * from child, match: {id: id}, many: true}}
                      sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC}]
                    """);
            rig.primary.execute("insert into parent values (1, 0);" + "update parent set n = n + 1;".repeat(200)
                    + "insert into parent values (2, 0)");
            rig.start("run");
            assertThat(rig.awaitPublished(1)).map(Published::key).containsExactly("{\"id\":2}");

            rig.primary.execute("delete from child; update parent set n = -1 where id = 1");

            assertThat(rig.awaitPublished(2).get(1).json().get("after"))
                    .isEqualTo(Json.parse("{\"id\":1,\"n\":-1,\"children\":[]}"));
            Rig.eventually(() -> assertThat(rig.staging.column("select key from relay.dead_letters"))
                    .isEmpty());
        }
    }

    @Test
    void eachSinkThatRejectsAnEventRecordsItsOwnReason() throws Exception {
        try (Rig rig = new Rig()) {
            rig.withLog("""
                    p:
                      source: {type: log, url: "$PRIMARY", table: log, key: [k]}
                      sinks:
                        - {type: kafka, name: a, brokers: "$BROKERS", topic: $TOPIC, where: 1 / k = 1}
                        - {type: kafka, name: b, brokers: "$BROKERS", topic: $TOPIC, where: note::int = 1}
                    """);
            rig.primary.execute("insert into log (k, note) values (0, 'x')");
            rig.awaitBacklog(1);

            assertThat(rig.relay("peek", "p").orThrow().stdout().lines())
                    .satisfiesExactly(
                            line -> assertThat(line).contains("\"a\"", "division by zero"),
                            line -> assertThat(line).contains("\"b\"", "invalid input syntax"));
        }
    }
}
