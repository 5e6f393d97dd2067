package dev.relay.sink.http;

import static dev.relay.config.ConfigKey.Recorded.NEVER;

import dev.relay.config.ConfigKey;
import dev.relay.config.HeaderValue;
import dev.relay.config.HttpUrl;
import dev.relay.config.Setting;
import dev.relay.config.SourceConfig;
import dev.relay.config.Template;
import dev.relay.encoding.FormatConfig;
import dev.relay.event.EventStream;
import dev.relay.httpclient.HttpService;
import dev.relay.postgres.Database;
import dev.relay.sink.Connector;
import dev.relay.sink.Destination;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An HTTP sink. Its headers are never recorded, since even their plain text may be a token. */
public record HttpSinkConfig(
        @ConfigKey(choices = "http") String type,
        String name,
        @ConfigKey(recorded = NEVER) HttpUrl url,

        @ConfigKey(optional = true, notEmpty = true, recorded = NEVER)
        List<SigningKey> secret,

        @ConfigKey(optional = true, recorded = NEVER) Map<String, HeaderValue> headers,
        @Nullable String where,
        String format,
        Map<String, String> debezium,
        @ConfigKey @Nullable String value,
        @ConfigKey(recorded = NEVER) @Nullable Integer batch,
        @ConfigKey(orElse = "32", recorded = NEVER) int concurrency,
        @ConfigKey(orElse = "15s", recorded = NEVER) Duration timeout,
        @ConfigKey(recorded = NEVER) @Nullable String caFile)
        implements Connector, FormatConfig {
    /** Each request in flight takes a thread and a connection. */
    private static final int MAX_CONCURRENCY = 1000;

    /** A reply's body is not used. Reading one of ordinary size keeps its connection open. */
    private static final int MAX_REPLY_BYTES = 64 << 10;

    private static final Pattern HEADER = Pattern.compile("[\\w!#$%&'*+.^`|~-]+");
    private static final Pattern RESERVED = Pattern.compile(
            "(?i)host|connection|content-length|expect|transfer-encoding|upgrade|webhook-(id|timestamp|signature)|relay-.*");

    @Override
    public void check(Setting sink) {
        checkFormat(sink);
        if (concurrency > MAX_CONCURRENCY) {
            throw sink.required("concurrency").error("must be at most " + MAX_CONCURRENCY + ". For more, add workers");
        }
        Set<String> seen = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
        sink.optional("headers")
                .ifPresent(all -> all.entries().forEach((header, content) -> {
                    if (!HEADER.matcher(header).matches()) {
                        throw content.error("is not the name of a header. Use letters, digits and hyphens");
                    }
                    if (RESERVED.matcher(header).matches()) {
                        throw content.error("is a header that Relay writes itself. Choose another name");
                    }
                    if (!seen.add(header)) {
                        throw content.error("is given twice, since case does not count in a header's name. Remove one");
                    }
                }));
    }

    HttpService receiver() {
        return new HttpService("the receiver", url, caFile, timeout, MAX_REPLY_BYTES);
    }

    @Override
    public Destination destination(EventStream stream, Database staging) {
        return new HttpDestination(this, stream, staging);
    }

    /** Any request to the URL might set something off, so this only connects. */
    @Override
    public void check() {
        receiver().connect();
    }

    @Override
    public boolean takesUpdates() {
        return !skipsUpdates();
    }

    @Override
    public boolean takesPartialRows() {
        return false;
    }

    @Override
    public boolean takesIndexes() {
        return false;
    }

    @Override
    public Optional<String> validationError(SourceConfig source) {
        return formatError(source).or(() -> source.isMirror() ? mirrorError(source) : Optional.empty());
    }

    private Optional<String> mirrorError(SourceConfig source) {
        if (value != null) {
            return Optional.of("has value, which is for a log source. Remove it");
        }
        if (headers.values().stream().anyMatch(header -> header.text() == null)) {
            return Optional.of("has a header from a column, which is for a log source. Write fixed text as {text: …}");
        }
        return Template.mirrorError(
                "header",
                headers.values().stream()
                        .flatMap(header -> header.columns().stream())
                        .toList(),
                source);
    }
}
