package dev.relay.delivery;

import static dev.relay.testing.Rig.eventually;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.TcpProxy;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.sql.Connection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Guarantee 13: a sink that is down delays no other, and catches up in order. */
class IndependentSinksIT {
    private static final String SINKS = """
              sinks:
                - {type: kafka, name: up, brokers: "$BROKERS", topic: $TOPIC}
                - {type: kafka, name: down, brokers: "%s", topic: $TOPIC.down}
            """;

    private static final String LOG = "p:\n  source: {type: log, url: \"$PRIMARY\", table: log, key: [k]}\n" + SINKS;
    private static final String MIRROR = "p:\n  source: {type: tables, url: \"$PRIMARY\"}\n" + SINKS;

    /** The second sink's way to the broker, which is closed at first. */
    @AutoClose
    private final TcpProxy link = TcpProxy.to(SharedServers.kafka().port());

    private final String behindLink = "127.0.0.1:" + link.port();

    @BeforeEach
    void cutTheLink() {
        link.refuse();
    }

    private static void insert(Rig rig, int rows) {
        rig.primary.execute("insert into log (k) select n % 40 from generate_series(1, " + rows + ") n");
    }

    /** Each key's ids, in the order of their arrival. */
    private static Map<String, List<String>> byKey(List<Published> events) {
        return events.stream()
                .collect(groupingBy(event -> event.json().path("k").asText(), mapping(Published::id, toList())));
    }

    private static Map<String, List<String>> written(Rig rig) {
        return rig.primary.column("select k || ' ' || id from log order by id").stream()
                .map(row -> row.split(" "))
                .collect(groupingBy(row -> row[0], mapping(row -> row[1], toList())));
    }

    /** A mirror's keys, as a reader has them who applies the records in the order of the queue. */
    private static Set<Integer> liveKeys(Rig rig, String topic) {
        Set<Integer> keys = new HashSet<>();
        rig.published(topic).stream()
                .filter(change -> change.value() != null)
                .sorted(Comparator.comparing(change -> Long.valueOf(change.id().replaceFirst(".*-", ""))))
                .forEach(change -> {
                    switch (change.json().path("op").asText()) {
                        case "t" -> keys.clear();
                        case "d" ->
                            keys.remove(Json.parse(change.key()).path("id").asInt());
                        default -> keys.add(change.json().at("/after/id").asInt());
                    }
                });
        return keys;
    }

    private static List<String> backlogs(Rig rig) {
        return rig.staging.column("select sink || ' ' || events from relay.sink_backlog order by sink");
    }

    /** To a read that has waited for a rewrite, the queue looks empty. A column's new type may need one. */
    @Test
    void aReadThatWaitsForARewriteOfTheQueueSkipsNoRow() throws Exception {
        link.resume();
        try (Rig rig = new Rig().withLog(LOG.formatted(behindLink))) {
            RelayProcess relay = rig.start("run");
            insert(rig, 10);
            rig.awaitPublished(10);
            rig.awaitBacklog(0);
            relay.freeze();
            insert(rig, 100);
            rig.awaitBacklog(100);
            try (Connection rewrite =
                    rig.staging.begin("alter table log alter relay_at type timestamptz using now()")) {
                relay.thaw();
                String waiting = "select count(*) from pg_stat_activity where datname = current_database()"
                        + " and wait_event_type = 'Lock' and query like 'copy%'";
                eventually(() -> assertThat(rig.staging.number(waiting)).isPositive());
                rewrite.commit();
            }

            rig.awaitBacklog(0);
            assertThat(byKey(rig.published())).isEqualTo(written(rig));
            assertThat(byKey(rig.published(rig.topic + ".down"))).isEqualTo(written(rig));
        }
    }

    /** A number's lane goes by its digits, and a text's by all of it, so retyping the key moves these rows. */
    @ParameterizedTest
    @ValueSource(strings = {"add column more text", "alter column k type text"})
    void aChangeOfColumnsRepeatsNothingWhereSomeLanesAreAhead(String change) throws Exception {
        try (Rig rig = new Rig()) {
            rig.primary.execute("create table log (id bigserial primary key, k numeric(9, 2))");
            link.resume();
            rig.setUp(LOG.formatted(behindLink));
            RelayProcess first = rig.start("run");
            rig.awaitWorkers(1);
            first.terminate();
            insert(rig, 80);
            rig.awaitBacklog(80);
            // As if the worker of half the lanes had sent its rows, and the other none.
            rig.staging.execute(
                    "update relay.sinks set checkpoints = array_fill(80::int8, '{32}') || checkpoints[33:] where name = 'up'");
            List<String> unsent = rig.staging.column(
                    "select id from log where hashtext(translate(k::text, '-.0', '')) & 63 >= 32 order by id");

            rig.primary.execute("alter table log " + change);
            rig.relay("setup").orThrow();
            rig.drain().orThrow();

            assertThat(unsent).hasSizeBetween(1, 79);
            assertThat(rig.published().stream().map(Published::id)).containsExactlyElementsOf(unsent);
        }
    }

