package dev.relay.init;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.relay.cli.Sinks;
import dev.relay.postgres.PostgresUrl;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import dev.relay.testing.Schemas;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InitIT {
    private static Rig rig;

    @BeforeAll
    static void createTables() {
        rig = new Rig();
        rig.primary.execute("""
                create schema "Odd: #1";
                create table "user" (id int primary key, "select" text, password_hash text, "a${B}" text);
                create table "Odd: #1"."it's" ("null" int, "two
                lines" int, "é" text, primary key ("null", "two
                lines")) partition by hash ("null");
                create table part partition of "Odd: #1"."it's" for values with (modulus 1, remainder 0);
                create table badges (user_id int references "user", place int, primary key (user_id, place));
                create table "Événements" (id int primary key, editor_id int references "user", "on" int not null,
                    "x${Y}" int not null, editor text, foreign key ("on", "x${Y}") references "Odd: #1"."it's");
                insert into "user" values (1, 's', 'hidden', 'b');
                insert into "Odd: #1"."it's" values (2, 3, 'è');
                insert into badges values (1, 2), (1, 1);

                create table outbox (id uuid primary key, aggregate_type text, aggregate_id text, payload jsonb);
                create table unlinked (event_id int primary key, note text, account_id int);
                create table bare (id int, note text);
                create table nameless (note text);
                create table tenants (id int primary key);
                create table shops (id int primary key);
                create table customers (id int primary key, name text, "contactEmail" text, birth_date date, dob date,
                    last_ip inet, tax_id text, address_id int, tier text, description text);
                create table carts (id int primary key, shop_id int references shops);
                create table payments (id int primary key) partition by hash (id);
                create table payments_0 partition of payments for values with (modulus 1, remainder 0);
                create table by_tenant (id int primary key, tenant_id int not null references tenants, cart_id int references carts);
                create table by_name (id int primary key, tenant_id int not null references tenants, payment_id int);
                create table by_depth (id int primary key, shop_id int references shops, cart_id int references carts);
                create table by_size (id int primary key, customer_id int references customers, payment_id int references payments);
                insert into customers (id) values (1), (2);
                insert into payments select generate_series(1, 50);
                analyze customers, payments;
                """);
    }

    @AfterAll
    static void close() throws IOException {
        rig.close();
    }

    @Test
    void theFileWorksWhateverTheNamesAndSoDoesWhatItOffers() throws IOException {
        String yaml = propose("\"Événements\"");
        assertThat(yaml).doesNotContain(Postgres.PASSWORD).contains("look secret: password_hash");
        String withOffers = yaml.replaceAll("(?m)^( {6})# (badges:|  )", "$1$2");
        Files.writeString(rig.file, withOffers.replaceAll("\\$\\{\\w+_PASSWORD}", Postgres.PASSWORD));

        rig.relay("setup").orThrow();
        rig.primary.execute("insert into \"Événements\" values (9, 1, 2, 3, 'me')");
        rig.awaitBacklog(1);

        JsonNode event = Json.parse(rig.relay("peek", "Evenements").orThrow().stdout());
        assertThat(event.path("key").asText()).as("the key that is never NULL").isEqualTo("[2,3]");
        assertThat(event.path("value")).isEqualTo(Json.parse("""
                {"id": 9, "editor_id": 1, "on": 2, "x${Y}": 3, "editor": "me",
                 "editor_2": {"id": 1, "select": "s", "a${B}": "b"},
                 "it's": {"null": 2, "two\\nlines": 3, "é": "è"},
                 "badges": [{"user_id": 1, "place": 1}, {"user_id": 1, "place": 2}]}
                """));
    }

    @ParameterizedTest
    @CsvSource({"by_tenant, cart_id", "by_name, payment_id", "by_depth, cart_id", "by_size, payment_id"})
    void theKeyIsTheMostSelectiveReference(String table, String key) throws IOException {
        assertThat(new YAMLMapper().readTree(propose(table)).findValue("key"))
                .isEqualTo(Json.parse("[\"" + key + "\"]"));
    }

    @Test
    void personalColumnsAreLeftForTheUserToAdd() throws IOException {
        String yaml = propose("by_size");

        assertThat(new YAMLMapper()
                        .readTree(yaml)
                        .findValue("enrich")
                        .at("/customer/query")
                        .asText())
                .isEqualTo("select id, address_id, tier, description from public.customers");
        assertThat(yaml).contains("consumers may see: name, contactEmail, birth_date, dob, last_ip, tax_id\n");
    }

    @Test
    void aProposedMirrorCopiesTheTablesThatMatchAndNamesThoseLeftOut() throws IOException {
        try (Rig own = new Rig()) {
            own.primary.execute("""
                    create table "a,${B}" (id int primary key);
                    create table orders (id int primary key);
                    create table order_notes (note text);
                    create table other (id int primary key);
                    insert into "a,${B}" values (1);
                    insert into orders values (2);
                    insert into order_notes values ('3');
                    insert into other values (4);
                    """);
            Result result = Rig.command(
                            "init",
                            "--source=" + own.primary.url(),
                            "--staging=" + own.staging.url(),
                            "--brokers=" + own.kafka.brokers(),
                            "--tables=order*, \"a,${B}\"",
                            "-o",
                            "-")
                    .orThrow();
            assertThat(result.stderr()).contains("public.order_notes is left out", "cannot be part of a topic's");
            assertThat(result.stdout()).contains("# public.orders, by id").doesNotContain(Postgres.PASSWORD);
            Files.writeString(own.file, result.stdout().replaceAll("\\$\\{\\w+_PASSWORD}", Postgres.PASSWORD));

            own.relay("setup").orThrow();

            assertThat(own.staging.number("select sum(events) from relay.backlog"))
                    .isEqualTo(2);
            assertThat(own.relay("peek", own.status().path("name").asText())
                            .orThrow()
                            .stdout())
                    .contains(".public.orders\"", "\"after\":{\"id\":2}");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            outbx  | --force        | 1 | Did you mean "public.outbox"?
            shop.* | --force        | 1 | matches no table
            a.b.c  | --force        | 2 | --tables is not schema.table
            outbox | --table=outbox | 2 | give either
            outbox | --key=id       | 2 | own key
            """)
    void aMistakeInAMirrorsOptionsIsNamed(String tables, String option, int exitCode, String message) {
        Result result = init("--source", rig.primary.url(), "--tables", tables, option, "-o", "-");

        assertThat(result.exitCode()).isEqualTo(exitCode);
        assertThat(result.stderr()).contains(message);
        assertThat(result.stdout()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            outbox   | /source/key     | ["aggregate_id"]
            outbox   | /sinks/0/topic  | "outbox.event.{aggregate_type}"
            outbox   | /sinks/0/value  | "payload"
            unlinked | /source/key     | ["account_id"]
            bare     | /source/id      | ["id"]
            bare     | /source/key     | ["id"]
            """)
    void aTableWithoutForeignKeysIsReadByItsColumnsNames(String table, String place, String value) throws IOException {
        assertThat(new YAMLMapper().readTree(propose(table)).at("/pipelines/" + table + place))
                .isEqualTo(Json.parse(value));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            outbx    | --force | 1 | Did you mean "public.outbox"?
            nameless | --force | 2 | identify a row with --id
            a b      | --force | 2 | --table is not a table name
            bare     | --key=nite    | 2 | Did you mean "note"?
            bare     | --topic=a b   | 2 | is not a topic name
            bare     | --brokers=k   | 2 | must be host:port
            bare     | --sink=solr   | 2 | opensearch
            bare     | --staging=s   | 2 | --staging is not a PostgreSQL address
            """)
    void aMistakeIsNamedAndNothingIsWritten(String table, String option, int exitCode, String message) {
        Result result = init("--source", rig.primary.url(), "--table", table, option, "-o", "-");

        assertThat(result.exitCode()).isEqualTo(exitCode);
        assertThat(result.stderr()).contains(message);
        assertThat(result.stdout()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"--table, outbox, outbox", "--documents, shops, shops", "--tables, *.*, '-{schema}-{table}'"})
    void otherSinksTakeThePlaceOfKafka(String option, String table, String index) throws IOException {
        Result result = init(
                        "--source",
                        rig.primary.url(),
                        option,
                        table,
                        "--sink",
                        "http,opensearch",
                        "--sink",
                        "sql,mongodb",
                        "-o",
                        "-")
                .orThrow();

        JsonNode sinks = new YAMLMapper().readTree(result.stdout()).findValue("sinks");
        assertThat(sinks.findValuesAsText("type")).containsExactly("http", "opensearch", "sql", "mongodb");
        assertThat(sinks.findValuesAsText("url"))
                .containsExactly("${HTTP_URL}", "${OPENSEARCH_URL}", "${SQL_URL}", "${MONGODB_URL}");
        assertThat(sinks.at("/1/index").asText()).endsWith(index);
        assertThat(result.stdout() + result.stderr()).doesNotContain("kafka", "topic");
    }

    @Test
    void aRefusedLoginSaysWhereThePasswordComesFrom() {
        for (String password : List.of("", ":wrong")) {
            Result result = init(
                    "--source",
                    rig.primary.url().replace(":" + Postgres.PASSWORD, password),
                    "--table",
                    "bare",
                    "-o",
                    "-");

            assertThat(result.exitCode()).isOne();
            assertThat(result.stderr()).contains("refused the login", "PRIMARY_PASSWORD, which is not set");
        }
    }

    @Test
    void aFileIsReplacedOnlyByForce() throws IOException {
        String file = Files.writeString(rig.file, "precious").toString();

        assertThat(init("--source", rig.primary.url(), "--table", "bare", "-o", file)
                        .stderr())
                .contains("exists", "--force");
        assertThat(rig.file).hasContent("precious");

        assertThat(init("--source", rig.primary.url(), "--table", "bare", "-o", file, "--force")
                        .orThrow()
                        .stderr())
                .contains("set PRIMARY_PASSWORD and STAGING_URL");
        assertThat(rig.file).content().contains("table: public.bare");
    }

    @Test
    void anAddressKeepsAllButItsSecrets() {
        PostgresUrl url = PostgresUrl.parse(
                "jdbc:postgresql://a,b:1/d%20b?user=a/b%40c&password=x&sslpassword=y&sslrootcert=/c+a.pem&loginTimeout=1");
        String yaml = "pipelines:\nstaging: " + YamlText.template(url.template("S_"));

        assertThat(Sinks.configFile()
                        .parse("f", yaml, Map.of("S_PASSWORD", "p", "S_SSLPASSWORD", "q"))
                        .staging())
                .isEqualTo(url.with("password", "p").with("sslpassword", "q"));
    }

    private static String propose(String table) throws IOException {
        String yaml = init(
                        "--source",
                        rig.primary.url(),
                        "--table",
                        table,
                        "--staging",
                        rig.staging.url(),
                        "--brokers",
                        rig.kafka.brokers(),
                        "-o",
                        "-")
                .orThrow()
                .stdout();
        assertThat(Schemas.violations("config", new YAMLMapper().readTree(yaml)))
                .isEmpty();
        return yaml;
    }

    private static Result init(String... options) {
        return Rig.command(Stream.concat(Stream.of("init"), Stream.of(options)).toArray(String[]::new));
    }
}
