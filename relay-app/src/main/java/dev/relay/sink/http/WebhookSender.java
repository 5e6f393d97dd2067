package dev.relay.sink.http;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.stream.Collectors.joining;

import dev.relay.httpclient.HttpService;
import dev.relay.httpclient.Reply;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Puts one request together, signs it and sends it. Thread-safe. */
record WebhookSender(HttpSinkConfig config, HttpService receiver, Map<String, String> fixedHeaders) {
    /** Without {@code batch}, there is one webhook. */
    Reply send(List<Webhook> webhooks, long sequence) {
        Webhook first = webhooks.get(0);
        byte[] body = config.batch() == null ? first.body() : array(webhooks);
        String id = webhooks.size() == 1
                ? first.id()
                : Webhook.id(
                        webhooks.stream().map(Webhook::id).collect(joining()).getBytes(US_ASCII));
        String timestamp = String.valueOf(Instant.now().getEpochSecond());
        Map<String, String> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        headers.put("Content-Type", "application/json");
        headers.putAll(fixedHeaders);
        headers.putAll(first.headers());
        headers.put("relay-sequence", String.valueOf(sequence));
        headers.put("webhook-id", id);
        headers.put("webhook-timestamp", timestamp);
        for (SigningKey key : config.secret()) {
            headers.merge("webhook-signature", key.sign(id, timestamp, body), (earlier, next) -> earlier + " " + next);
        }
        return receiver.send("POST", "", headers, body);
    }

    private static byte[] array(List<Webhook> webhooks) {
        ByteBuffer array = ByteBuffer.allocate(1
                + webhooks.stream()
                        .mapToInt(webhook -> webhook.body().length + 1)
                        .sum());
        for (Webhook webhook : webhooks) {
            array.put((byte) (array.position() == 0 ? '[' : ',')).put(webhook.body());
        }
        return array.put((byte) ']').array();
    }
}