    @Test
    void aHealthySinkGetsEveryEventOnceWhileAnotherIsDownAndTheFleetChanges() throws Exception {
        try (Rig rig = new Rig().withLog(LOG.formatted(behindLink))) {
            RelayProcess first = rig.start("run", "--workers", "3");
            insert(rig, 80);
            rig.awaitPublished(80);
            eventually(() -> assertThat(backlogs(rig)).containsExactly("down 80", "up 0"));
            assertThat(rig.status()
                            .path("sinks")
                            .valueStream()
                            .map(sink -> sink.path("name").asText() + " " + sink.path("backlog")))
                    .containsExactlyInAnyOrder("up 0", "down 80");
            assertThat(rig.relay("status").stdout()).contains("sink down: backlog 80, oldest");
            assertThat(rig.relay("peek", "p").orThrow().stdout())
                    .contains("\"down\"")
                    .doesNotContain("\"up\"");
            assertThat(rig.staging.number("select count(relay_done) from log"))
                    .as("rewritten rows")
                    .isZero();

            first.terminate();
            insert(rig, 120);
            link.resume();
            rig.drain().orThrow();

            assertThat(byKey(rig.published())).isEqualTo(written(rig));
            assertThat(byKey(rig.published(rig.topic + ".down"))).isEqualTo(written(rig));
            assertThat(rig.staging.number("select count(*) from log")).isZero();
        }
    }

    @Test
    void aReplayThatCommitsAfterLaterRowsReachesEverySinkAndHoldsUpNone() throws Exception {
        try (Rig rig = new Rig().withLog(LOG.formatted("$BROKERS"))) {
            rig.start("run");
            try (Connection slow = rig.staging.begin("insert into log (id, k) values (900, 1)")) {
                insert(rig, 3);
                rig.awaitPublished(3);
                rig.awaitBacklog(0);
                slow.commit();
            }
            rig.awaitPublished(4);
            rig.awaitBacklog(0);

            assertThat(List.of(rig.topic, rig.topic + ".down"))
                    .allSatisfy(topic -> assertThat(rig.published(topic))
                            .map(Published::id)
                            .containsExactlyInAnyOrder("1", "2", "3", "900"));
        }
    }

    @Test
    @Tag("long")
    void removingASinkThatIsBehindEmptiesTheQueueAndRepeatsNothing() throws Exception {
        try (Rig rig = new Rig().withLog(LOG.formatted(behindLink))) {
            RelayProcess worker = rig.start("run");
            insert(rig, 50);
            rig.awaitPublished(50);
            worker.terminate();

            insert(rig, 5);
            rig.setUp(LOG.substring(0, LOG.lastIndexOf("    - {"))).drain().orThrow();

            assertThat(byKey(rig.published())).isEqualTo(written(rig));
            assertThat(backlogs(rig)).containsExactly("up 0");
        }
    }

    @Test
    @Tag("long")
    void eachSinkOfAMirrorPassesATruncateAndSweepsAtItsOwnPace() throws Exception {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create table t (id int primary key) partition by list (id);
                    create table odd partition of t for values in (1, 3); create table rest partition of t default;
                    insert into t select generate_series(10, 60)
                    """);
            rig.setUp(MIRROR.formatted(behindLink));
            RelayProcess first = rig.start("run", "--workers", "2");
            rig.primary.execute("truncate t; insert into t values (1), (2), (20)");
            eventually(() -> assertThat(liveKeys(rig, rig.topic)).containsExactlyInAnyOrder(1, 2, 20));
            rig.primary.execute("drop table odd");
            eventually(() -> assertThat(liveKeys(rig, rig.topic)).containsExactlyInAnyOrder(2, 20));

            first.terminate();
            link.resume();
            rig.drain().orThrow();
            assertThat(liveKeys(rig, rig.topic + ".down")).containsExactlyInAnyOrder(2, 20);
            rig.relay("verify", "p").orThrow();
        }
    }
}
