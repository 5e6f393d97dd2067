package dev.relay.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.relay.cli.Sinks;
import dev.relay.failure.Failure;
import dev.relay.postgres.TableName;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MongoSourceTest {
    private static final String FILE = """
            staging: postgresql://staging/relay
            pipelines:
              p:
                source: {type: mongodb, url: "mongodb://m", include: ["shop.*", "a*.Log.v1"], exclude: [shop.tmp]}
                max_rate: 5
                sinks: [{type: kafka, brokers: "k:1", topic: t}]
            """;

    @TempDir
    Path directory;

    @Test
    void namesKeepTheirCaseAndTheirLaterDots() throws IOException {
        Selection selection = ((MongoSource) load(FILE).pipeline("p").source()).collections();

        assertThat(selection.takes(new TableName("app", "Log.v1"))).isTrue();
        assertThat(selection.takes(new TableName("app", "log.v1"))).isFalse();
        assertThat(selection.takes(new TableName("app", "Log-v1"))).isFalse();
        assertThat(selection.takes(new TableName("shop", "tmp"))).isFalse();
        assertThat(selection.takes(new TableName("shop", "tmp.2"))).isTrue();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            "shop.*"    | shop                                  | write it as shop.*
            "shop.*"    | "my shop.*"                           | a name that MongoDB does not allow
            "shop.*"    | "admin.*"                             | admin, which is MongoDB's own
            mongodb://m | postgresql://m/d                      | is not a MongoDB address
            max_rate: 5 | enrich: {e: {query: q, match: {a: b}}} | enrich runs SQL on a PostgreSQL source
            topic: t    | topic: "{cluster}"                    | {cluster} in its topic
            topic: t    | topic: t, value: v                    | are for a log source
            """)
    void whatMakesNoSenseIsRefusedOnLoad(String good, String bad, String message) {
        assertThatThrownBy(() -> load(FILE.replace(good, bad)))
                .isInstanceOf(Failure.class)
                .hasMessageContaining(message);
    }

    private Config load(String yaml) throws IOException {
        return Sinks.configFile().read(Files.writeString(directory.resolve("relay.yaml"), yaml), Map.of());
    }
}
