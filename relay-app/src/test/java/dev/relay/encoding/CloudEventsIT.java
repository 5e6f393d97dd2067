package dev.relay.encoding;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.testing.Json;
import dev.relay.testing.Page;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import io.cloudevents.CloudEvent;
import io.cloudevents.kafka.CloudEventDeserializer;
import java.io.IOException;
import java.net.URI;
import java.time.OffsetDateTime;
import java.util.Comparator;
import java.util.List;
import org.junit.jupiter.api.Test;

class CloudEventsIT {
    private static final String ID = "5f0c7d1e-8a52-4c3b-9d57-0b6f1c2e3a4d";

    @Test
    void theSdkReadsTheManualsRecipeWithAColumnOrAnEnrichmentAsItsData() throws IOException {
        Page page = Page.of("cloudevents");
        String recipe = page.blocks("yaml")
                .get(0)
                .split("pipelines:\n", -1)[1]
                .replace("postgresql://relay@primary/shop", "$PRIMARY")
                .replace("kafka:9092", "$BROKERS")
                .replace("topic: orders", "topic: $TOPIC");
        String enriched = recipe.substring(recipe.indexOf("      - type"))
                        .replace("value: payload", "value: order\n        name: enriched")
                        .replace("$TOPIC", "$TOPIC.enriched")
                + "    enrich: {order: {query: select * from orders, match: {order_id: id}}}\n";
        try (Rig rig = new Rig();
                CloudEventDeserializer sdk = new CloudEventDeserializer()) {
            rig.primary.execute(page.blocks("sql").get(0));
            rig.primary.execute(
                    "create table orders (id bigint primary key, total numeric); insert into orders values (7, 9.50)");
            rig.setUp(recipe + enriched);
            rig.primary.execute("""
                    insert into outbox values ('%s', 7, 'paid', '2026-05-01 12:34:56.789012+02', '{"amount": 9.50}');
                    insert into outbox (order_id, type, payload) values (8, 'lost', '{}')
                    """.formatted(ID));
            rig.drain().orThrow();

            List<CloudEvent> events = read(sdk, rig.published());
            assertThat(events).hasSize(2);
            CloudEvent paid = events.get(0);
            assertThat(paid.getId()).isEqualTo(ID);
            assertThat(paid.getSource()).isEqualTo(URI.create("/shop/orders"));
            assertThat(paid.getType()).isEqualTo("com.example.order.paid");
            assertThat(paid.getSubject()).isEqualTo("7");
            assertThat(paid.getTime()).isAtSameInstantAs(OffsetDateTime.parse("2026-05-01T12:34:56.789012+02:00"));
            assertThat(paid.getDataContentType()).isEqualTo("application/json");
            assertThat(new String(paid.getData().toBytes(), UTF_8)).isEqualTo("{\"amount\": 9.50}");

            List<CloudEvent> orders = read(sdk, rig.published(rig.topic + ".enriched"));
            assertThat(Json.parse(new String(orders.get(0).getData().toBytes(), UTF_8)))
                    .isEqualTo(Json.parse("{\"id\": 7, \"total\": 9.50}"));
            assertThat(orders.get(1).getData()).isNull();
        }
    }

    private static List<CloudEvent> read(CloudEventDeserializer sdk, List<Published> records) {
        return records.stream()
                .sorted(Comparator.comparing(Published::key))
                .map(Published::raw)
                .map(record -> sdk.deserialize(record.topic(), record.headers(), record.value()))
                .toList();
    }
}
