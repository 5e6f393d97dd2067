package dev.relay.init;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.Postgres;
import dev.relay.testing.Db;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FromDebeziumIT {
    @Test
    void anExpressionThatNoPatternEqualsIsLookedUpOnThePrimary(@TempDir Path directory) throws IOException {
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
}
