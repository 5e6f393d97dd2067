package dev.relay.source;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.PostgresPair;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.TcpProxy;
import dev.relay.testing.Db;
import dev.relay.testing.Json;
import dev.relay.testing.Page;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An outbox that deletes its rows, and a mirror, through promotions of real standbys. */
class FailoverIT {
    private static final String PIPELINES = """
            outbox:
              source: {type: log, url: "%1$s", table: outbox, key: [k]}
              sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC}]
            mirror:
              source: {type: tables, url: "%1$s", include: [stock]}
              sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC.stock}]
            """;

    /** Both pipelines, with one of the two servers in a pair. */
    private static final class Site implements AutoCloseable {
        final PostgresPair pair;
        final Rig rig;
        final boolean pairIsPrimary;
        int written;

        Site(int version, boolean pairIsPrimary) {
            this.pairIsPrimary = pairIsPrimary;
            pair = PostgresPair.start(version, Map.of());
            Postgres other = SharedServers.postgres(18);
            rig = new Rig(
                    pairIsPrimary ? pair.primary() : other,
                    pairIsPrimary ? other : pair.primary(),
                    SharedServers.kafka());
            primary().execute("""
                    create table outbox (id int primary key, k int);
                    create table stock (id int primary key, left_over int);
                    insert into stock values (0, 0)
                    """);
        }

        Db paired() {
            return new Db(pair.primary(), (pairIsPrimary ? rig.primary : rig.staging).name());
        }

        Db primary() {
            return pairIsPrimary ? paired() : rig.primary;
        }

        String bothHosts() {
            return pair.url(paired().name());
        }

        /** Writes the file with this address for the pair, and runs setup. */
        void setUp(String url) {
            configure(url);
            rig.relay("setup").orThrow();
        }

        void configure(String url) {
            rig.configure(
                    pairIsPrimary ? rig.staging.url() : url,
                    PIPELINES.formatted(pairIsPrimary ? url : rig.primary.url()));
        }

        /** Commits the next events, each with a row of the mirror. */
        void write(int count, boolean keep) {
            for (int i = 0; i < count; i++) {
                written++;
                primary()
                        .execute("insert into outbox values (%1$d, 1); insert into stock values (%1$d, %1$d)"
                                        .formatted(written)
                                + (keep ? "" : "; delete from outbox where id = " + written));
            }
        }

        List<Integer> events() {
            return rig.published().stream()
                    .map(event -> Integer.valueOf(event.id()))
                    .toList();
        }

        /** Every event has come in order, and the mirror has all rows, of which it has copied only the first. */
        void awaitAllDelivered() {
            List<Integer> all = IntStream.rangeClosed(1, written).boxed().toList();
            eventually(() -> assertThat(events().stream().distinct()).containsExactlyElementsOf(all));
            eventually(() -> assertThat(rig.published(rig.topic + ".stock").stream()
                            .map(change -> change.json().path("op").asText() + " "
                                    + change.json().path("after"))
                            .distinct())
                    .containsExactlyElementsOf(IntStream.rangeClosed(0, written)
                            .mapToObj(id -> (id == 0 ? "r" : "c") + " {\"id\":%1$d,\"left_over\":%1$d}".formatted(id))
                            .toList()));
            awaitSuccess("status");
        }

        void awaitSuccess(String... command) {
            eventually(() -> assertThat(rig.relay(command)).matches(result -> result.exitCode() == 0));
        }

        String problems(String pipeline) {
            return Json.parse(rig.relay("status", "--json").stdout())
                    .path("pipelines")
                    .valueStream()
                    .filter(status -> status.path("name").asText().equals(pipeline))
                    .findAny()
                    .orElseThrow()
                    .path("problems")
                    .toString();
        }

        /** Recovers the log, and returns the condition of the backfill that it prints. */
        String recoverOutbox() {
            Matcher where = Pattern.compile("--where \"(.*)\"")
                    .matcher(rig.relay("recover", "outbox").orThrow().stdout());
            assertThat(where.find()).isTrue();
            return where.group(1);
        }

