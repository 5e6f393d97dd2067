package dev.relay;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every setup here fails, and must say why in a few lines and leave nothing behind. */
class BadInputIT {
    private static final String VALID = """
            p:
              source:
                type: log
                url: $PRIMARY
                table: states
                key: [ad_id]
              enrich:
                ad:
                  query: select id, tags from ads
                  match: {ad_id: id}
              sinks:
                - type: kafka
                  brokers: $BROKERS
                  topic: $TOPIC
            """;

    private static final String TABLES = """
            create table states (id int primary key, ad_id int, ip text, twice int generated always as (id * 2) stored);
            create table ads (id int primary key, tags int[]);
            create table keyless (ad_id int);
            create view recent as select * from states;
            """;

    private static Rig rig;

    @BeforeAll
    static void createTables() {
        rig = new Rig();
        rig.primary.execute(TABLES);
    }

    @AfterAll
    static void close() throws IOException {
        rig.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            table: states | table: state    | has no table public.state. Did you mean "public.states"?
            table: states | table: recent   | is not a table
            table: states | table: keyless  | has no primary key. Name the columns
            [ad_id]       | [adid]          | Did you mean "ad_id"?
            [ad_id]       | [twice]         | which is generated
            {ad_id: id}   | {add_id: id}    | match names the column "add_id"
            {ad_id: id}   | {ad_id: ad_id}  | which the query does not select. Add it
            {ad_id: id}   | {ad_id: tags}   | which is an array
            select id     | selct id        | enrichment ad: the query fails: syntax error
            from ads      | from adverts    | relation "adverts" does not exist. If that was renamed
            id, tags      | id, id          | two columns called "id". Rename one
            from ads      | from ads where id = ?      | with no parameters
            from ads      | from ads where id = $1     | with no parameters
            from ads      | from ads where id = :ad_id | with no parameters
            from ads      | from ads where 'a          | enrichment ad: the query fails
            from ads      | from ads; drop table ads   | enrichment ad: the query fails
            from ads      | from ads for update        | writes and locks nothing
            $TOPIC        | a.{kind}        | sink kafka: topic names the column "kind"
            """)
    void aWrongSettingIsNamedWithItsFix(String right, String wrong, String message) {
        assertThat(refusal(rig, VALID.replace(right, wrong))).contains(message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            where: stat = 1          | the source's where fails: column "stat" does not exist
            where: id\u00A0> 1       | has a no-break space
            where: random() > 0.5    | built-in immutable functions
            columns: [id, ad_id, pi] | columns names the column "pi"
            columns: [id]            | key names the column "ad_id", which is not among those captured
            exclude_columns: [pi]    | Did you mean "ip"?
            exclude_columns: [ad_id] | which is in exclude_columns
            id: [uid]                | id names the column "uid"
            """)
    void aWrongOptionOfTheSourceIsNamedWithItsFix(String line, String message) {
        assertThat(refusal(rig, VALID.replace("  enrich:", line.indent(4) + "  enrich:")))
                .contains(message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            where: ip > 1        | cast as needed
            where: twice > 1     | sink kafka: where fails: column "twice" does not exist
            properties: {security.protcol: SSL}  | Did you mean "security.protocol"?
            properties: {SECURITY_PROTOCOL: SSL} | Did you mean "security.protocol"?
            value: payload       | value names the column "payload"
            headers: {from: pi}  | headers names the column "pi"
            """)
    void aWrongOptionOfTheSinkIsNamedWithItsFix(String line, String message) {
        assertThat(refusal(rig, VALID + line.indent(6))).contains(message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            linger.ms: soon | linger.ms
            security.protocol: SASL_PLAINTEXT, sasl.mechanism: PLAIN, sasl.jaas.config: 'Login required password= "" %s;' | Check those that start with sasl.
            security.protocol: SASL_PLAINTEXT, sasl.mechanism: PLAIN, sasl.jaas.config: 'Login %s;' | Check those that start with sasl.
            """)
    void doctorNamesAWrongProducerPropertyButNoPassword(String properties, String message) {
        Result doctor = rig.configure(VALID + "      properties: {" + properties.formatted("hunter2") + "}")
                .relay("doctor");

        assertThat(doctor.exitCode()).isOne();
        assertThat(doctor.stdout() + doctor.stderr()).contains(message).doesNotContain("hunter2", "\tat ");
    }

    @Test
    void everyMissingPrivilegeIsListedAtOnce() {
        String role = "weak_" + rig.primary.name();
        rig.primary.execute("create role " + role + " login password '" + Postgres.PASSWORD + "'");
        String url = rig.primary.server().url(rig.primary.name(), role, Postgres.PASSWORD);

        assertThat(refusal(rig, VALID.replace("$PRIMARY", url)))
                .contains("GRANT SELECT", "permission denied for table ads", "only the owner", "REPLICATION");
    }

    @Test
    void aWrongPasswordIsNotRepeated() {
        assertThat(refusal(rig, VALID.replace("$PRIMARY", wrongPassword())))
                .contains("the primary", "refused the login", "Check the user, password");
    }

    @Test
    void aSubscriptionThatCannotLogInLeavesNoSlot() {
        assertThat(refusal(rig, VALID.replace("  enrich:", "    subscription_url: " + wrongPassword() + "\n  enrich:")))
                .contains("password authentication failed", "subscription_url");
    }

    @Test
    void aMissingDatabaseIsNamed() {
        assertThat(refusal(rig, VALID.replace("$PRIMARY", rig.primary.server().url("nowhere"))))
                .contains("\"nowhere\" does not exist. Create the database");
    }

    @Test
    void aServerThatIsNotReadyForLogicalReplicationOrIsDownIsNamed() throws IOException {
        try (Postgres server = Postgres.start(18, Map.of("wal_level", "replica"));
                Rig own = new Rig(server, SharedServers.postgres(18), SharedServers.kafka())) {
            own.primary.execute(TABLES);
            assertThat(refusal(own, VALID)).contains("ALTER SYSTEM SET wal_level = logical");

            server.stop();
            Result packaged = RelayProcess.run("setup", "-c", own.file.toString());
            assertThat(message(packaged))
                    .contains("the primary (127.0.0.1:" + server.port(), "is unreachable")
                    .hasLineCount(1);
            assertThat(message(own.configure(own.primary.url(), VALID.replace("$PRIMARY", rig.primary.url()))
                            .relay("setup")))
                    .contains("staging (127.0.0.1:" + server.port(), "is unreachable");
        }
    }

    @Test
    void aMistakeInTheFileOrTheCommandExitsWithTwo() {
        assertThat(rig.configure(VALID.replace("table:", "tabel:"))
                        .relay("setup")
                        .exitCode())
                .isEqualTo(2);
        Result peek = rig.configure(VALID).relay("peek", "q");
        assertThat(peek.exitCode()).isEqualTo(2);
        assertThat(peek.stderr()).contains("no pipeline \"q\". Did you mean \"p\"?");
    }

    @Test
    void peekBeforeSetupNamesSetup() {
        assertThat(message(rig.configure(VALID).relay("peek", "p"))).contains("is not set up yet", "Run relay setup");
    }

    @Test
    void aMirrorsSinkThatFiltersOnATablesColumnIsShownTheWayToWriteIt() {
        String mirror = """
                p:
                  source: {type: tables, url: "$PRIMARY", include: [ads]}
                  sinks:
                    - {type: kafka, brokers: "$BROKERS", topic: $TOPIC, where: "tags = '{}'"}
                """;

        assertThat(refusal(rig, mirror))
                .contains("column \"tags\" does not exist", "after::jsonb ->> 'name'")
                .doesNotContain("cast as needed");
    }

    private static String wrongPassword() {
        return rig.primary.server().url(rig.primary.name(), Postgres.SUPERUSER, Postgres.PASSWORD + "2");
    }

    private static String refusal(Rig rig, String pipeline) {
        String message = message(rig.configure(pipeline).relay("setup"));
        assertThat(rig.primary.column("""
                        select slot_name from pg_replication_slots where database = current_database()
                        union all select pubname from pg_publication
                        """)).isEmpty();
        return message;
    }

    private static String message(Result result) {
        assertThat(result.exitCode()).as(result.toString()).isOne();
        assertThat(result.stdout()).isEmpty();
        assertThat(result.stderr())
                .startsWith("relay: ")
                .doesNotContain(Postgres.PASSWORD, "Exception", "\tat ")
                .hasSizeLessThan(1_500);
        return result.stderr();
    }
}
