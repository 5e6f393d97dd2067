package dev.relay.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Pagila;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A whole database, and documents made from it, go to PostgreSQL, MariaDB, OpenSearch and a webhook's receiver. */
@Tag("long")
class PagilaEverywhereIT {
    /** Each is given a number below 1,000,000. */
    private static final List<String> WRITES = List.of(
            "update film set rental_rate = %1$d %% 9999 / 100.0, special_features = array['é\"', null, '%1$d'] where film_id %% 50 = %1$d %% 50",
            "update film set rating = (enum_range(null::mpaa_rating))[1 + %1$d %% 5], release_year = 1950 + %1$d %% 70 where film_id %% 70 = %1$d %% 70",
            "update customer set email = nullif('c%1$d@example.com', email), activebool = not activebool where customer_id %% 40 = %1$d %% 40",
            "update rental set return_date = clock_timestamp() where rental_id %% 300 = %1$d %% 300",
            "update staff set picture = sha256('%1$d'), password = 'a\\b''%1$d😀' where staff_id = 1",
            "update actor set last_name = 'Ö%1$d' where actor_id %% 100 = %1$d %% 100",
            "insert into country (country) values ('Ülke %1$d')",
            "delete from film_actor where (actor_id, film_id) in (select actor_id, film_id from film_actor offset %1$d %% 100 limit 2)",
            "insert into film_actor (actor_id, film_id) values (1 + %1$d %% 10, 1 + %1$d %% 47) on conflict do nothing",
            // A new key, which often moves the row to another partition.
            "update payment set payment_date = '2022-03-01 UTC'::timestamptz + %1$d * interval '7.001 s' where payment_id %% 500 = %1$d %% 500");

    private static final List<String> MIGRATIONS = List.of(
            "alter table customer add loyalty int not null default 3",
            "alter table address rename district to region",
            "alter table film add subtitle text; update film set subtitle = repeat(md5(title), 400) where film_id % 50 = 0",
            "drop view if exists sales_by_store; alter table store alter manager_staff_id type bigint; alter table staff alter username type varchar(200)",
            "alter table address drop address2",
            "alter type mpaa_rating rename value 'NC-17' to 'Adults'",
            "create table review (review_id serial primary key, stars numeric(3, 1), notes jsonb);"
                    + " insert into review (stars, notes) select n / 10.0, jsonb_build_array(n) from generate_series(1, 50) n",
            "truncate film_category; insert into film_category (film_id, category_id) select film_id, 1 from film where film_id % 3 = 0",
            "alter table review alter stars type text using stars || ' stars'",
            "drop table payment_p2022_01 cascade");

    private static final String FILMS = """
              films:
                source:
                  type: documents
                  url: "%s"
                  table: film
                  embed:
                    actors:
                      table: actor
                      through: {table: film_actor, match: {film_id: film_id}}
                      match: {actor_id: actor_id}
                      many: true
                      columns: [actor_id, last_name]
                sinks:
            """;

    /** What that pipeline must give. It is made once Relay has stopped. */
    private static final String FILM_DOCUMENTS = """
            create table film_document as
            select film.*, (select coalesce(jsonb_agg(jsonb_build_object('actor_id', actor_id, 'last_name', last_name) order by actor_id), '[]')
                            from actor join film_actor using (actor_id) where film_id = film.film_id) as actors
            from film;
            alter table film_document add primary key (film_id)""";

    private final Random random = new Random(16);
    private final List<ChildProcess> processes = new ArrayList<>();
    private final Launcher launcher = new Launcher(RelayProcess.repository().resolve("relay-app/target/relay"));
    private Path file;

    @Test
    void everySinkEndsOnTheSourcesRowsUnderWritesMigrationsAndKills() throws IOException {
        try (Postgres server = Postgres.startLocal(18, Map.of());
                Scratch directory = Scratch.create("pagila-everywhere");
                OtherSinks sinks = OtherSinks.start(EnumSet.allOf(SinkType.class), () -> server)) {
            PostgresTables source = new PostgresTables(server, server.createDatabase());
            Pagila.load(server, source.database());
            file = directory.write(
                    "relay.yaml",
                    """
                    staging: %s
                    pipelines:
                      shop:
                        source: {type: tables, url: "%s"}
                        sinks:
                    """.formatted(server.url(server.createDatabase()), server.url(source.database()))
                            + sinks.configuration(SinkServer::mirrorSink)
                            + FILMS.formatted(server.url(source.database()))
                            + sinks.configuration(sink -> sink.documentsSink("film_document")));
            try {
                disturb(source);
                succeed("run", "--until-empty");
                succeed("status");
            } finally {
                processes.forEach(ChildProcess::close);
                saveLogs();
            }

            server.execute(source.database(), FILM_DOCUMENTS);
            assertThat(source.names()).hasSize(17);
            SoftAssertions.assertSoftly(softly -> sinks.servers().forEach(copy -> {
                Tally tally = new Tally();
                source.names().forEach(table -> source.compare(table, copy, tally));
                softly.assertThat(tally.clean())
                        .as("%s:%n%s", copy.name(), tally)
                        .isTrue();
            }));

            // Relay has stopped, so the comparison must now find this one value in each.
            server.execute(source.database(), "update film set length = coalesce(length, 0) + 1 where film_id = 1");
            assertThat(sinks.servers()).allSatisfy(copy -> {
                Tally tally = new Tally();
                source.compare("film", copy, tally);
                assertThat(tally.count(Finding.STALE_LAST)).isOne();
            });
        }
    }

    /** Writes go on from before the first copy until after the last kill. */
    private void disturb(PostgresTables source) {
        AtomicBoolean done = new AtomicBoolean();
        AtomicInteger written = new AtomicInteger();
        CompletableFuture<Void> writer = Waiting.inBackground(() -> {
            Random own = new Random(17);
            while (!done.get()) {
                String write = WRITES.get(written.getAndIncrement() % WRITES.size());
                source.server().execute(source.database(), write.formatted(own.nextInt(1_000_000)));
                Waiting.pause(Duration.ofMillis(200));
            }
        });
        try {
            succeed("setup");
            List<ChildProcess> running = new ArrayList<>(List.of(start("run"), start("run")));
            for (String migration : MIGRATIONS) {
                awaitWrites(written, writer, 20 + random.nextInt(20));
                source.server().execute(source.database(), migration);
                // The kill comes while the migration is being followed.
                awaitWrites(written, writer, random.nextInt(10));
                running.forEach(ChildProcess::requireAlive);
                running.remove(0).kill();
                running.add(start("run"));
            }
            running.forEach(ChildProcess::kill);
        } finally {
            done.set(true);
        }
        writer.join();
    }

    private static void awaitWrites(AtomicInteger written, CompletableFuture<Void> writer, int more) {
        int goal = written.get() + more;
        Waiting.until("more is written", () -> {
            writer.getNow(null);
            return written.get() >= goal;
        });
    }

    private ChildProcess start(String... command) {
        ChildProcess process = launcher.start(
                Map.of(),
                Stream.concat(Stream.of(command), Stream.of("-c", file.toString()))
                        .toList());
        processes.add(process);
        return process;
    }

    private void succeed(String... command) {
        ChildProcess process = start(command);
        assertThat(process.awaitExit(Duration.ofMinutes(10)))
                .as(() -> process.stdout() + process.log())
                .isZero();
    }

    private void saveLogs() throws IOException {
        Path logs = Files.createDirectories(RelayProcess.repository().resolve("ops/faults/target/logs"));
        Files.write(
                logs.resolve("pagila-everywhere.log"),
                processes.stream().map(process -> "---\n" + process.log()).toList());
    }
}