        void backfill(String where) {
            rig.relay("backfill", "outbox", "--where", where).orThrow();
        }

        void awaitProgressRecorded() {
            String last = primary().value("select max(xmin::text::int8) from stock");
            eventually(() -> assertThat(
                            rig.staging.number("select delivered_xid from relay.pipelines where name = 'outbox'"))
                    .isGreaterThan(Long.parseLong(last)));
        }

        @Override
        public void close() throws IOException {
            pair.close();
            rig.close();
        }
    }

    @Test
    void switchoversOfThePrimaryAreFollowedThroughAnAddressWithBothHostsWithOrWithoutWorkers() throws Exception {
        try (Site site = new Site(18, true)) {
            site.setUp(site.bothHosts());
            RelayProcess worker = site.rig.start("run");
            site.write(3, false);
            site.pair.awaitStandby();
            assertThat(site.rig.relay("doctor").orThrow().stdout())
                    .contains("would survive a switchover, but a crash may be a gap", "synchronized_standby_slots");

            site.pair.switchOver();
            site.write(3, false);
            site.awaitAllDelivered();
            assertThat(site.rig.relay("doctor").orThrow().stdout())
                    .contains("would not survive", "sync_replication_slots");

            site.pair.rejoin();
            site.pair.awaitStandby();
            worker.terminate();
            site.pair.switchOver();
            site.write(3, false);
            eventually(() -> assertThat(site.rig.staging.number("select count(*) from outbox"))
                    .isEqualTo(3));
            site.rig.start("run");
            site.awaitAllDelivered();
        }
    }

