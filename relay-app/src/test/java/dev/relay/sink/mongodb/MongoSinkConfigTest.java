package dev.relay.sink.mongodb;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.relay.cli.Sinks;
import dev.relay.failure.Failure;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MongoSinkConfigTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            tables | url: "mongodb://me:hunter2", database: d                      | is not a MongoDB address
            tables | url: "mongodb://m", database: a.b                             | at most 63 bytes
            tables | url: "mongodb://m", database: admin                           | not admin
            tables | url: "mongodb://m", database: d, collection: "{tabel}"        | none of {cluster}
            tables | url: "mongodb://m", database: d, collection: system.x         | are taken
            tables | url: "mongodb://m", database: d, keep: events                 | is for a log source
            tables | url: "mongodb://m", database: d, transactions: on, fencing: no | Remove one
            log    | url: "mongodb://m", database: d, transactions: true           | is for a tables source
            log    | url: "mongodb://m", database: d, collection: "{db}"           | Write the name out
            """)
    void aMistakeIsNamedWithoutThePassword(String source, String settings, String message) {
        String file = """
                staging: postgresql://staging/relay
                pipelines:
                  p: {source: {type: %s, url: "postgresql://a/b"%s}, sinks: [{type: mongodb, %s}]}
                """.formatted(source, source.equals("log") ? ", table: t, key: k" : "", settings);

        assertThatThrownBy(() -> Sinks.configFile().parse("relay.yaml", file, Map.of()))
                .isInstanceOf(Failure.class)
                .hasMessageContainingAll("line 3", message)
                .hasMessageNotContaining("hunter2");
    }
}
