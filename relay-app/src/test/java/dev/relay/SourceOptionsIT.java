package dev.relay;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.Postgres;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** A pipeline for each kind of table, all drained by one run. */
@ParameterizedClass
@ValueSource(ints = {15, 18})
class SourceOptionsIT {
    private static final String UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";

    private static Rig rig;
    private static List<JsonNode> stagedOfFiltered;

    @Parameter
    int version;

    @BeforeParameterizedClassInvocation
    static void relayEverything(int version) {
        rig = new Rig(version);
        rig.primary.execute("""
                create table filtered (id int primary key, k int, state text, ip text, secret text);
                create table parted (id int, month int, k text, primary key (month, id)) partition by list (month);
                create table parted_1 partition of parted for values in (1);
                create table keyless (request uuid, line int, k int);
                create table computed (id int primary key, k int, twice int generated always as (k * 2) stored);
                create role replicator_%1$s login replication password 'p@ss:/#%%';
                """.formatted(rig.primary.name()));
        String server = "127.0.0.1:" + rig.primary.server().port() + "/" + rig.primary.name();
        rig.setUp("""
                filtered:
                  source:
                    type: log
                    url: $PRIMARY
                    table: filtered
                    key: [k]
                    where: state <> 'draft'
                    columns: [id, k, state, ip]
                    exclude_columns: [ip]
                  sinks:
                    - {type: kafka, brokers: "$BROKERS", topic: $TOPIC.filtered, where: ip <> 'internal'}
                parted:
                  source: {type: log, url: "jdbc:postgresql://%1$s?user=%2$s&password=%3$s", table: parted, key: k}
                  sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC.parted}]
                keyless:
                  source:
                    type: log
                    url: $PRIMARY
                    subscription_url: postgresql://replicator_%4$s:p@ss:/#%%@%1$s
                    table: keyless
                    key: [k]
                    id: [request, line]
                  sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC.keyless}]
                computed:
                  source: {type: log, url: "$PRIMARY", table: computed, key: [k]}
                  sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC.computed}]
                """.formatted(server, Postgres.SUPERUSER, Postgres.PASSWORD, rig.primary.name()));
        rig.primary.execute("""
                insert into filtered values (1, 1, 'draft', 'a', 's'), (2, 1, 'live', 'b', 's'), (3, 1, 'live', 'internal', 's');
                create table parted_2 (k text, month int not null, id int not null);
                alter table parted attach partition parted_2 for values in (2);
                insert into parted values (7, 1, 'a');
                insert into parted_2 values ('a', 2, 7);
                insert into keyless values ('%1$s', 1, 5), ('%1$s', 2, null);
                update keyless set k = 6;
                delete from keyless;
                insert into computed values (1, 21), (2, null), (3, 4);
                delete from computed where id = 3;
                """.formatted(UUID));
        rig.awaitBacklog(9);
        stagedOfFiltered = rig.staging.json("select to_jsonb(f) from filtered f order by relay_seq");
        rig.drain().orThrow();
    }

    @AfterParameterizedClassInvocation
    static void close() throws IOException {
        rig.close();
    }

    @Test
    void filteredRowsAndUnlistedColumnsNeverLeaveThePrimary() {
        assertThat(stagedOfFiltered).map(row -> row.get("id").asInt()).containsExactly(2, 3);
        assertThat(stagedOfFiltered).noneMatch(row -> row.has("secret"));
    }

    @Test
    void anExcludedColumnCanSteerASinkButNeverReachesIt() {
        assertThat(published("filtered"))
                .map(Published::value)
                .containsExactly("{\"id\":2,\"k\":1,\"state\":\"live\"}");
    }

    @Test
    void everyPartitionIsCapturedWhateverItsAgeOrColumnOrder() {
        assertThat(published("parted"))
                .map(Published::json)
                .isEqualTo(rig.primary.json("select to_jsonb(p) from parted p order by month"));
    }

    @Test
    void theIdIsThePrimaryKeyInItsOwnOrder() {
        assertThat(published("parted")).map(Published::id).containsExactly("[1,7]", "[2,7]");
    }

    @Test
    void aTableWithoutAPrimaryKeyGivesItsInsertsAndStillTakesUpdates() {
        assertThat(published("keyless"))
                .map(Published::id, Published::key)
                .containsExactlyInAnyOrder(tuple("[\"" + UUID + "\",1]", "5"), tuple("[\"" + UUID + "\",2]", null));
    }

    @Test
    void onlyTheSubscriptionUsesTheSubscriptionUrl() {
        assertThat(rig.primary.column("""
                        select usename from pg_stat_replication r join pg_replication_slots s on s.active_pid = r.pid
                        where database = current_database() and slot_name like 'relay_keyless%'
                        """)).containsExactly("replicator_" + rig.primary.name());
    }

    @Test
    void aGeneratedColumnHasItsValueOrIsLeftOutButIsNeverAFalseNull() {
        assertThat(published("computed"))
                .map(Published::json)
                .containsExactlyInAnyOrder(
                        Json.parse("{\"id\":1,\"k\":21,\"twice\":42}"),
                        Json.parse("{\"id\":2,\"k\":null,\"twice\":null}"),
                        Json.parse(version < 18 ? "{\"id\":3,\"k\":4}" : "{\"id\":3,\"k\":4,\"twice\":8}"));
    }

    private static List<Published> published(String pipeline) {
        return rig.published(rig.topic + "." + pipeline);
    }
}
