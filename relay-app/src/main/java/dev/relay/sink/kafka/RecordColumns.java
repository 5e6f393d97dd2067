package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.encoding.model.JsonValue;
import dev.relay.encoding.model.Unencodable;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.postgres.Moments;
import dev.relay.postgres.PgType.Kind;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The partition and the timestamp that a log's columns give its records. Where these are null, the producer chooses. */
final class RecordColumns {
    private final KafkaSinkConfig config;
    private final @Nullable Integer partition;
    private final @Nullable Integer timestamp;

    RecordColumns(KafkaSinkConfig config, EventStream stream) {
        this.config = config;
        this.partition = find(stream, "partition", config.partition(), Set.of(Kind.INTEGER), "an integer");
        this.timestamp =
                find(stream, "timestamp", config.timestamp(), Set.of(Kind.TIMESTAMP, Kind.TIMESTAMPTZ), "a timestamp");
    }

    private @Nullable Integer find(
            EventStream stream, String key, @Nullable String column, Set<Kind> kinds, String expected) {
        if (column == null) {
            return null;
        }
        TableSchema log = requireNonNull(stream.log());
        String setting = "sink " + config.name() + ": " + key;
        int index = log.publishedColumn(column, setting);
        if (!kinds.contains(log.columns().get(index).type().kind())) {
            throw Failure.needsPerson(
                    setting + " names the column \"" + column + "\", which is not " + expected + ". Name another.");
        }
        return index;
    }

    @Nullable
    Integer partition(ChangeEvent event) {
        byte[] text = partition == null ? null : requireNonNull(event.after()).text(partition);
        if (text == null) {
            return null;
        }
        String number = new String(text, UTF_8);
        if (!number.matches("[0-9]{1,9}")) {
            throw new Unencodable("the column " + config.partition() + " is not the number of a partition");
        }
        return Integer.valueOf(number);
    }

    @Nullable
    Long timestamp(ChangeEvent event) {
        JsonValue time = timestamp == null
                ? null
                : JsonValue.of(requireNonNull(event.after()).json(List.of(timestamp)));
        if (time == null || time.isNull()) {
            return null;
        }
        Instant instant = Moments.parse(time.text());
        if (instant == null || instant.isBefore(Instant.EPOCH)) {
            throw new Unencodable("the column " + config.timestamp()
                    + " is infinite or before 1970, which no record's timestamp can be");
        }
        return instant.toEpochMilli();
    }
}
