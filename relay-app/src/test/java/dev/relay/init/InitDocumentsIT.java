package dev.relay.init;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.nio.file.Files;
import org.junit.jupiter.api.Test;

class InitDocumentsIT {
    @Test
    void theProposedTreeFollowsTheForeignKeysAndCanBeSetUpAsItIs() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create table sellers (id int primary key, name text, password_hash text, email text);
                    create table "Tags" (id int primary key, "la: bel" text);
                    create table ads (id int primary key, seller_id int references sellers, parent_id int references ads);
                    create table ad_tags (ad_id int references ads, tag_id int references "Tags", created_at date,
                                          primary key (ad_id, tag_id));
                    create table bids (id int primary key, ad_id int references ads, bidder_id int references sellers, price int);
                    create table details (ad_id int primary key references ads, body text);
                    create table visits (ad_id int references ads);
                    create table reviews (id int primary key, seller_id int references sellers);
                    insert into sellers values (1, 'Ada', 'hunter2', 'ada@example.com'); insert into "Tags" values (5, 'new');
                    insert into ads values (7, 1, null); insert into ad_tags values (7, 5);
                    insert into bids values (1, 7, 1, 30); insert into details values (7, 'A lamp')
                    """);

            Result init = Rig.command(
                            "init",
                            "--source",
                            rig.primary.url(),
                            "--documents",
                            "ads",
                            "--staging",
                            rig.staging.url(),
                            "--brokers",
                            rig.kafka.brokers(),
                            "--topic",
                            rig.topic,
                            "--force",
                            "-o",
                            rig.file.toString())
                    .orThrow();
            Files.writeString(
                    rig.file, Files.readString(rig.file).replaceAll("\\$\\{\\w+_PASSWORD}", Postgres.PASSWORD));
            rig.relay("setup").orThrow();

            assertThat(init.stderr()).contains("public.visits is left out", "with 6 embeds");
            JsonNode event = Json.parse(rig.relay("peek", "ads").orThrow().stdout());
            assertThat(event.get("value")).isEqualTo(Json.parse("""
                    {"id": 7, "seller_id": 1, "parent_id": null, "seller": {"id": 1, "name": "Ada"}, "parent": null,
                     "Tags": [{"id": 5, "la: bel": "new"}], "details": {"ad_id": 7, "body": "A lamp"},
                     "bids": [{"id": 1, "ad_id": 7, "bidder_id": 1, "price": 30, "bidder": {"id": 1, "name": "Ada"}}]}
                    """));
        }
    }
}
