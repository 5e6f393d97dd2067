package dev.relay.sink.search;

import static dev.relay.sink.search.SearchClient.segment;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.failure.Failure;
import dev.relay.failure.Waits;
import dev.relay.httpclient.Reply;
import dev.relay.postgres.JsonBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Sends one batch's items in bulk requests, and slows down when the server asks. They all get one version, which is
 * drawn before the first request. So a request that was already running when its worker was fenced loses to whatever the
 * successor writes.
 */
final class BulkWriter {
    /** Some hosted servers take no more than 10 MB. */
    private static final int MAX_REQUEST_BYTES = 8 << 20;

    /** An item must not wait for its shard for longer than the server remembers a delete's version, which is 60 s. */
    private static final String BULK =
            "/_bulk?require_alias=true&timeout=30s&filter_path=error,errors,items.*.status,items.*.error";

    private static final byte[] NO_ERRORS = "{\"errors\":false".getBytes(UTF_8);
    private static final Duration FIRST_PAUSE = Duration.ofMillis(50);
    private static final Duration TIMEOUT = Duration.ofSeconds(15);
    private static final Pattern HELD_VERSION = Pattern.compile("current version \\[(\\d+)] is higher [^]]*]$");

    /** The errors that are a document's own fault. The same type also serves for some faults of the index. */
    private static final Pattern REFUSAL = Pattern.compile(
            "(\\w*pars\\w+|strict_dynamic_mapping|mapper|not_x_content)_exception"
                    + "|illegal_argument_exception(?!: (no write index|pipeline with id|only write ops|.*more than one index))");

    private final SearchClient client;
    private final SearchRecords records;
    private final String request;
    private int maxBytes = MAX_REQUEST_BYTES;
    private byte[] ending = new byte[0];
    private Duration pause = FIRST_PAUSE;

    BulkWriter(SearchRecords records) {
        this(records, BULK);
    }

    private BulkWriter(SearchRecords records, String request) {
        this.client = records.client();
        this.records = records;
        this.request = request;
    }

    /** For documents that have their versions, and that have been through the index's ingest pipeline. */
    static BulkWriter ofCopies(SearchRecords records) {
        return new BulkWriter(records, BULK + "&pipeline=_none");
    }

    void beginBatch() {
        ending = BulkItem.ending(records.nextVersion(0));
    }

    /** No two items may have one id, since some may be sent again. Those that the server refuses go to the consumer. */
    void send(String alias, List<BulkItem> items, BiConsumer<BulkItem, String> refused) {
        Deque<BulkItem> waiting = new ArrayDeque<>(items);
        int limit = maxBytes;
        while (!waiting.isEmpty()) {
            List<BulkItem> sent = new ArrayList<>();
            int bytes = 0;
            do {
                bytes += waiting.getFirst().size();
                sent.add(waiting.removeFirst());
            } while (!waiting.isEmpty() && bytes + waiting.getFirst().size() <= limit);

            Reply reply = client.transfer(segment(alias) + request, body(sent, bytes), SearchClient.MAX_REPLY_BYTES);
            if (reply.status() == 413 && sent.size() == 1) {
                refused.accept(
                        sent.get(0),
                        "the document is over the server's limit for a request: it has " + bytes + " bytes");
            } else if (reply.status() == 413) {
                maxBytes = bytes / 2;
                limit = maxBytes;
                waiting.addAll(sent);
            } else if (reply.status() == 429) {
                slowDown(() -> client.failure(429, client.parse(reply).path("error"), false), reply.retryAfter());
                limit = bytes / 2;
                waiting.addAll(sent);
            } else if (hasNoErrors(reply)) {
                pause = FIRST_PAUSE;
            } else {
                waiting.addAll(settle(sent, client.requireSuccess(reply).path("items"), refused));
            }
        }
    }

    private byte[] body(List<BulkItem> items, int bytes) {
        JsonBuffer out = new JsonBuffer(bytes);
        items.forEach(item -> item.writeTo(out, ending));
        return out.toBytes();
    }

    /** Saves parsing the reply in the usual case. */
    private static boolean hasNoErrors(Reply reply) {
        byte[] body = reply.body();
        return reply.isSuccess()
                && Arrays.equals(body, 0, Math.min(body.length, NO_ERRORS.length), NO_ERRORS, 0, NO_ERRORS.length);
    }

    /** Returns the items that must be sent again. */
    private List<BulkItem> settle(List<BulkItem> sent, JsonNode results, BiConsumer<BulkItem, String> refused) {
        if (results.size() != sent.size()) {
            throw client.notASearchServer();
        }
        List<BulkItem> again = new ArrayList<>();
        JsonNode obstacle = results;
        long newest = 0;
        for (int index = 0; index < sent.size(); index++) {
            JsonNode result = results.get(index).elements().next();
            JsonNode error = result.path("error");
            if (error.isMissingNode()) {
                continue;
            }
            int status = result.path("status").asInt();
            String reason = SearchClient.reason(error);
            Matcher conflict = HELD_VERSION.matcher(error.path("reason").asText());
            if (status == 409 && sent.get(index).version() == 0 && conflict.find()) {
                newest = Math.max(newest, Long.parseLong(conflict.group(1)));
            } else if (status == 400 && REFUSAL.matcher(reason).lookingAt()) {
                refused.accept(sent.get(index), reason);
                continue;
            } else if (reason.matches("(index_not_found|invalid_index_name)_exception.*")) {
                throw WriteAliases.fenced(client);
            } else if (status != 429 || reason.startsWith("cluster_block_exception")) {
                throw client.failure(status, error, false);
            }
            again.add(sent.get(index));
            obstacle = result;
        }
        if (again.size() < sent.size()) {
            pause = FIRST_PAUSE;
        }
        if (!again.isEmpty()) {
            JsonNode last = obstacle;
            slowDown(() -> client.failure(last.path("status").asInt(), last.path("error"), false), Duration.ZERO);
        }
        if (newest > 0) {
            // Someone else has written the document. If that was a successor, the alias is gone, and the next request
            // fails.
            ending = BulkItem.ending(records.nextVersion(newest));
        }
        return again;
    }

    /** Each pause is twice the last. When they grow long, the server counts as down, so that status says why. */
    private void slowDown(Supplier<Failure> failure, Duration asked) {
        if (pause.compareTo(TIMEOUT) > 0) {
            throw failure.get();
        }
        Waits.sleep(Collections.min(List.of(Collections.max(List.of(pause, asked)), TIMEOUT)));
        pause = pause.multipliedBy(2);
    }
}
