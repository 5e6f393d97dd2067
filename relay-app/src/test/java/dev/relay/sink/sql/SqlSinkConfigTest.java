package dev.relay.sink.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.relay.cli.Sinks;
import dev.relay.config.Definition;
import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SqlSinkConfigTest {
    private static final String MONGODB = "{type: mongodb, url: 'mongodb://m'}";

    @TempDir
    Path directory;

    private Pipeline load(String source, String sink) throws IOException {
        Path file = Files.writeString(
                directory.resolve("relay.yaml"),
                "staging: postgresql://s/r\npipelines: {p: {source: %s, sinks: [%s]}}".formatted(source, sink));
        return Sinks.configFile().read(file, Map.of()).pipeline("p");
    }

    @Test
    void aMySqlAddressKeepsItsPasswordOutOfMessagesAndTheDefinition() throws IOException {
        Pipeline pipeline =
                load(MONGODB, "{type: sql, url: 'mariadb://me:hush%40+%2F@db:3307/any?sslmode=verify-full'}");
        SqlSinkConfig sink = (SqlSinkConfig) pipeline.sinks().get(0);
        assertThat(sink.url().mysql().host()).isEqualTo("db:3307");
        assertThat(sink.url().mysql().parameters())
                .isEqualTo(Map.of("user", "me", "password", "hush@+/", "sslMode", "verify-full"));
        assertThat(sink + Definition.of(pipeline).yaml()).doesNotContain("hush");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            sqlite://me:hush@db                     | must start with postgresql://, mysql:// or mariadb://
            mysql://me:hush@db:0                    | write it as mysql://user:password@host:3306
            mysql://me:hush@a,b                     | with one host
            mysql://me:hush@db?allowLocalInfile=1   | has a parameter that Relay does not know
            mysql://me:hush@db?sslMode=REQUIRED     | disable, prefer, require, verify-ca, verify-full
            mysql://me:hush@db?sslmode=on           | disable, prefer, require, verify-ca, verify-full
            postgresql://me:hush@db:0/w             | has a port
            """)
    void aBadAddressIsRefusedWithoutQuotingIt(String url, String problem) {
        assertThatThrownBy(() -> load(MONGODB, "{type: sql, url: '" + url + "'}"))
                .isInstanceOf(Failure.class)
                .hasMessageContaining(problem)
                .hasMessageNotContaining("hush");
    }

    @Test
    void settingsThatDoNotSuitTheSourceAreRefused() {
        String tables = "{type: tables, url: 'postgresql://a/b'}";
        assertThatThrownBy(() -> load(tables, "{type: sql, url: 'postgresql://w/m', keep: events}"))
                .hasMessageContaining("keep: events, which is for a log source");
        assertThatThrownBy(() -> load(tables, "{type: sql, url: 'postgresql://w/m', table: '{name}'}"))
                .hasMessageContaining("none of {cluster}, {db}, {schema} and {table}");
        assertThatThrownBy(() -> load(MONGODB, "{type: sql, url: 'postgresql://w/m', schema: other}"))
                .hasMessageContaining("are for PostgreSQL's rows");
        assertThatThrownBy(() -> load(tables, "{type: file, format: sql, path: a.sql}"))
                .hasMessageContaining("is for a mongodb source");
    }
}
