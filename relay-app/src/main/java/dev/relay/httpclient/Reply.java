package dev.relay.httpclient;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.format.DateTimeFormatter.RFC_1123_DATE_TIME;

import java.net.http.HttpHeaders;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Optional;

/** A server's answer. Its body and headers may quote the request, so they must stay out of logs. */
public final class Reply {
    private final int status;
    private final HttpHeaders headers;
    private final byte[] body;
    private final boolean cut;

    Reply(int status, HttpHeaders headers, byte[] body, boolean cut) {
        this.status = status;
        this.headers = headers;
        this.body = body;
        this.cut = cut;
    }

    public int status() {
        return status;
    }

    public boolean isSuccess() {
        return status / 100 == 2;
    }

    public Optional<String> header(String name) {
        return headers.firstValue(name);
    }

    public byte[] body() {
        return body;
    }

    public String text() {
        return new String(body, UTF_8);
    }

    /** Whether the body is only the start of what the server sent, because the rest was too long or too slow. */
    public boolean isCut() {
        return cut;
    }

    /** How long the server asks to be left alone. Zero if it does not say, or says it in no known form. */
    public Duration retryAfter() {
        String value = header("Retry-After").orElse("").strip();
        if (value.matches("\\d{1,18}")) {
            return Duration.ofSeconds(Long.parseLong(value));
        }
        // The server's own clock is the one that its date refers to.
        Instant now = header("Date").flatMap(Reply::date).orElseGet(Instant::now);
        return date(value)
                .filter(now::isBefore)
                .map(then -> Duration.between(now, then))
                .orElse(Duration.ZERO);
    }

    private static Optional<Instant> date(String text) {
        try {
            return Optional.of(RFC_1123_DATE_TIME.parse(text, Instant::from));
        } catch (DateTimeParseException malformed) {
            return Optional.empty();
        }
    }
}