    @Test
    void aCrashOfThePrimaryIsFollowedThroughAnAddressThatMovesIfTheSlotsWaitForTheStandby() throws Exception {
        try (Site site = new Site(18, true);
                TcpProxy address = TcpProxy.to(site.pair.primary().port())) {
            site.pair.holdLogicalSlotsForStandby(true);
            site.setUp(address.route(site.paired().url()));
            site.rig.start("run");
            site.write(3, false);
            site.pair.awaitStandby();

            site.pair.primary().crash();
            address.moveTo(site.pair.standby().port());
            site.pair.promote();
            site.write(3, false);
            site.awaitAllDelivered();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"setup", "recover outbox", "recover outbox --force"})
    @Tag("long")
    void whatTheSlotHoldsArrivesFromThePrimarysNewAddress(String command) throws Exception {
        try (Site site = new Site(18, true)) {
            site.setUp(site.paired().url());
            RelayProcess worker = site.rig.start("run");
            site.write(3, false);
            site.pair.awaitStandby();
            worker.terminate();
            site.pair.switchOver();
            site.write(5, false);

            site.configure(site.paired().url());
            site.rig.relay(command.split(" ")).orThrow();
            site.rig.start("run");
            site.awaitAllDelivered();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @Tag("long")
    void aLaggingStandbyIsReportedWithTheEventsThatItNeverHadAndItsOwnStillArrive(boolean oldHostGoesSilent)
            throws Exception {
        try (Site site = new Site(18, true);
                TcpProxy oldHost = TcpProxy.to(site.pair.primary().port());
                TcpProxy address = TcpProxy.to(oldHost.port())) {
            site.configure(site.bothHosts());
            String subscriptionUrl =
                    site.paired().url().replace(":" + site.pair.primary().port(), ":" + address.port());
            Files.writeString(
                    site.rig.file,
                    Files.readString(site.rig.file)
                            .replace("key: [k]", "key: [k], subscription_url: \"" + subscriptionUrl + "\""));
            site.rig.relay("setup").orThrow();
            site.rig.start("run");
            site.write(3, true);
            site.awaitProgressRecorded();
            site.pair.awaitStandby();
            site.pair.detachStandby();
            site.write(20, true);
            site.awaitAllDelivered();
            site.awaitProgressRecorded();

            if (oldHostGoesSilent) {
                oldHost.blackhole();
            }
            site.pair.primary().crash();
            address.moveTo(site.pair.standby().port());
            site.pair.promote();
            site.primary().execute("insert into outbox values (100, 1); delete from outbox where id = 100");
            site.primary().execute("insert into outbox values (101, 1); insert into stock values (101, 0)");
            eventually(() -> assertThat(site.events()).endsWith(23, 100, 101));
            assertThat(site.problems("outbox"))
                    .contains("has delivered or staged events that the new primary never had", "relay recover outbox");
            assertThat(site.problems("mirror"))
                    .contains("events that the new primary never had", "relay recover mirror");

            site.backfill(site.recoverOutbox());
            site.rig.relay("recover", "mirror").orThrow();
            eventually(() -> assertThat(site.events()).endsWith(23, 100, 101, 101));
            site.awaitSuccess("status");
            site.rig.relay("verify", "mirror").orThrow();
        }
    }

    @Test
    @Tag("long")
    void nothingThatAQueryReadsIsSentBeforeTheAwaitedStandbyHasIt() throws Exception {
        try (Site site = new Site(18, true)) {
            site.primary()
                    .execute(
                            "alter table stock add big text storage external; update stock set big = repeat('old', 2000)");
            site.pair.holdLogicalSlotsForStandby(true);
            site.setUp(site.bothHosts());
            RelayProcess first = site.rig.start("run");
            site.pair.awaitStandby();
            first.terminate();
            site.primary().execute("update stock set left_over = 1");
            site.rig.relay("backfill", "mirror").orThrow();
            site.pair.detachStandby();
            site.primary().execute("update stock set big = repeat('undone', 2000)");

            site.rig.start("run");
            eventually(() -> assertThat(site.problems("mirror")).contains("worker", "whose standby is not connected"));
            site.pair.primary().crash();
            site.pair.promote();

            site.rig.awaitBacklog(0);
            assertThat(site.rig.published(site.rig.topic + ".stock"))
                    .hasSize(3)
                    .allSatisfy(change ->
                            assertThat(change.json().at("/after/big").asText()).isEqualTo("old".repeat(2000)));
        }
    }

    @Test
    void aSubscriptionThatResumedPastTheForkWhileNoWorkerRanIsAGap() throws Exception {
        try (Site site = new Site(18, true)) {
            site.setUp(site.bothHosts());
            RelayProcess worker = site.rig.start("run");
            site.pair.awaitStandby();
            site.pair.detachStandby();
            site.write(20, true);
            site.awaitAllDelivered();
            worker.terminate();

            site.pair.primary().crash();
            site.pair.promote();
            site.primary().execute("insert into outbox values (100, 1)");
            eventually(() -> assertThat(site.primary().number("select count(*) from pg_stat_replication"))
                    .isPositive());
            site.primary().execute("create table filler as select generate_series(1, 10000)");
            assertThat(site.problems("outbox")).contains("events that the new primary never had");
            site.backfill(site.recoverOutbox());
            assertThat(site.rig.staging.column("select id from outbox")).containsExactly("100");
        }
    }

    @Test
    void setupsRoleOnStagingNeedsNoMoreThanTheGrantsThatDoctorNames() throws Exception {
        try (Site site = new Site(18, false)) {
            site.paired().execute("""
                    create role setup login password 'p' in role pg_create_subscription;
                    alter database %s owner to setup
                    """.formatted(site.paired().name()));
            site.setUp(site.bothHosts().replaceFirst("//.*@", "//setup:p@"));
            Matcher grant = Pattern.compile("GRANT EXECUTE .*\\)")
                    .matcher(site.rig.relay("doctor").stdout());
            assertThat(grant.find()).isTrue();
            site.paired().execute(grant.group() + " to setup");

            site.pair.switchOver();
            site.write(1, false);
            site.rig.drain().orThrow();
            site.awaitAllDelivered();
        }
    }

    @Test
    void doctorAsksForCommitTimestampsOnlyWhereIdsAreNotInTheOrderOfTime() throws Exception {
        try (Site site = new Site(18, true)) {
            site.setUp(site.bothHosts());
            assertThat(site.rig.relay("doctor").orThrow().toString()).doesNotContain("track_commit_timestamp");

            site.primary().execute("alter table outbox alter id add generated by default as identity (cache 20)");
            assertThat(site.rig.relay("doctor").orThrow().toString()).contains("Set track_commit_timestamp = on");
        }
    }

    @Test
    void aSlotThatIsMadeAgainOnTheNewPrimaryIsAGap() throws Exception {
        try (Site site = new Site(15, true)) {
            site.setUp(site.paired().url());
            site.pair.switchOver();
            site.write(1, true);
            for (String slot : site.rig.staging.column("select capture from relay.pipelines")) {
                site.primary().execute("select pg_create_logical_replication_slot('" + slot + "', 'pgoutput')");
            }
            site.configure(site.paired().url());
            assertThat(List.of(site.problems("outbox"), site.problems("mirror")))
                    .allSatisfy(problems ->
                            assertThat(problems).contains("may begin later").doesNotContain("never had"));
        }
    }

    @Test
    void theManualsSwitchoverForPostgreSql15LosesNoEvent() throws Exception {
        try (Site site = new Site(15, true)) {
            site.setUp(site.bothHosts());
            assertThat(site.rig.relay("doctor").orThrow().stdout()).contains("would not survive", "runbook");
            site.rig.start("run");
            site.write(5, false);

            List<String> steps =
                    Page.of("failover").from("PostgreSQL 15 and 16").blocks("sh");
            assertThat(steps.get(0).strip()).isEqualTo("relay run --until-empty");
            site.rig.drain().orThrow();
            site.pair.switchOver();
            assertThat(steps.get(1).strip().lines().map(String::strip))
                    .containsExactly("relay recover ad-events", "relay recover shop");
            String where = site.recoverOutbox();
            site.rig.relay("recover", "mirror").orThrow();
            site.write(5, false);
            site.backfill(where);
            site.awaitAllDelivered();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {15, 18})
    void aSwitchoverOfStagingIsFollowedAndAStandbyThatLaggedIsAGap(int version) throws Exception {
        try (Site site = new Site(version, false)) {
            site.setUp(site.bothHosts());
            assertThat(site.rig.relay("doctor").orThrow().stdout())
                    .contains("failover of staging: would survive a switchover");
            RelayProcess worker = site.rig.start("run");
            site.write(3, false);
            site.pair.switchOver();
            site.write(3, false);
            site.awaitAllDelivered();

            site.pair.rejoin();
            worker.terminate();
            // A standby that is no older than the shutdown, in whole seconds, cannot be told from a restored backup.
            Db standby = new Db(site.pair.standby(), site.paired().name());
            eventually(() -> assertThat(standby.value("select now() > pg_postmaster_start_time() + interval '2 s'"))
                    .isEqualTo("t"));
            site.pair.switchOver();
            site.write(3, false);
            site.setUp(site.paired().url());
            site.rig.drain().orThrow();
            site.awaitAllDelivered();

            site.pair.rejoin();
            site.pair.awaitStandby();
            site.pair.detachStandby();
            site.write(3, true);
            site.rig.drain().orThrow();
            site.pair.primary().stop();
            site.pair.promote();
            site.configure(site.bothHosts());
            assertThat(List.of(site.problems("outbox"), site.problems("mirror")))
                    .allSatisfy(problems -> assertThat(problems).contains("events may have been missed", "standby"));
            site.backfill(site.recoverOutbox());
            assertThat(site.paired().column("select id from outbox order by relay_seq"))
                    .containsExactly("10", "11", "12");
        }
    }
}
