package dev.relay.encoding.model;

import dev.relay.encoding.model.DataType.Kind;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the integers, bytes and strings of Relay's own formats stand for, under the names that readers know. */
public enum LogicalType {
    DECIMAL(Kind.BYTES, DataType.DECIMAL, "decimal"),
    DATE(Kind.INT32, "org.apache.kafka.connect.data.Date", "date"),
    TIME(Kind.INT64, "io.debezium.time.MicroTime", "time-micros"),
    LOCAL_TIMESTAMP(Kind.INT64, "io.debezium.time.MicroTimestamp", "local-timestamp-micros"),
    /** Only Avro has an instant in microseconds. */
    INSTANT(Kind.INT64, "relay.Instant", "timestamp-micros"),
    INSTANT_TEXT(Kind.STRING, "io.debezium.time.ZonedTimestamp", null),
    UUID(Kind.STRING, "io.debezium.data.Uuid", "uuid"),
    JSON(Kind.STRING, "io.debezium.data.Json", null);

    /** The parameter that holds a decimal's precision. */
    public static final String PRECISION = "connect.decimal.precision";

    private final Kind kind;
    private final String connectName;
    private final @Nullable String avroName;

    LogicalType(Kind kind, String connectName, @Nullable String avroName) {
        this.kind = kind;
        this.connectName = connectName;
        this.avroName = avroName;
    }

    public DataType type() {
        return DataType.of(kind).named(connectName, 1);
    }

    /** Avro's logical type for a {@link DataType} of this name. */
    public static Optional<String> inAvro(String name) {
        return Arrays.stream(values())
                .filter(type -> type.connectName.equals(name))
                .findAny()
                .map(type -> type.avroName);
    }
}
