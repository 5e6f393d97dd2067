package dev.relay.sink.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonParser;
import dev.relay.config.HeaderValue;
import dev.relay.encoding.Encoder;
import dev.relay.encoding.Encoders;
import dev.relay.encoding.JsonEncoding;
import dev.relay.encoding.MessageEncoder;
import dev.relay.encoding.model.Unencodable;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.failure.Failure;
import dev.relay.postgres.PgJson;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Makes the body and headers of each event. One thread. */
final class WebhookEncoder {
    /** Common servers refuse more than 8 kB of headers with a status that reads as an outage. */
    private static final int MAX_HEADER_BYTES = 6 << 10;

    /** A longer key or id is left out of Relay's own headers, which only repeat what the body has. */
    private static final int MAX_KEY_BYTES = 1 << 10;

    private static final HexFormat HEX = HexFormat.of().withUpperCase();
    private static final byte[] NOTHING = {};

    private final HttpSinkConfig config;
    private final boolean isMirror;
    private final byte[] sender;
    private final MessageEncoder messages;
    private final Encoder id;
    private final Map<String, Encoder> columnHeaders = new LinkedHashMap<>();
    private final Map<String, String> fixedHeaders = new LinkedHashMap<>();

    /** Throws a {@link Failure} if a setting asks for a column that the events lack. */
    WebhookEncoder(HttpSinkConfig config, EventStream stream) {
        Encoders encoders = new Encoders(stream);
        this.config = config;
        this.isMirror = stream.isMirror();
        this.sender = (stream.origin().capture() + " " + config.name()).getBytes(UTF_8);
        this.messages = encoders.messages(
                config, new JsonEncoding(), config.value(), true, "sink " + config.name() + ": value");
        this.id = encoders.id();
        config.headers().forEach((name, header) -> {
            if (header.text() != null && header.columns().isEmpty()) {
                // A token that was read from a file often ends with a line break.
                String text = header.text().literals().get(0).strip();
                fixedHeaders.put(name, text.matches("[ -~]*") ? text : escaped(text.getBytes(UTF_8)));
            } else {
                columnHeaders.put(name, columnHeader(encoders, name, header));
            }
        });
    }

    private Encoder columnHeader(Encoders encoders, String name, HeaderValue header) {
        try {
            return encoders.header(header.columns(), header.text(), "");
        } catch (Failure quotesTheColumn) {
            // What was taken for a column's name may be a token.
            throw Failure.needsPerson("sink " + config.name() + ": the header " + name
                    + " names a column that is not sent. Check the name, or write fixed text as {text: …}.");
        }
    }

    /** The headers that are the same in every request. They may be secrets. */
    Map<String, String> fixedHeaders() {
        return fixedHeaders;
    }

    /** Null if the format has no message for it. Throws {@link Unencodable}. */
    @Nullable
    Webhook encode(ChangeEvent event) {
        if (messages.skips(event)) {
            return null;
        }
        byte[] value = messages.value(event, "");
        if (value != null && config.value() != null && config.batch() != null && !isJson(value)) {
            throw new Unencodable("the sink's value is not JSON, so it cannot be part of a batch");
        }
        boolean truncates = event.op() == ChangeEvent.Op.TRUNCATE;
        byte[] ownId = requireNonNullElse(id.encode(event), NOTHING);
        Map<String, String> headers = new LinkedHashMap<>();
        // A batch is split wherever headers differ, so it has only those that its bodies cannot do without.
        boolean alone = config.batch() == null;
        if (alone || value == null) {
            headers.put(
                    "relay-op",
                    value == null && !truncates
                            ? "d"
                            : String.valueOf(event.op().letter()));
        }
        if (isMirror && (alone || value == null || !messages.hasEnvelope())) {
            headers.put("relay-table", escaped(event.table().toString().getBytes(UTF_8)));
        }
        if (alone) {
            putShort(headers, "relay-key", event.key().getBytes(UTF_8));
            putShort(headers, "relay-id", ownId);
            messages.headers(event, "", (name, bytes) -> putShort(headers, name, bytes));
        }
        if (event.replay()) {
            headers.put("relay-replay", "true");
        }
        putColumns(event, headers);
        byte[] body = value != null
                ? value
                : requireNonNullElse(messages.key(event, ""), (truncates ? "{}" : "null").getBytes(UTF_8));
        // A replay is asked for, so a receiver that remembers ids must not take it for a repeat.
        byte[] replay = event.replay() ? String.valueOf(event.seq()).getBytes(UTF_8) : NOTHING;
        return new Webhook(event, event.parkingKey(), Webhook.id(sender, ownId, replay), headers, body);
    }

    private static void putShort(Map<String, String> headers, String name, byte[] bytes) {
        String text = bytes.length > MAX_KEY_BYTES ? "" : escaped(bytes);
        if (!text.isEmpty() && text.length() <= MAX_KEY_BYTES) {
            headers.put(name, text);
        }
    }

    private void putColumns(ChangeEvent event, Map<String, String> headers) {
        int size = 0;
        for (String text : headers.values()) {
            size += text.length();
        }
        for (Map.Entry<String, Encoder> header : columnHeaders.entrySet()) {
            byte[] bytes = header.getValue().encode(event);
            if (bytes != null) {
                String text = bytes.length > MAX_HEADER_BYTES ? "" : escaped(bytes);
                size += Math.max(bytes.length, text.length());
                if (size > MAX_HEADER_BYTES) {
                    throw new Unencodable("the header " + header.getKey() + " takes the event's headers over 6 kB");
                }
                headers.put(header.getKey(), text);
            }
        }
    }

    /** Percent-encodes whatever a header could not carry unchanged, which includes a space at either end. */
    static String escaped(byte[] bytes) {
        StringBuilder text = new StringBuilder(bytes.length);
        for (int index = 0; index < bytes.length; index++) {
            byte next = bytes[index];
            if (next == ' ' ? index > 0 && index < bytes.length - 1 : next > ' ' && next <= '~' && next != '%') {
                text.append((char) next);
            } else {
                HEX.toHexDigits(text.append('%'), next);
            }
        }
        return text.toString();
    }

    /** Whether it is exactly one JSON value, in UTF-8 with no byte-order mark. */
    static boolean isJson(byte[] bytes) {
        try (JsonParser parser = PgJson.FACTORY.createParser(
                UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString())) {
            return parser.nextToken() != null && parser.skipChildren().nextToken() == null;
        } catch (IOException malformed) {
            return false;
        }
    }
}
