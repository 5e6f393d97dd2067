package dev.relay.cli;

import static dev.relay.testing.Rig.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Rig;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class MaxConnectionsIT {
    private static final List<String> ENRICHED = List.of("a", "b", "c");

    private static final String CONNECTIONS = """
            select count(*) from pg_stat_activity
            where datname = current_database() and application_name = 'relay' and backend_type = 'client backend'
            """;

    @Test
    void aLockedTableTakesNoMoreConnectionsThanAllowedAndStopsNoOtherPipeline() throws Exception {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create table ads as select 1 as id, 'bike' as title; create table users as select 1 as id, 'Ann' as name;
                    create table free (id serial primary key, k int)
                    """);
            ENRICHED.forEach(name -> rig.primary.execute("create table " + name + " (id serial primary key, k int)"));
            String pipelines =
                    ENRICHED.stream().map(name -> pipeline(name, "ads")).collect(joining()) + pipeline("free", "users");
            configure(rig, 2, pipelines).relay("setup").orThrow();
            RelayProcess run = rig.start("run", "--workers", "2", "--http", "127.0.0.1:0");
            rig.awaitWorkers(8);

            List<Long> seen = new ArrayList<>();
            try (Connection migration = rig.primary.begin("lock table ads")) {
                ENRICHED.forEach(name -> rig.primary.execute("insert into " + name + " (k) values (1)"));
                eventually(() -> {
                    seen.add(rig.primary.number(CONNECTIONS));
                    ENRICHED.forEach(name -> assertThat(run.log()).containsPattern(name + ": .* is locked"));
                });
                rig.primary.execute("insert into free (k) values (1)");
                eventually(() -> {
                    seen.add(rig.primary.number(CONNECTIONS));
                    assertThat(rig.published(rig.topic + ".free")).hasSize(1);
                });
                migration.commit();
            }

            assertThat(seen).allSatisfy(count -> assertThat(count).isLessThanOrEqualTo(2));
            assertThat(run.log()).doesNotContainPattern("WARN +free: ");
            ENRICHED.forEach(name -> eventually(
                    () -> assertThat(rig.published(rig.topic + "." + name)).hasSize(1)));

            assertThat(rig.relay("doctor").orThrow().stdout()).doesNotContain("max_connections");
            rig.start("run");
            configure(rig, 200, pipelines);
            eventually(() -> {
                Result doctor = rig.relay("doctor");
                assertThat(doctor.stdout())
                        .contains("problem: 2 processes with max_connections: 200 may open 400 connections");
                assertThat(doctor.exitCode()).isOne();
            });
        }
    }

    private static Rig configure(Rig rig, int maxConnections, String pipelines) {
        return rig.configure(rig.staging.url() + "\nmax_connections: " + maxConnections, pipelines);
    }

    private static String pipeline(String name, String enrichedFrom) {
        return """
                %1$s:
                  source: {type: log, url: "$PRIMARY", table: %1$s, key: [k]}
                  enrich: {more: {query: "select * from %2$s", match: {k: id}}}
                  sinks:
                    - {type: kafka, brokers: "$BROKERS", topic: $TOPIC.%1$s}
                """.formatted(name, enrichedFrom);
    }
}
