package dev.relay;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Orders;
import dev.relay.testing.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** This release meets staging databases that earlier and later ones have written. */
class UpgradeIT {
    @Test
    void format1KeepsItsRowsAndTheWorkersRoleGetsTheNewTables() throws Exception {
        try (Rig rig = new Rig()) {
            String role = rig.staging.name() + "_run";
            rig.staging.execute("create schema relay");
            rig.staging.psql(Files.readString(Path.of(System.getProperty("relay.root"), "migrations/V1__staging.sql")));
            rig.staging.execute("""
                    create role %1$s; grant select, insert, update, delete on all tables in schema relay to %1$s;
                    insert into relay.pipelines (name, definition, capture, queue_schema, queue_table, id_columns, primary_identity,
                                                 primary_timeline, staging_identity, source_oid, queue_oid)
                    values ('old', 'source: {type: tables}', 'relay_old', 'relay', 'queue_old', '{}', 'p', '1', 's', 0, 0);
                    insert into relay.dead_letters values ('old', 'kafka', 'k', '{"a": 1}', 'too large', '2026-05-01', 7, false)
                    """.formatted(role));
            String stored =
                    "select to_jsonb(d) || (to_jsonb(p) - 'revision') from relay.dead_letters d join relay.pipelines p on name = pipeline";
            List<JsonNode> before = rig.staging.json(stored);

            rig.withLog(Rig.LOG_PIPELINE);

            assertThat(rig.staging.column("select (version, readable_from) from relay.format"))
                    .containsExactly("(2,2)");
            assertThat(rig.staging.json(stored)).hasSize(1).isEqualTo(before);
            assertThat(rig.staging.column("""
                            select relname from pg_class, unnest('{select,insert,update,delete}'::text[]) privilege
                            where relnamespace = 'relay'::regnamespace and relkind = 'r'
                              and not has_table_privilege('%s', oid, privilege)
                            """.formatted(role))).isEmpty();
        }
    }

    @Test
    void itWorksOnTheNextFormatAndRefusesToStartOnOneThatHasLeftItBehind() throws Exception {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE)) {
            rig.staging.execute("""
                    update relay.format set version = version + 1;
                    alter table relay.pipelines add novelty int;
                    alter table relay.workers add novelty int
                    """);
            rig.primary.execute("insert into log (k) values (1), (1), (2)");
            rig.relay("setup").orThrow();
            rig.drain().orThrow();
            Orders.assertEachRowOnceInOrder(rig);

            rig.staging.execute("update relay.format set version = version + 1, readable_from = version");
            rig.primary.execute("insert into log (k) values (1)");
            rig.awaitBacklog(1);
            RelayProcess tooOld = rig.start("run");

            assertThat(tooOld.awaitExit()).isOne();
            assertThat(tooOld.log()).contains("was upgraded by a newer Relay");
            assertThat(rig.relay("setup").stderr()).contains("was upgraded by a newer Relay");
            assertThat(rig.published()).hasSize(3);
        }
    }
}
