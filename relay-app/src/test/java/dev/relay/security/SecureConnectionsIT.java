package dev.relay.security;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.Sql;
import dev.relay.sandbox.Certificate;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.sandbox.SecuredKafka;
import dev.relay.testing.Page;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The file and ACLs of docs/security.md and the roles of docs/privileges.md, on servers that accept nothing less. */
class SecureConnectionsIT {
    private static final String PASSWORD = "hunter2@:/#%41";
    private static final Page SECURITY = Page.of("security");
    private static final Page PRIVILEGES = Page.of("privileges");
    private static final Certificate TRUSTED = Certificate.of("sandbox");
    private static final Certificate STRANGER = Certificate.of("stranger");

    private static SecuredKafka kafka;
    private static Rig rig;

    @TempDir
    static Path directory;

    @BeforeAll
    static void setUpAsTheManualSays() throws IOException {
        kafka = SecuredKafka.start(TRUSTED);
        rig = new Rig(Postgres.start(15, Map.of()), Postgres.start(18, Map.of()), kafka.broker());
        rig.primary.server().requireTls(TRUSTED);
        rig.staging.server().requireTls(TRUSTED);
        rig.primary.execute("""
                create role shop_owner;
                create table ads (id int primary key, subject text);
                create table action_states (id int primary key, ad_id int);
                alter table ads owner to shop_owner;
                alter table action_states owner to shop_owner;
                insert into ads values (7, 'Lamp')
                """);
        rig.primary.execute(recipe(PRIVILEGES, "Setup's role on the primary"));
        rig.primary.execute(recipe(PRIVILEGES, "The workers' role on the primary"));
        rig.primary.execute("grant select on ads to relay_run");
        rig.staging.execute(recipe(PRIVILEGES, "Setup's role on staging"));
        admitToKafka();

        Rig.command("setup", "-c", file(documented("relay_setup"))).orThrow();
        rig.staging.execute(recipe(PRIVILEGES, "The workers' role on staging"));
    }

    private static void admitToKafka() {
        List.of(rig.topic, "read-only", "write-only", "hidden")
                .forEach(topic -> rig.kafka.createTopic(topic, 1, Map.of()));
        kafka.addUser("relay", PASSWORD);
        kafka.addUser("nobody", PASSWORD);
        kafka.addUser("writer", PASSWORD);
        List<MatchResult> acls = Pattern.compile("(?m)^\\| `([A-Z]+)` \\| `(\\w+)` \\| `(\\w+)` \\| `(.+?)` \\|")
                .matcher(SECURITY.text())
                .results()
                .toList();
        for (MatchResult acl : acls) {
            AclOperation operation = AclOperation.valueOf(acl.group(1));
            ResourcePattern resource = new ResourcePattern(
                    ResourceType.valueOf(acl.group(2)),
                    acl.group(4).replace("ad-events", rig.topic),
                    PatternType.valueOf(acl.group(3)));
            kafka.allow("relay", operation, resource);
            if (operation == AclOperation.WRITE) {
                kafka.allow("writer", operation, resource);
            }
        }
        kafka.allow(
                "relay",
                AclOperation.WRITE,
                new ResourcePattern(ResourceType.TOPIC, "write-only", PatternType.LITERAL));
        kafka.allow(
                "relay", AclOperation.READ, new ResourcePattern(ResourceType.TOPIC, "read-only", PatternType.LITERAL));
    }

    @AfterAll
    static void close() throws IOException {
        rig.close();
        List.of(rig.primary.server(), rig.staging.server()).forEach(Postgres::close);
        kafka.close();
    }

