package dev.relay.encoding.avro;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.relay.config.HttpUrl;
import dev.relay.failure.Failure;
import dev.relay.httpclient.HttpService;
import dev.relay.httpclient.Reply;
import java.io.IOException;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** The few calls of Confluent's API that Relay needs. Each throws a {@link Failure}. Thread-safe. */
public final class SchemaRegistry {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final int MAX_REPLY_BYTES = 8 << 20;
    private static final int MAX_REASON_LENGTH = 400;
    private static final Map<String, String> HEADERS = Map.of(
            "Content-Type", "application/vnd.schemaregistry.v1+json",
            "Accept", "application/vnd.schemaregistry.v1+json, application/json");

    /** The schema's id or, if the subject's rule of compatibility forbids it, the failure that says so. */
    record Answer(int id, @Nullable Failure incompatible) {
        int idOrThrow() {
            if (incompatible != null) {
                throw incompatible;
            }
            return id;
        }
    }

    private final HttpService server;

    public SchemaRegistry(HttpUrl url, @Nullable String caFile) {
        this.server = new HttpService("the schema registry", url, caFile, TIMEOUT, MAX_REPLY_BYTES);
    }

    /** Tries the address and the login, and changes nothing. */
    public void check() {
        Reply reply = server.send("GET", "/subjects", HEADERS, null);
        if (!reply.isSuccess()) {
            throw server.failure(reply);
        }
        if (!reply.text().stripLeading().startsWith("[")) {
            throw notARegistry();
        }
    }

    /** It looks first, since an old version need not be compatible with the latest, and a login may only be allowed to read. */
    Answer register(String subject, Schema schema) {
        byte[] body = AvroSchemas.JSON
                .createObjectNode()
                .put("schema", schema.toString())
                .toString()
                .getBytes(UTF_8);
        Reply reply = server.send("POST", path(subject), HEADERS, body);
        if (reply.status() == 404) {
            reply = server.send("POST", path(subject) + "/versions", HEADERS, body);
        }
        String refuses = server + " refuses the schema for the subject " + subject;
        if (reply.status() == 409) {
            return new Answer(
                    0,
                    Failure.needsPerson(refuses + " as incompatible" + reason(reply)
                            + ". If its consumers can read the new schema, set the subject's compatibility to NONE"
                            + " until it is registered."));
        }
        if (reply.status() == 422 || reply.status() == 400) {
            throw Failure.needsPerson(refuses + reason(reply) + ". Check the subject's mode and rules.");
        }
        if (!reply.isSuccess()) {
            throw server.failure(reply).about("registering the subject " + subject);
        }
        return new Answer(member(reply, "id").asInt(), null);
    }

    Optional<Schema> latest(String subject) {
        return schemaAt(path(subject) + "/versions/latest");
    }

    Optional<Schema> find(int id) {
        return schemaAt("/schemas/ids/" + id);
    }

    /** Empty if there is none, or it is not Avro. */
    private Optional<Schema> schemaAt(String path) {
        Reply reply = server.send("GET", path, HEADERS, null);
        // A proxy's 404 must not make all of a topic's records look like someone else's.
        if (reply.status() == 404 && json(reply).has("error_code")) {
            return Optional.empty();
        }
        if (!reply.isSuccess()) {
            throw server.failure(reply);
        }
        try {
            return Optional.of(AvroSchemas.parse(member(reply, "schema").asText()));
        } catch (AvroRuntimeException otherLanguage) {
            return Optional.empty();
        }
    }

    private static String path(String subject) {
        return "/subjects/" + URLEncoder.encode(subject, UTF_8);
    }

    private JsonNode member(Reply reply, String name) {
        JsonNode value = json(reply).path(name);
        if (name.equals("id") ? !value.isInt() : !value.isTextual()) {
            throw reply.isCut() ? Failure.unavailable(server + " did not finish its answer.") : notARegistry();
        }
        return value;
    }

    private Failure notARegistry() {
        return Failure.needsPerson(server + " does not answer as Confluent's API does. Check the URL's path.");
    }

    /** The registry has seen only schemas, so its words hold no row's values. */
    private static String reason(Reply reply) {
        String words = json(reply).path("message").asText().replaceAll("[\\s\\p{Cntrl}]+", " ");
        return words.isEmpty()
                ? ""
                : " (" + (words.length() > MAX_REASON_LENGTH ? words.substring(0, MAX_REASON_LENGTH) + "…" : words)
                        + ")";
    }

    private static JsonNode json(Reply reply) {
        try {
            return AvroSchemas.JSON.readTree(reply.body());
        } catch (IOException notJson) {
            return MissingNode.getInstance();
        }
    }
}
