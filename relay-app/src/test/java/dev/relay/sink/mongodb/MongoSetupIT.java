package dev.relay.sink.mongodb;

import static dev.relay.sink.mongodb.Target.documents;
import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoClient;
import dev.relay.sandbox.Mongo;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.sandbox.TcpProxy;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.net.URI;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class MongoSetupIT {
    private final Rig rig = new Rig();
    private final Target mongo = new Target(rig);

    @BeforeEach
    void createTable() {
        rig.primary.execute("create table t (id int primary key); insert into t values (1), (2)");
    }

    @AfterEach
    void close() throws IOException {
        rig.close();
    }

    private String refusal(String pipelines) {
        Result setup = rig.configure(pipelines).relay("setup");
        assertThat(setup.exitCode()).as(setup.stderr()).isOne();
        return setup.stderr();
    }

    @Test
    void aCollectionHasOneOwnerAndItsNextOneInheritsNoDeletedRow() {
        rig.setUp(Target.mirror("p", ""));
        assertThat(refusal(Target.mirror("q", "")))
                .contains("belongs to the pipeline p", "collection: \"{cluster}_{table}\"");
        assertThat(rig.staging.column("select name from relay.pipelines")).containsExactly("p");

        rig.configure(Target.mirror("p", "")).drain().orThrow();
        mongo.command("{insert: 't', documents: [{_id: 'by hand'}]}");
        rig.relay("teardown", "p").orThrow();
        assertThat(mongo.read("t")).hasSize(3);
        rig.primary.execute("delete from t where id = 1");

        String other =
                Target.mirror("r", "collection: '{cluster}_{table}'").replace("tables,", "tables, cluster_name: east,");
        rig.setUp(Target.mirror("q", "") + other).drain().orThrow();

        assertThat(mongo.read("t")).isEqualTo(documents("{_id: 2, id: 2}", "{_id: 'by hand'}"));
        assertThat(mongo.read("east_t")).isEqualTo(documents("{_id: 2, id: 2}"));
    }

    @Test
    @Tag("long")
    void aSinkThatWasAwayOrIsAnotherDatabaseEndsUpEqual() {
        String here = Target.mirror("p", "");
        rig.setUp(here).drain().orThrow();
        mongo.command("{insert: 't', documents: [{_id: 'by hand'}]}");
        rig.setUp(Target.mirror("p", "collection: 'elsewhere_{table}'"));
        rig.primary.execute("delete from t where id = 1");
        rig.drain().orThrow();
        rig.setUp(here).drain().orThrow();
        assertThat(mongo.read("t")).isEqualTo(documents("{_id: 2, id: 2}", "{_id: 'by hand'}"));

        // To Relay, an address that leads to another server looks just like this.
        mongo.database().drop();
        rig.primary.execute("insert into t values (3)");
        assertThat(rig.drain().stderr())
                .contains("is not the database that this mirror has been written to", "relay setup");
        assertThat(rig.relay("setup").orThrow().stdout()).contains("another database");
        rig.drain().orThrow();
        assertThat(mongo.read("t")).isEqualTo(documents("{_id: 2, id: 2}", "{_id: 3, id: 3}"));
        assertThat(rig.relay("setup").orThrow().stdout()).contains("unchanged");

        // A new name alone empties nothing. With another database behind it, it does.
        mongo.command("{insert: 't', documents: [{_id: 9, _relay: 0}]}");
        rig.setUp(Target.mirror("p", "name: renamed"));
        assertThat(rig.staging.column("select key from relay.queue_p where barrier"))
                .isEmpty();
        mongo.command("{update: '_relay', updates: [{q: {_id: 'store'}, u: {name: 'another'}}]}");
        rig.setUp(Target.mirror("p", "name: other")).drain().orThrow();
        assertThat(mongo.read("t")).isEqualTo(documents("{_id: 2, id: 2}", "{_id: 3, id: 3}"));
    }

    @Test
    void theClustersNameOutlastsTheSettingThatGaveIt() {
        rig.setUp(Target.mirror("p", "collection: '{cluster}_{table}'"));
        // The setting takes a restart, so staging is made to remember another value instead.
        rig.staging.execute("update relay.layouts set layout = jsonb_set(layout, '{cluster}', '\"former\"')");
        rig.primary.execute("insert into t values (3)");
        rig.drain().orThrow();
        assertThat(mongo.read("former_t")).hasSize(3);
    }

    @Test
    void anotherFormOfTimestampsLeavesNoRowUnderItsOldId() {
        rig.primary.execute("create table days (day date primary key); insert into days values ('2024-01-02')");
        rig.setUp(Target.mirror("p", "")).drain().orThrow();
        assertThat(mongo.read("days")).singleElement().matches(row -> row.isDateTime("_id"));

        rig.setUp(Target.mirror("p", "timestamps: text")).drain().orThrow();

        assertThat(mongo.read("days")).isEqualTo(documents("{_id: '2024-01-02', day: '2024-01-02'}"));
    }

    @Test
    void refusesCollectionsInWhichRowsWouldMeet() {
        rig.primary.execute("create table u (id text primary key)");
        mongo.command("{create: 'u', collation: {locale: 'en', strength: 1}}");

        assertThat(refusal(Target.mirror("p", "collection: all"))).contains("would hold both public.t and public.u");
        assertThat(refusal(Target.mirror("p", ""))).contains("has a collation");
    }

    @Test
    void anOutageStopsNeitherSetupNorTheProcess() {
        String url = SharedServers.mongo().url();
        try (TcpProxy link = TcpProxy.to(URI.create(url).getPort())) {
            link.refuse();
            Result setup = rig.configure(
                            Target.mirror("p", "").replace("$MONGO", link.route(url) + "&serverSelectionTimeoutMS=700"))
                    .relay("setup")
                    .orThrow();
            assertThat(setup.stderr()).contains("warning", "is unreachable");
            link.resume();
            RelayProcess relay = rig.start("run", "--workers", "1");
            eventually(() -> assertThat(mongo.read("t")).hasSize(2));

            link.refuse();
            rig.primary.execute("insert into t values (3)");
            eventually(() -> assertThat(rig.problems()).contains("is unreachable"));
            link.resume();

            eventually(() -> assertThat(mongo.read("t")).hasSize(3));
            assertThat(mongo.deadLetters()).isEmpty();
            assertThat(relay.terminate()).isZero();
        }
    }

    @Test
    void aRefusedLoginIsReportedWithoutThePassword() {
        String url = SharedServers.mongo().url().replace("//", "//nobody:hunter2@");

        Result doctor =
                rig.configure(Target.mirror("p", "").replace("$MONGO", url)).relay("doctor");

        assertThat(doctor.stdout() + doctor.stderr())
                .contains("refused the login")
                .doesNotContain("hunter2");
    }

    @Test
    @Tag("long")
    void aStandaloneServerIsRefusedUnlessFencingIsOff() {
        try (Mongo standalone = Mongo.startStandalone();
                MongoClient client = standalone.client()) {
            assertThat(refusal(Target.mirror("p", "transactions: true").replace("$MONGO", standalone.url())))
                    .contains("standalone", "--replSet", "remove transactions: true", "fencing: false");

            rig.setUp(Target.mirror("p", "fencing: false").replace("$MONGO", standalone.url()));
            rig.primary.execute("update t set id = 3 where id = 1");
            rig.drain().orThrow();

            assertThat(client.getDatabase(rig.topic).getCollection("t").distinct("_id", Integer.class))
                    .containsExactlyInAnyOrder(2, 3);
        }
    }
}
