package dev.relay.encoding.avro;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.Apicurio;
import dev.relay.sandbox.Certificate;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.sandbox.WebServer;
import dev.relay.testing.Rig;
import dev.relay.testing.Secrets;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.util.Base64;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SchemaRegistryIT {
    private static final String PASSWORD = "p%40" + Secrets.MARK;

    private final Apicurio registry = SharedServers.schemaRegistry();

    /** The real registry, behind a proxy that requires TLS and a login. */
    private WebServer gate(Certificate certificate) {
        String login = "Basic " + Base64.getEncoder().encodeToString(("relay:p@" + Secrets.MARK).getBytes(UTF_8));
        return WebServer.start(certificate, exchange -> {
            String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
            if (!login.equals(exchange.getRequestHeaders().getFirst("Authorization"))) {
                exchange.sendResponseHeaders(401, -1);
                return;
            }
            HttpResponse<String> answer = registry.send(
                    exchange.getRequestMethod(), exchange.getRequestURI().toString(), body.isEmpty() ? null : body);
            exchange.sendResponseHeaders(answer.statusCode(), 0);
            exchange.getResponseBody().write(answer.body().getBytes(UTF_8));
        });
    }

    private static String pipeline(WebServer gate, String password, String more) {
        return """
                p:
                  source: {type: log, url: "$PRIMARY", table: log, key: [pin], mask_key: pepper, mask: {pin: hash, born: redact}}
                  sinks:
                    - {type: kafka, brokers: "$BROKERS", topic: $TOPIC, encoding: avro, schema_registry: "%s"%s}
                """.formatted(gate.url().replace("//", "//relay:" + password + "@"), more);
    }

    private static void assertDoctorSays(Rig rig, String problem) {
        Result doctor = rig.relay("doctor");
        assertThat(doctor.stdout() + doctor.stderr())
                .contains("the schema registry", problem)
                .doesNotContain(Secrets.MARK);
        assertThat(doctor.exitCode()).isOne();
    }

    @Test
    void doctorChecksTheCertificateAndTheLoginAndWorkersUseBoth() throws IOException {
        Certificate certificate = Certificate.of("registry");
        try (Rig rig = new Rig();
                WebServer gate = gate(certificate)) {
            rig.primary.execute(Secrets.HASHED + "create table log (id int primary key, pin int, born date)");
            rig.kafka.createTopic(rig.topic, 1, Map.of());
            String ca = ", schema_registry_ca_file: \"" + certificate.file() + "\"";
            assertDoctorSays(rig.configure(pipeline(gate, PASSWORD, "")), "not trusted");
            assertDoctorSays(rig.configure(pipeline(gate, Secrets.MARK, ca)), "Check the login");

            rig.setUp(pipeline(gate, PASSWORD, ca));
            rig.relay("doctor").orThrow();
            rig.primary.execute("insert into log values (1, 1234, '2001-02-03')");
            Result run = rig.drain().orThrow();

            String pin = rig.primary.value("select hashed(1234)");
            assertThat(rig.published()).singleElement().satisfies(record -> {
                assertThat(AvroConsumer.read(registry, record.raw().key())).isEqualTo(Map.of("pin", pin));
                assertThat(AvroConsumer.read(registry, record.raw().value()))
                        .isEqualTo(Map.of("id", 1, "pin", pin, "born", "***"));
            });
            assertThat(run.stdout() + run.stderr()).doesNotContain(Secrets.MARK);
            Secrets.recordWrites(rig.staging);
            Secrets.assertNeverStaged(rig.staging, "avro");
        }
    }
}