    @Test
    void theLeastRightsDeliverFenceADeadWorkerFollowTheSchemaAndBackfill() throws IOException {
        String file = file(documented("relay_run").replace("username=\"relay\"", "username=\"writer\""));
        assertThat(Rig.command("doctor", "-c", file).orThrow().stdout()).startsWith("ad-events: ok");
        try (RelayProcess doomed = run(file)) {
            rig.primary.execute("insert into action_states values (1, 7)");
            rig.awaitPublished(1);
            rig.awaitBacklog(0);
            assertThat(doomed.log()).doesNotContain("WARN");
        }
        try (RelayProcess successor = run(file)) {
            rig.primary.execute(
                    "alter table action_states add note text; insert into action_states values (2, 7, 'n')");
            rig.awaitPublished(2);
            Rig.command("backfill", "ad-events", "--where", "id = 1", "-c", file)
                    .orThrow();

            List<Published> events = rig.awaitPublished(3);

            assertThat(events).extracting(Published::id).containsExactly("1", "2", "1");
            assertThat(events.get(1).json().path("note").asText()).isEqualTo("n");
            assertThat(events.get(1).json().at("/ad/subject").asText()).isEqualTo("Lamp");
            eventually(() ->
                    assertThat(Rig.command("status", "-c", file).exitCode()).isZero());
            assertThat(
                            rig.primary.column(
                                    "select format('%s %s', usename, ssl) from pg_stat_replication join pg_stat_ssl using (pid)"))
                    .containsExactly("relay_run t");
            assertThat(successor.terminate()).isZero();
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            relay\\?sslmode=verify-full&sslrootcert=\\S+ | relay?sslmode=verify-full&sslrootcert=STRANGER | cannot be reached securely
            relay\\?sslmode=verify-full&sslrootcert=\\S+ | relay?sslmode=require&sslrootcert=STRANGER     | cannot be reached securely
            relay\\?sslmode=verify-full&sslrootcert=\\S+ | relay?sslrootcert=system                       | cannot be reached securely
            relay\\?sslmode=verify-full&sslrootcert=\\S+ | relay?sslrootcert=/no/such.crt                 | /no/such.crt. Check sslrootcert
            relay\\?sslmode=verify-full&sslrootcert=\\S+ | relay?sslmode=disable                          | no encryption
            (staging: .*)127.0.0.1  | $1localhost           | has a certificate for another host
            (staging: .*)hunter2    | $1hunter22            | refused the login
            location: \\S+          | location: STRANGER    | cannot be reached securely
            location: \\S+          | location: /no/such.crt | /no/such.crt
            password="hunter2       | password="hunter22    | refused the login
            password="hunter2       | password="x"hunter2   | Check those that start with sasl.
            SCRAM-SHA-512           | SCRAM-SHA-256         | refused the login
            username="relay"        | username="nobody"     | transactional ids that start with relay-
            topic: \\S+             | topic: read-only      | does not let this user write to read-only
            topic: \\S+             | topic: hidden         | shows this user no topic hidden
            """)
    void doctorNamesWhatIsRefusedButNoPassword(String right, String wrong, String message) throws IOException {
        String yaml = documented("relay_run")
                .replaceFirst(right, wrong.replace("STRANGER", STRANGER.file().toString()));

        Result doctor = Rig.command("doctor", "-c", file(yaml));

        assertThat(doctor.exitCode()).isOne();
        assertThat(doctor.stdout() + doctor.stderr()).contains(message).doesNotContain("hunter2");
    }

    @Test
    void doctorNamesEachAclThatExactlyOnceLacks() throws IOException {
        String yaml = documented("relay_run").replaceFirst("( +)topic: \\S+", "$0\n$1exactly_once: true");

        assertThat(Rig.command("doctor", "-c", file(yaml)).stdout()).doesNotContain("Kafka");
        assertThat(Rig.command("doctor", "-c", file(yaml.replace("username=\"relay\"", "username=\"writer\"")))
                        .stdout())
                .contains("Allow it Read on the consumer groups that start with relay-");
        assertThat(Rig.command("doctor", "-c", file(yaml.replace(rig.topic, "write-only")))
                        .stdout())
                .contains("Allow it Read on write-only");
    }

    @Test
    void aForgottenSecurityProtocolIsNamedAndEndsNoProcess() throws IOException {
        String file = file(documented("relay_run").replace("properties: *kafka-login", ""));

        Result doctor = RelayProcess.run(Map.of("JAVA_OPTS", "-Xmx128m -XX:TieredStopAtLevel=1"), "doctor", "-c", file);

        assertThat(doctor.stdout()).as(doctor.toString()).contains("takes only TLS. Set security.protocol");
    }

    @Test
    void theSubscriptionChecksThePrimarysCertificateToo() throws IOException {
        rig.primary.execute(
                "create table other (id int primary key, ad_id int); alter table other owner to shop_owner");
        String yaml = documented("relay_setup")
                .replace("ad-events:", "other:")
                .replace("action_states", "other")
                .replaceFirst("(subscription_url: .*)127.0.0.1", "$1localhost");

        assertThat(Rig.command("setup", "-c", file(yaml)).stderr())
                .contains("cannot replicate", "does not match host name \"localhost\"")
                .doesNotContain("hunter2");
    }

    @Test
    void aClientCertificateStandsInForAPassword() {
        rig.primary.execute("create role certified login");
        PostgresUrl url =
                PostgresUrl.parse("postgresql://certified@127.0.0.1:%d/%s?sslrootcert=%s&sslcert=%3$s&sslkey=%s"
                        .formatted(rig.primary.server().port(), rig.primary.name(), TRUSTED.file(), TRUSTED.keyFile()));

        String name = Database.direct("the primary", url)
                .jdbc(connection ->
                        Sql.value(connection, "select client_dn from pg_stat_ssl where pid = pg_backend_pid()"));

        assertThat(name).isEqualTo("/CN=sandbox");
    }

    private static RelayProcess run(String file) {
        return RelayProcess.start(Map.of("JAVA_OPTS", "-XX:TieredStopAtLevel=1"), "run", "-c", file);
    }

    private static String recipe(Page page, String heading) {
        return page.from(heading)
                .blocks("sql")
                .get(0)
                .replace("choose-one", PASSWORD)
                .replace("database shop", "database " + rig.primary.name())
                .replace("database relay", "database " + rig.staging.name());
    }

    private static String documented(String role) {
        return SECURITY.blocks("yaml")
                .get(0)
                .replace("@staging/", "@127.0.0.1:" + rig.staging.server().port() + "/")
                .replace("@primary/shop", "@127.0.0.1:" + rig.primary.server().port() + "/" + rig.primary.name())
                .replace("${ROLE}", role)
                .replaceAll("\\$\\{\\w+_PASSWORD}", PASSWORD)
                .replace("/etc/relay/ca.crt", TRUSTED.file().toString())
                .replace("/etc/postgresql/ca.crt", "server.crt")
                .replace("kafka:9093", kafka.brokers())
                .replace("topic: ad-events", "topic: " + rig.topic);
    }

    private static String file(String yaml) throws IOException {
        return Files.writeString(
                        Files.createTempFile(directory, "relay", ".yaml"),
                        yaml.replace("/relay?", "/" + rig.staging.name() + "?"))
                .toString();
    }
}
