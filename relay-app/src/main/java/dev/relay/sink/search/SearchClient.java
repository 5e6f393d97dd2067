package dev.relay.sink.search;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.relay.config.Secret;
import dev.relay.failure.Failure;
import dev.relay.httpclient.HttpService;
import dev.relay.httpclient.Reply;
import dev.relay.postgres.PgJson;
import java.io.IOException;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Requests to a search server. It is the one place that turns the server's errors into failures. Thread-safe. */
final class SearchClient {
    static final JsonMapper JSON = JsonMapper.builder(PgJson.FACTORY.copy()).build();

    /** The most of a reply that is read, unless it is a single document. */
    static final int MAX_REPLY_BYTES = 16 << 20;

    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final Duration DOCUMENTS_TIMEOUT = Duration.ofMinutes(2);
    private static final int MAX_REASON = 600;

    private final SearchSinkConfig config;
    private final HttpService service;
    private final Map<String, String> headers = new HashMap<>(Map.of("Content-Type", "application/json"));

    SearchClient(SearchSinkConfig config) {
        this.config = config;
        this.service = service(TIMEOUT, MAX_REPLY_BYTES);
        Secret key = config.apiKey();
        if (key != null) {
            headers.put("Authorization", "ApiKey " + key.text().strip());
        }
    }

    private HttpService service(Duration timeout, int maxReplyBytes) {
        return new HttpService("sink " + config.name(), config.url(), config.caFile(), timeout, maxReplyBytes);
    }

    /** A name or an id as one segment of a path, with the slash before it. */
    static String segment(String name) {
        return "/" + URLEncoder.encode(name, UTF_8).replace("+", "%20");
    }

    /** Writes or reads documents, which may take long. The caller judges the reply. */
    Reply transfer(String path, byte[] body, int maxReplyBytes) {
        return service(DOCUMENTS_TIMEOUT, maxReplyBytes).send("POST", path, headers, body);
    }

    /** The reply to a request that must succeed. The body is anything that Jackson can write. */
    JsonNode call(String method, String path, @Nullable Object body) {
        return attempt(method, path, body, error -> false).orElseThrow();
    }

    /** Empty if the server lacks the index, the alias or the document. */
    Optional<JsonNode> find(String method, String path, @Nullable Object body) {
        return attempt(
                method, path, body, error -> error.matches("|index_not_found_exception|aliases_not_found_exception"));
    }

    /** Empty if the server answers with an error whose type is expected. That is empty for a plain "not found". */
    Optional<JsonNode> attempt(String method, String path, @Nullable Object body, Predicate<String> expected) {
        Reply reply = service.send(method, path, headers, body == null ? null : bytes(body));
        JsonNode answer = parse(reply);
        if (!reply.isSuccess()) {
            String type = answer.path("error").path("type").asText();
            if ((reply.status() == 404 || !type.isEmpty()) && expected.test(type)) {
                return Optional.empty();
            }
            throw failure(reply.status(), answer.path("error"), true);
        }
        if (!answer.path("acknowledged").asBoolean(true)) {
            throw Failure.unavailable(this + " has not confirmed a change to an index on all of its nodes.");
        }
        return Optional.of(answer);
    }

    static byte[] bytes(Object body) {
        return JSON.valueToTree(body).toString().getBytes(UTF_8);
    }

    /** Throws unless the reply is whole, and comes from a search server. */
    JsonNode parse(Reply reply) {
        if (reply.isCut()) {
            throw Failure.unavailable(this + " sent a reply that is too long or too slow.");
        }
        try {
            JsonNode answer = JSON.readTree(reply.body());
            if (answer.isObject()) {
                return answer;
            }
        } catch (IOException notJson) {
            // A proxy has answered, or another kind of server.
        }
        throw reply.isSuccess() ? notASearchServer() : service.failure(reply);
    }

    Failure notASearchServer() {
        return Failure.needsPerson(this + " does not answer as OpenSearch or Elasticsearch does. Check the url.");
    }

    /** The reply to a request that holds values of rows. */
    JsonNode requireSuccess(Reply reply) {
        JsonNode answer = parse(reply);
        if (!reply.isSuccess()) {
            throw failure(reply.status(), answer.path("error"), false);
        }
        return answer;
    }

    /** A request is {@code quotable} if it holds no value of a row. */
    Failure failure(int status, JsonNode error, boolean quotable) {
        String type = error.path("type").asText();
        boolean isBlock = type.equals("cluster_block_exception");
        // The server's words may repeat the request: its documents, its login, and the path and query of the url.
        boolean isSafe = isBlock
                || (status == 403 && type.equals("security_exception"))
                || (quotable
                        && status != 401
                        && (config.url().path() + config.url().query()).length() <= 1);
        String reason = isSafe ? WriteAliases.withIndexNames(reason(error)) : type;
        String answer = this + " answers HTTP " + status + (reason.isEmpty() ? "." : " (" + reason + ").");
        if (status == 401) {
            return Failure.needsPerson(answer + " Check the login in url, or the api_key.");
        } else if (reason.contains("flood")) {
            return Failure.unavailable(answer + " Its disk is full: free some space there.");
        } else if (isBlock && status == 403) {
            return Failure.needsPerson(answer + " Lift that block, unless Relay is rebuilding the index.");
        } else if (status == 403) {
            return Failure.needsPerson(answer + " Give Relay's role the rights that docs/search-sink.md lists.");
        }
        return status == 404 || status == 408 || status == 409 || status == 429 || status >= 500
                ? Failure.unavailable(answer)
                : Failure.needsPerson(answer + (quotable && !isSafe ? " Check the url's path and query." : ""));
    }

    /** The error's type, and then the server's words for it and its causes. */
    static String reason(JsonNode error) {
        StringBuilder reason = new StringBuilder(error.path("type").asText());
        for (JsonNode cause = error; cause.hasNonNull("reason"); cause = cause.path("caused_by")) {
            reason.append(": ").append(cause.get("reason").asText());
        }
        return reason.codePoints()
                .limit(MAX_REASON)
                .map(letter -> Character.isISOControl(letter) ? ' ' : letter)
                .collect(StringBuilder::new, StringBuilder::appendCodePoint, StringBuilder::append)
                .toString();
    }

    @Override
    public String toString() {
        return service.toString();
    }
}
