package dev.relay.enrich;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.UUID;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One event waits, and a role that is subject to row security looks it up. */
class RowSecurityIT {
    private static final String ROLE = "reader_" + UUID.randomUUID().toString().substring(0, 8);

    private static Rig rig;

    @BeforeAll
    static void stageAnEvent() {
        rig = new Rig(15);
        rig.primary.execute("""
                create role ROLE login replication password 'secret' in role pg_read_all_data, pg_read_all_stats;
                create role ROLE_owner in role pg_read_all_data;
                create table ads (id int primary key, tenant text); insert into ads values (1, 'a');
                create view owned as select * from ads; alter view owned owner to ROLE_owner;
                create view invoked with (security_invoker) as select * from ads;
                create function all_ads() returns setof ads language plpgsql as 'begin return query select * from ads; end';
                create table log (id int primary key, ad int, twice int generated always as (id * 2) stored);
                alter table ads enable row level security;
                """.replace("ROLE", ROLE));
        rig.setUp(pipeline("ads", "$PRIMARY"));
        rig.primary.execute("insert into log values (4, 1)");
        rig.awaitBacklog(1);
    }

    private static String pipeline(String from, String url) {
        return """
                p:
                  source: {type: log, url: "%s", subscription_url: "$PRIMARY", table: log, key: [ad]}
                  enrich: {found: {query: "select * from %s", match: {ad: id}, missing: delete}}
                  sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC}]
                """.formatted(url, from);
    }

    private static void readAsRole(String from, String policies) {
        rig.primary.execute(policies.replace("ROLE", ROLE));
        rig.configure(pipeline(from, rig.primary.url().replaceFirst("//[^@]*@", "//" + ROLE + ":secret@")));
    }

    @BeforeEach
    void dropPolicies() {
        rig.primary.execute("""
                drop policy if exists one on ads; drop policy if exists two on ads; alter table log disable row level security
                """);
    }

    @AfterAll
    static void close() throws IOException {
        rig.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            ads       | create policy one on ads using (tenant = 'b')                           | (policy one)      | ROLE
            ads       | create policy one on ads using (id = current_setting('app.id')::int)    | (policy one)      | ROLE
            ads       | select                                                                  | no policy         | ROLE
            ads       | create policy one on ads to ROLE_owner using (true)                     | (policy one)      | ROLE
            ads       | create policy one on ads using (true); create policy two on ads as restrictive using (tenant is null) | (policy one, two) | ROLE
            invoked   | create policy one on ads using (tenant = 'b')                           | (policy one)      | ROLE
            owned     | create policy one on ads to ROLE using (true)                           | (policy one)      | ROLE_owner
            all_ads() | create policy one on ads using (tenant = 'b')                           | (policy one)      | ROLE
            """)
    void aPolicyThatMayHideRowsIsNamedWithItsFix(String from, String policies, String named, String role) {
        readAsRole(from, policies);

        for (Result result : new Result[] {rig.relay("peek", "p"), rig.relay("doctor")}) {
            assertThat(result.exitCode()).isOne();
            assertThat(result.stdout() + result.stderr())
                    .contains(
                            "row security on public.ads",
                            named,
                            "ALTER ROLE " + role.replace("ROLE", ROLE) + " BYPASSRLS");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            ads       | create policy one on ads using (tenant = 'b'); create policy two on ads for select to ROLE using (true)
            ads       | create policy one on ads using (tenant = ') OR (' or current_user = 'ROLE')
            owned     | create policy one on ads using (true)
            all_ads() | create policy one on ads to ROLE using (true)
            """)
    void aPolicyThatShowsTheRoleEveryRowGivesTheRow(String from, String policies) {
        readAsRole(from, policies);

        assertThat(Json.parse(rig.relay("peek", "p").orThrow().stdout()).get("value"))
                .isEqualTo(Json.parse("{\"id\":4,\"ad\":1,\"twice\":8,\"found\":{\"id\":1,\"tenant\":\"a\"}}"));
    }

    @Test
    void aHiddenRowDoesNotCostAnEventItsGeneratedColumn() {
        readAsRole("ads", "create policy one on ads using (true); alter table log enable row level security");

        assertThat(rig.relay("peek", "p").stderr())
                .contains("generated columns of public.log: row security on public.log")
                .doesNotContain("enrichment");
    }

    @Test
    void workersSendNoTombstoneForARowThatIsHidden() {
        readAsRole("ads", "create policy one on ads using (tenant = 'b')");

        try (var run = rig.start("run")) {
            eventually(() -> assertThat(run.log()).contains("enrichment found: row security on public.ads"));
        }
        rig.awaitBacklog(1);
    }
}
