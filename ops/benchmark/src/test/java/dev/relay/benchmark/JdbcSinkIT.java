package dev.relay.benchmark;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.relay.sandbox.Apicurio;
import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.Pagila;
import dev.relay.sandbox.Postgres;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Debezium's own JDBC sink must make the same tables of Relay's topics as of Debezium's. */
@Tag("long")
class JdbcSinkIT {
    private static final Duration PATIENCE = Duration.ofMinutes(8);

    private static final String CHANGES = """
            update film set rental_rate = rental_rate + 0.5, special_features = '{Trailers}' where film_id % 7 = 0;
            delete from film_actor where actor_id = 2;
            update film_category set category_id = category_id % 10 + 1 where film_id = 3;
            insert into actor (first_name, last_name) values ('ÅSA', 'O''NEIL');
            """;

    @AutoClose
    private final Postgres postgres = Postgres.start(18, Map.of());

    @AutoClose
    private final Postgres staging = Postgres.start(18, Map.of());

    @AutoClose
    private final Kafka kafka = Kafka.start(Map.of());

    private final Database source = new Database(postgres);

    @Test
    void theSinkLoadsPagilaFromConnectJson() {
        compare("encoding: connect-json", ConnectWorker.JSON_WITH_SCHEMAS);
    }

    @Test
    void theSinkLoadsPagilaFromAvro() {
        try (Apicurio registry = new Apicurio()) {
            compare("encoding: avro, schema_registry: \"%s\"".formatted(registry.url()), ConnectWorker.avro(registry));
        }
    }

    /** Relay's settings for an encoding, and the worker's converters for it. */
    private void compare(String encoding, String converters) {
        Pagila.load(postgres, source.name());
        source.execute("create publication peers for all tables with (publish_via_partition_root)");
        List<String> tables = List.of(source.value("""
                select string_agg(relname, ',') from pg_class
                where relnamespace = 'public'::regnamespace and relkind in ('r', 'p') and not relispartition
                """).split(","));
        Database fromDebezium = new Database(staging);
        Database fromRelay = new Database(staging);
        // The sink takes a NULL for its column's default unless it is told not to.
        String worker =
                converters + "value.converter.replace.null.with.default=false\nconsumer.metadata.max.age.ms=2000\n";
        try (ConnectWorker connect = new ConnectWorker(kafka, worker);
                MirrorPipeline relay = new MirrorPipeline(
                        new Servers(postgres, staging, kafka),
                        "{type: tables, url: \"%s\"}".formatted(source.url()),
                        "{type: kafka, brokers: \"%s\", topic: \"relay.{table}\", format: debezium, %s, debezium: {topic.prefix: debezium}}"
                                .formatted(kafka.brokers(), encoding))) {
            String included = tables.stream().map(table -> "public." + table).collect(joining(","));
            String named = "collection.name.format=${source.table}\n";
            connect.source("debezium", source, "topic.prefix=debezium\ntable.include.list=" + included)
                    .jdbcSink("from-debezium", "debezium[.].*", fromDebezium, named)
                    .jdbcSink("from-relay", "relay[.].*", fromRelay, named);
            relay.setUpQuickly();
            try (ChildProcess connectors = connect.start(ConnectWorker.LIGHT_JVM);
                    ChildProcess run = relay.start()) {
                awaitCounts(tables, List.of(fromDebezium, fromRelay), connectors);
                source.execute(CHANGES);
                awaitCounts(tables, List.of(fromDebezium, fromRelay), connectors);
                await().atMost(Duration.ofMinutes(1))
                        .untilAsserted(() -> assertThat(contents(fromRelay, tables))
                                .hasSize(2 * 15)
                                .containsExactlyInAnyOrderEntriesOf(contents(fromDebezium, tables)));
                String rates = "select sum(rental_rate)::text from film";
                await().atMost(Duration.ofMinutes(1))
                        .untilAsserted(() -> assertThat(fromRelay.value(rates)).isEqualTo(source.value(rates)));
                run.terminate();
            }
            for (String table : tables) {
                assertThat(keys("relay." + table)).as("keys of " + table).isEqualTo(keys("debezium.public." + table));
            }
        }
    }

    /** Their bytes choose the partitions. In Avro they hold a schema's id, which is the same only for the same schema. */
    private Set<String> keys(String topic) {
        return kafka.readAll(topic).stream()
                .map(record -> HexFormat.of().formatHex(record.key()))
                .collect(toSet());
    }

    private void awaitCounts(List<String> tables, List<Database> targets, ChildProcess connectors) {
        for (Database target : targets) {
            await().atMost(PATIENCE).pollInterval(Duration.ofSeconds(2)).untilAsserted(() -> {
                ConnectWorker.requireNoDeadTask(connectors);
                assertThat(counts(target, tables)).isEqualTo(counts(source, tables));
            });
        }
    }

    private static Map<String, String> counts(Database database, List<String> tables) {
        Map<String, String> counts = new TreeMap<>();
        tables.stream()
                .filter(table -> database.holds("to_regclass('" + table + "') is not null"))
                .forEach(table -> counts.put(table, database.value("select count(*) from " + table)));
        return counts;
    }

    /** Each table's definition, and a digest of its rows. */
    private static Map<String, String> contents(Database database, List<String> tables) {
        Map<String, String> contents = new TreeMap<>();
        for (String table : tables) {
            contents.put(table + " columns", database.value("""
                    select string_agg(concat_ws(' ', attname, format_type(atttypid, atttypmod), attnotnull,
                                                pg_get_expr(adbin, adrelid)), ', ' order by attnum)
                           || (select pg_get_constraintdef(oid) from pg_constraint where conrelid = '%1$s'::regclass and contype = 'p')
                    from pg_attribute left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
                    where attrelid = '%1$s'::regclass and attnum > 0
                    """.formatted(table)));
            contents.put(
                    table + " rows",
                    database.value("select md5(string_agg(whole::text, '' order by whole::text)) from %s whole"
                            .formatted(table)));
        }
        return contents;
    }
}
