package dev.relay.sink.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.relay.encoding.Encoders;
import dev.relay.encoding.model.Unencodable;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.event.TableSchema;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.sink.Destination;
import dev.relay.sink.Sink;
import dev.relay.staging.SendPermit;
import java.util.List;

/** An HTTP sink of one pipeline. */
final class HttpDestination implements Destination {
    private final HttpSinkConfig config;
    private final EventStream stream;
    private final Database staging;
    private final WebhookEncoder previews;

    HttpDestination(HttpSinkConfig config, EventStream stream, Database staging) {
        this.config = config;
        this.stream = stream;
        this.staging = staging;
        this.previews = new WebhookEncoder(config, stream);
    }

    @Override
    public Sink open(long worker, long bufferBytes) {
        return new HttpSink(
                config,
                new WebhookEncoder(config, stream),
                ReceiverState.of(stream.origin().capture(), config),
                new SendPermit(staging, stream.origin().pipeline(), config.name(), worker));
    }

    @Override
    public void check(List<TableSchema> tables, Findings findings) {
        new Encoders(stream).check(config, tables, config.name(), findings);
    }

    @Override
    public String preview(ChangeEvent event) {
        ObjectNode line =
                JsonNodeFactory.instance.objectNode().put("sink", config.name()).put("key", event.key());
        Webhook webhook;
        try {
            webhook = previews.encode(event);
        } catch (Unencodable unfit) {
            return line.put("dead_letter", unfit.reason()).toString();
        }
        if (webhook == null) {
            return line.put("skipped", "the format has no message for it").toString();
        }
        ObjectNode headers = line.putObject("headers").put("webhook-id", webhook.id());
        webhook.headers().forEach(headers::put);
        // Any text of the file's own may be a token.
        config.headers().forEach((name, header) -> {
            if (header.text() != null) {
                headers.put(name, "***");
            }
        });
        String body = new String(webhook.body(), UTF_8);
        return (config.value() == null ? line.putRawValue("value", new RawValue(body)) : line.put("value", body))
                .toString();
    }
}
