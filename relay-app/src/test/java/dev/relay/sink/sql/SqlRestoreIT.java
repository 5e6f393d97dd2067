package dev.relay.sink.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.relay.event.EventStream;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.sink.Sink;
import dev.relay.staging.Mirrored;
import dev.relay.staging.SinkInstances;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The sinks here are watched, with a real staging. */
class SqlRestoreIT extends Mirroring {
    private static final List<String> TABLES = List.of("shop.item", "relay_mirror.writes");

    private final Rig rig = new Rig();
    private final Database staging = Database.direct("staging", PostgresUrl.parse(rig.staging.url()));
    private final SinkInstances stores = new SinkInstances(staging, "p");
    private long workers;

    @BeforeEach
    void recordTheStore() {
        rig.primary.execute("create table t (id int primary key)");
        rig.setUp(
                "p: {source: {type: tables, url: \"$PRIMARY\"}, sinks: [{type: kafka, brokers: \"$BROKERS\", topic: $TOPIC}]}");
        staging.execute(new Mirrored(ITEM, "followed", null, null).storeSql("p")
                + stores.replaceSql(
                        Map.of("sql", config(warehouse.url()).instanceId().orElseThrow())));
    }

    @AfterEach
    void closeRig() throws IOException {
        rig.close();
    }

    private Sink worker() {
        return closedAfterwards(config(warehouse.url())
                .destination(new EventStream(ORIGIN, null, List.of()), staging)
                .open(++workers, 0));
    }

    @Test
    void onlyASinkThatHasLostSomethingIsRefusedUntilItIsRepaired() {
        // An earlier release leaves rows and no counter.
        write(put("{_id: 'old', n: 0, tags: [1]}"));
        List<Sink> sinks = List.of(worker(), worker(), worker());
        sinks.stream()
                .map(each -> CompletableFuture.runAsync(
                        () -> IntStream.range(0, 10).forEach(n -> {
                            write(each, List.of(put("{_id: '%s', n: %d}".formatted(sinks.indexOf(each), n))));
                            each.review();
                        }),
                        task -> new Thread(task).start()))
                .toList()
                .forEach(CompletableFuture::join);
        assertThat(rig.staging.number("select writes from relay.stores")).isEqualTo(30);

        // A crash of staging can undo its last commits.
        rig.staging.execute("update relay.stores set writes = 20");
        String version = rig.staging.value("select xmin from relay.stores");
        worker().review();
        assertThat(rig.staging.value("select xmin from relay.stores")).isEqualTo(version);
        assertThat(warehouse.query("select batches from relay_mirror.writes")).containsExactly("30");

        TABLES.forEach(table -> warehouse.run("create table %1$s_dump as select * from %1$s".formatted(table)));
        write(sinks.get(0), List.of(put("{_id: 'late'}")));
        TABLES.forEach(
                table -> warehouse.run("delete from %1$s; insert into %1$s select * from %1$s_dump".formatted(table)));
        assertRefused("has lost writes", () -> write(sinks.get(1), List.of(put("{_id: 'busy'}"))));
        assertRefused("has lost writes", sinks.get(2)::review);
        assertRefused("has lost writes", this::worker);

        assertNoticed("alter table shop.item drop column n", "has lost a column of the table shop.item");
        if (warehouse.isPostgres()) {
            assertNoticed("""
                    create table shop.copy (like shop.item including all); drop table shop.item;
                    alter table shop.copy rename to item""", "the table shop.item dropped, or replaced");
        }
        assertNoticed("drop table shop.item__tags", "the table shop.item__tags dropped");
    }

    private void assertNoticed(String damage, String loss) {
        stores.vouchFor("sql");
        Sink repaired = worker();
        write(repaired, List.of(put("{_id: 'late'}")));
        assertThat(stores.problems()).isEmpty();
        warehouse.run(damage);
        assertRefused(loss, repaired::review);
    }

    private void assertRefused(String loss, Runnable work) {
        assertThatThrownBy(work::run).isInstanceOf(Failure.class).hasMessageContainingAll(loss, "relay setup");
        assertThat(stores.problems().get("sql")).contains(loss);
    }
}
