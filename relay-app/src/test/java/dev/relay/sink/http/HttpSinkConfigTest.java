package dev.relay.sink.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.relay.cli.Sinks;
import dev.relay.config.Definition;
import dev.relay.config.Pipeline;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HttpSinkConfigTest {
    private static Pipeline mirror(String settings) {
        return Sinks.configFile()
                .parse("relay.yaml", """
                staging: postgresql://staging/relay
                pipelines:
                  p:
                    source: {type: tables, url: "postgresql://primary/shop"}
                    sinks: [{type: http, url: "https://me:hunter2@host/hunter2", %s}]
                """.formatted(settings), Map.of())
                .pipelines()
                .get(0);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            secret: whsec_hunter2!                     | followed by base64
            secret: whsec_                             | followed by base64
            headers: {Authorization: Bearer hunter2}   | fixed text as {text: …}
            headers: {A: {text: "{hunter2}"}}          | a part that changes lack
            headers: {"A B": {text: hunter2}}          | not the name of a header
            headers: {Webhook-ID: {text: hunter2}}     | writes itself
            headers: {Content-Length: {text: 1}}       | writes itself
            headers: {a: {text: x}, A: {text: y}}      | given twice
            concurrency: 1001                          | at most 1000
            batch: 0                                   | whole number
            value: payload                             | for a log source
            """)
    void aMistakeIsNamedWithoutQuotingASecret(String settings, String reason) {
        assertThatThrownBy(() -> mirror(settings)).hasMessageContaining(reason).hasMessageNotContaining("hunter2");
    }

    @Test
    void theRecordedDefinitionHoldsNoSecretAndNothingThatOnlySetsThePace() {
        assertThat(
                        Definition.of(
                                mirror(
                                        "secret: whsec_aHVudGVyMg==, headers: {A: {text: hunter2}}, batch: 5, concurrency: 2, timeout: 1s")))
                .isEqualTo(Definition.of(mirror("")));
        assertThat(Definition.of(mirror("")).yaml()).doesNotContain("hunter2");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"a": [1]}   | true
            "text"       | true
            1, {"b": 2}  | false
            {"a": 1} {}  | false
            {"a":        | false
            text         | false
            ''           | false
            """)
    void onlyOneWholeJsonValueMayJoinABatch(String value, boolean fits) {
        assertThat(WebhookEncoder.isJson(value.getBytes(UTF_8))).isEqualTo(fits);
    }
}
