package dev.relay.sink.search;

import static dev.relay.testing.Rig.eventually;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.sandbox.SearchProxy;
import dev.relay.sandbox.SearchServer;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Logins, rights and TLS, which only the sandbox's Elasticsearch has, and the indexes that setup refuses. */
class SearchSetupIT {
    private final SearchRig search = new SearchRig();
    private final Rig rig = search.rig;
    private final SearchServer server = SharedServers.elasticsearch();

    @BeforeEach
    void makeTable() {
        rig.primary.execute("create table items (id int primary key, n int); insert into items values (1, 1), (2, 2)");
    }

    @AfterEach
    void stop() throws IOException {
        search.close();
    }

    private void configure(String settings) {
        rig.configure("p: {source: {type: tables, url: \"$PRIMARY\"}, sinks: [{%s, index: \"%s\"}]}"
                .formatted(settings, search.index("{table}")));
    }

    private String login(String userAndPassword) {
        return server.sinkSettings()
                .replace(SearchServer.SUPERUSER + ":" + SearchServer.PASSWORD + "@", userAndPassword);
    }

    /** The role in the manual, for this rig's indexes. */
    private String documentedRole() throws IOException {
        Matcher example = Pattern.compile("(?s)PUT /_security/role/relay\n(.*?)```")
                .matcher(Files.readString(Path.of("..", "docs", "search-sink.md")));
        assertThat(example.find()).isTrue();
        return example.group(1).replace("shop-*", search.index("*"));
    }

    private void configureUserWith(String role) {
        server.grant(rig.topic, "first-password", role);
        configure(login(rig.topic + ":first-password@"));
    }

    private String refusal(String command) {
        Result result = rig.relay(command);
        assertThat(result.exitCode()).as("%s", result).isNotZero();
        return result.stdout() + result.stderr();
    }

    private void awaitItems() {
        Map<String, JsonNode> expected = rig.primary.json("select to_jsonb(items) from items").stream()
                .collect(toMap(row -> row.path("id").asText(), row -> row));
        eventually(() -> assertThat(server.documents(search.index("items")))
                .as(rig::problems)
                .isEqualTo(expected));
    }

    @Test
    void doctorNamesAWrongLoginAMissingRightAndAnUntrustedCertificate() throws IOException {
        configure(login("admin:not-the-password@"));
        assertThat(refusal("doctor")).contains("401", "Check the login").doesNotContain("not-the-password");

        configure(login("") + ", api_key: bm86a2V5");
        assertThat(refusal("doctor")).contains("401", "api_key").doesNotContain("bm86a2V5");

        configureUserWith(documentedRole().replace(search.index("*"), search.index("items")));
        assertThat(refusal("doctor")).contains("403", "search-sink.md");

        search.callEach("PUT", "items", "", "");
        configureUserWith(documentedRole().replace("\"write\", ", ""));
        assertThat(refusal("doctor")).contains("403", "search-sink.md");

        configure(server.sinkSettings().replaceFirst(", ca_file.*", ""));
        assertThat(refusal("doctor")).contains("certificate that is not trusted");

        rig.configure(search.mirror("items")).relay("doctor").orThrow();
    }

    /** The server repeats the login, the path and the query in its errors. */
    @Test
    void noPartOfTheAddressIsQuoted() {
        String port = ":" + server.port() + "\"";
        for (String settings : List.of(
                login("hush@"),
                login("admin:wrong@").replace(port, port.replace("\"", "?token=hush\"")),
                server.sinkSettings().replace(port, port.replace("\"", "/hush/hush\"")),
                server.sinkSettings().replace(port, port.replace("\"", "?hush\"")))) {
            configure(settings);
            assertThat(refusal("doctor")).contains("answers HTTP 40").doesNotContain("hush");
        }
    }

    /** The sandbox's Elasticsearch cannot make API keys. */
    @Test
    void everyRequestCarriesTheApiKey() {
        try (SearchProxy proxy = new SearchProxy(server)) {
            configure(proxy.sinkSettings() + ", api_key: aWQ6a2V5");
            rig.relay("setup").orThrow();
            assertThat(proxy.logins()).containsExactly("ApiKey aWQ6a2V5");
        }
    }

    @Test
    void twoTablesOrTwoPipelinesCannotShareAnIndex() {
        rig.primary.execute("create table others (id int primary key)");
        rig.configure(search.mirror("items, others").replace("{table}", "all"));
        assertThat(refusal("setup")).contains("would hold both");

        String first = search.mirror("items");
        rig.setUp(first);
        rig.configure(first + "\nq" + first.substring(1));
        assertThat(refusal("setup")).contains("belongs to the pipeline p");
    }

    @Test
    @Tag("long")
    void theDocumentedRoleCanDoEverything() throws IOException {
        configureUserWith(documentedRole());
        rig.relay("setup").orThrow();
        RelayProcess relay = rig.start("run");
        awaitItems();

        rig.primary.execute("alter table items alter n type numeric; insert into items values (3, 1.75)");
        awaitItems();
        rig.primary.execute("truncate items; insert into items values (4, 4)");
        awaitItems();
        rig.relay("verify", "p").orThrow();
        assertThat(relay.terminate()).isZero();
        assertThat(relay.log()).doesNotContain("HTTP 403");
        rig.relay("teardown", "p", "--force").orThrow();
    }

    @Test
    @Tag("long")
    void aLostRightOrAChangedPasswordIsAnOutageAndNoDeadLetter() throws IOException {
        configureUserWith(documentedRole());
        rig.relay("setup").orThrow();
        RelayProcess relay = rig.start("run");
        awaitItems();

        server.grant(rig.topic, "first-password", documentedRole().replace("\"write\", ", ""));
        rig.primary.execute("insert into items values (3, 3)");
        eventually(() -> assertThat(relay.log()).contains("HTTP 403"));
        server.grant(rig.topic, "first-password", documentedRole());
        awaitItems();

        server.grant(rig.topic, "second-password", documentedRole());
        rig.primary.execute("insert into items values (4, 4)");
        eventually(() -> assertThat(relay.log()).contains("HTTP 401"));
        assertThat(search.errors()).isEmpty();
        server.grant(rig.topic, "first-password", documentedRole());
        awaitItems();
        assertThat(relay.log()).doesNotContain("first-password", "-Relay-");
    }
}
