package dev.relay.source.log;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import dev.relay.testing.Secrets;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LogMaskIT {
    private static final String PIPELINE = """
            p:
              source: {type: log, url: "$PRIMARY", table: log, key: [email], mask_key: pepper, mask: {%s}}
              enrich:
                user: {query: "select address, name from users", match: {email: address}}
              sinks:
                - {type: kafka, brokers: "$BROKERS", topic: $TOPIC, headers: {who: email, call: {text: "tel:{phone}"}}}
                - {type: kafka, name: routed, brokers: "$BROKERS", topic: "$TOPIC.{n}", value: phone, where: "n = 7"}
            """;

    @Test
    void sinksGetMaskedValuesEverywhereWhileLookupsAndFiltersUseTheRealOnes() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute(Secrets.HASHED + """
                    create table log (id int primary key, email text, phone text, n int);
                    create table users (address text primary key, name text); insert into users values ('SECRET é', 'Ann');
                    """);
            String routed = rig.topic + "." + rig.primary.value("select hashed(7)");
            rig.kafka.createTopic(rig.topic, 1, Map.of());
            rig.kafka.createTopic(routed, 1, Map.of());
            assertThat(rig.configure(PIPELINE.formatted("email: redact"))
                            .relay("setup")
                            .stderr())
                    .contains("in the key or the id");
            assertThat(rig.configure(PIPELINE.formatted("emial: hash"))
                            .relay("setup")
                            .stderr())
                    .contains("Did you mean \"email\"?");
            rig.setUp(PIPELINE.formatted("email: hash, phone: redact, n: hash"));
            rig.primary.execute("insert into log values (1, 'SECRET é', 'SECRET', 7)");
            rig.awaitBacklog(1);
            assertThat(rig.relay("peek", "p").stdout()).contains("Ann").doesNotContain(Secrets.MARK);
            rig.drain().orThrow();
            rig.primary.execute(
                    "alter table log rename phone to mobile; insert into log values (2, 'SECRET é', 'SECRET', null)");
            rig.drain().orThrow();

            String email = rig.primary.value("select hashed('SECRET é'::text)");
            List<Published> records = rig.published();
            assertThat(records.stream().map(Published::json)).containsExactlyElementsOf(rig.primary.json("""
                    select jsonb_build_object('id', id, 'email', hashed(email), case id when 1 then 'phone' else 'mobile' end, '***', 'n', hashed(n),
                                              'user', jsonb_build_object('address', hashed(email), 'name', 'Ann'))
                    from log order by id"""));
            assertThat(records)
                    .allSatisfy(record -> assertThat(List.of(record.key(), record.header("who"), record.header("call")))
                            .containsExactly(email, email, "tel:***"));
            assertThat(rig.published(routed)).extracting(Published::value).containsExactly("***");

            rig.setUp(PIPELINE.formatted("email: hash, n: hash"));
            rig.primary.execute("insert into log values (3, null, '555', null)");
            rig.awaitBacklog(1);
            assertThat(rig.relay("peek", "p").stdout()).contains("\"mobile\":\"555\"");
        }
    }
}
