package dev.relay.init;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Db;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FromDebeziumIT {
    private static final YAMLMapper YAML = new YAMLMapper();

    @TempDir
    Path directory;

    @Test
    void anExpressionThatNoPatternEqualsIsLookedUpOnThePrimary() throws IOException {
        Db primary = Db.on(SharedServers.postgres(18));
        primary.execute("""
                create table shard_1 (id int primary key, password_hash text, "OldPassword" text);
                create table shard_x (id int primary key, password text);
                create table "Users" (id int primary key)
                """);
        Path file = Files.writeString(directory.resolve("connector.properties"), """
                connector.class=io.debezium.connector.postgresql.PostgresConnector
                database.hostname=127.0.0.1
                database.port=%d
                database.dbname=%s
                database.user=%s
                database.password=%s
                topic.prefix=eu
                table.include.list=public.shard_[0-9]+,public.users
                column.exclude.list=.*password.*
                """.formatted(
                        primary.server().port(), primary.name(), Postgres.SUPERUSER, Postgres.PASSWORD));

        assertThat(Rig.command("init", "--from-debezium", file.toString(), "-o", "-")
                        .orThrow()
                        .stdout())
                .contains("include: [public.shard_1, public.users]", "exclude_columns: [password_hash, OldPassword]")
                .contains("lists what it matches today")
                .doesNotContain("shard_x");
        assertThat(Rig.command("init", "--from-debezium", file.toString(), "-o", "-", "--source", primary.url())
                        .orThrow()
                        .stdout())
                .contains("include: [public.shard_1, 'public.\"Users\"']");
    }

    @Test
    void whatThePublicationOrAPartitionsNameHidesStaysHidden() throws IOException {
        Db primary = Db.on(SharedServers.postgres(18));
        primary.execute("""
                create table people (id int primary key, name text, ssn text, pin text, land text);
                create table salaries (id int primary key);
                create table payment (id int primary key, card text) partition by hash (id);
                create table payment_1 partition of payment for values with (modulus 1, remainder 0);
                create table codes (code text not null unique);
                alter table codes replica identity full;
                create publication dbz_publication for table people (id, name, pin) where (id > 7), payment, codes
                """);
        Result result =
                init(primary, "column.exclude.list=public.payment_[0-9]+.card,public.people.pin,public.codes.gone");

        assertThat((JsonNode) source(result).retain("include", "tables")).isEqualTo(YAML.readTree("""
                include: [public.codes, public.payment, public.people]
                tables:
                  public.payment: {exclude_columns: [card]}
                  public.people: {columns: [id, name], where: (id > 7)}
                """));
        assertThat(result.stderr())
                .contains(
                        "each partition of public.payment",
                        "different keys for public.codes",
                        "codes.gone, which matches nothing")
                .doesNotContain("different keys for public.p");
    }

    @Test
    void aTableGetsTheColumnsOfEveryExpressionThatMatchesIt() throws IOException {
        Db primary = Db.on(SharedServers.postgres(18));
        primary.execute("create table a (id int primary key, x int, z int); create table b (like a including all)");

        Result result = init(primary, "column.include.list=public.a.x,.*[.]id");

        assertThat(source(result).get("tables"))
                .isEqualTo(YAML.readTree("{public.a: {columns: [id, x]}, public.b: {columns: [id]}}"));
        assertThat(result.stderr()).contains("no publication dbz_publication");
    }

    @Test
    void aMaskThatDebeziumIgnoresIsKeptWithAWarning() throws IOException {
        Db primary = Db.on(SharedServers.postgres(18));
        primary.execute("""
                create type stage as enum ('new');
                create table orders (id int primary key, total numeric, details jsonb, note varchar(9), stage stage)
                """);

        Result result = init(primary, "column.mask.with.3.chars=public.orders.(total|details|note|stage)");

        assertThat(source(result).at("/tables/public.orders/mask"))
                .isEqualTo(YAML.readTree("{total: redact, details: redact, note: redact, stage: redact}"));
        assertThat(result.stderr().lines().filter(line -> line.contains("Debezium sends unmasked")))
                .satisfiesExactly(
                        line -> assertThat(line).contains("has public.orders.total,", "its type becomes text"),
                        line -> assertThat(line).contains("has public.orders.details,"));
    }

    @Test
    void anOutboxKeepsItsPublicationsFilter() throws IOException {
        Db primary = Db.on(SharedServers.postgres(18));
        primary.execute("""
                create table outbox (id int primary key, internal boolean);
                create publication dbz_publication for table outbox where (not internal)
                """);

        Result result = init(primary, "table.include.list=public.outbox\ntransforms=o\ntransforms.o.type=EventRouter");

        assertThat(source(result).path("where").asText()).isEqualTo("(NOT internal)");
    }

    private Result init(Db primary, String settings) throws IOException {
        Path file = Files.writeString(
                directory.resolve("connector.properties"),
                "name=shop\nconnector.class=PostgresConnector\ntopic.prefix=eu\n" + settings);
        return Rig.command("init", "--from-debezium", file.toString(), "-o", "-", "--source", primary.url())
                .orThrow();
    }

    private static ObjectNode source(Result result) throws IOException {
        return (ObjectNode) YAML.readTree(result.stdout()).at("/pipelines/shop/source");
    }
}
